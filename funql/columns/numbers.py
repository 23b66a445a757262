"""Parsing of one cell as a number: signs, thousands separators, currencies, units, magnitudes and durations."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

MAGNITUDES = {"thousand": 3, "k": 3, "million": 6, "mn": 6, "mil": 6, "billion": 9, "bn": 9, "trillion": 12}
MAGNITUDES |= {"lakh": 5, "lakhs": 5, "lac": 5, "lacs": 5, "crore": 7, "crores": 7}
_MONEY_MAGNITUDES = MAGNITUDES | {"m": 6, "mm": 6, "mio": 6, "b": 9}

_CURRENCY_CODES = """USD EUR GBP CHF JPY CAD AUD NZD INR SEK NOK DKK ISK PLN CZK HUF RON BGN RUB UAH TRY CNY RMB HKD SGD
TWD KRW THB MYR IDR PHP VND PKR BDT AED SAR QAR ILS EGP ZAR NGN KES MAD BRL MXN ARS CLP COP PEN""".split()
_CURRENCY = (
    rf"[A-Z]{{0,3}}[$€£¥₹₩₽₺₪₫₦₱฿]|(?:{'|'.join(_CURRENCY_CODES)}|kr\.?|R[sp]\.?|zł|Kč|Fr\.|K[Ss]h|S/\.?)"
    r"|RM?(?= ?\d+(?:[, ]\d{3}|[.,]\d\d(?!\d)))"  # R1042 and RM101 are codes
)
_CURRENCY_ALIASES = {
    "US$": "USD",
    "A$": "AUD",
    "AU$": "AUD",
    "C$": "CAD",
    "CA$": "CAD",
    "NZ$": "NZD",
    "HK$": "HKD",
    "S$": "SGD",
    "R$": "BRL",
    "€": "EUR",
    "£": "GBP",
    "₹": "INR",
    "RS": "INR",
    "ZŁ": "PLN",
    "KČ": "CZK",
    "FR": "CHF",
}
# A sign that several currencies share is compatible with any one of them.
_SHARED_SIGNS = {"$": {"USD"}, "¥": {"JPY", "CNY"}, "KR": {"SEK", "NOK", "DKK", "ISK"}}

_GROUP_SEPARATORS = " \u00a0\u202f\u2009'’"
_NO_SEPARATORS = str.maketrans("", "", _GROUP_SEPARATORS)
_MINUS = r"\-−–"
_GROUPED = rf"(?:[1-9]\d{{0,2}}|0\d\d?)(?:(?:,\d\d)*(?:,\d{{3}})+|(?:[{_GROUP_SEPARATORS}]\d{{3}})+)(?!\d)"
_POINT_DIGITS = rf"(?:{_GROUPED}|\d+)(?:\.\d+)?|\.\d+"  # 1,234.5
_COMMA_DIGITS = rf"(?:[1-9]\d{{0,2}}(?:[.{_GROUP_SEPARATORS}]\d{{3}})+(?!\d)|\d+)(?:,\d+)?|,\d+"  # 1.234,5


def _compile_cell_pattern(digits: str) -> re.Pattern[str]:
    return re.compile(
        rf"(?P<open>\()?[#~≈=']?\s?(?P<sign>[+{_MINUS}])?\s?(?P<prefix>{_CURRENCY})?\s*(?P<inner_sign>[({_MINUS}])?"
        rf"(?P<digits>{digits})(?P<exponent>[eE][+-]?\d{{1,3}})?(?:[.,/]-(?=$| )|\.)?"
        rf"(?P<trailing_sign>-(?=$|\s(?:{_CURRENCY})$))?\s?"
        rf"(?P<unit>(?!(?:{_CURRENCY})(?!\w))(?:[%°]|(?:[kc]?m|ft)[23]|°?[^\W\d_]{{1,12}}"
        rf"(?:[/ ](?!(?:{_CURRENCY})(?!\w))[^\W\d_]{{1,12}})?[²³]?\.?))?"
        rf"\)?\s?(?P<suffix>{_CURRENCY})?\)?[*†‡+]*(?:\s*(?:\[[^\[\]]*\]|\([^()]*\)))*"
    )


_CELL_PATTERNS = {False: _compile_cell_pattern(_POINT_DIGITS), True: _compile_cell_pattern(_COMMA_DIGITS)}
_EMBEDDED_PATTERNS = {
    decimal_comma: re.compile(rf"(?:(?<![\w).%])(?<!\d )([{_MINUS}]))?({digits})")
    for decimal_comma, digits in ((False, _POINT_DIGITS), (True, _COMMA_DIGITS))
}
_ACCOUNTING_ZERO = re.compile(rf"(?P<prefix>{_CURRENCY})\s*[{_MINUS}]|[{_MINUS}]\s*(?P<suffix>{_CURRENCY})")
_GROUPED_BY_DOT = re.compile(r"(?:Rp\.?|R\$|₫|IDR|VND|CLP|COP) ?\d{1,3}\.\d{3}|\d{1,3}\.\d{3} ?(?:₫|IDR|VND|CLP|COP)")
"""An amount in a currency that is never written with three decimals after a point."""
_YEAR_RANGE = re.compile(r"(1\d{3}|20\d\d)\s?[-–—/]\s?(\d\d)(?![\d/-])")
_DAYS = re.compile(r"(-?\d+) days?,? \+?")
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)(?:\s?([ap])(?:\.\s?)?m\b)?", re.IGNORECASE)
_HOUR_OF_DAY = re.compile(
    r"(1[0-2]|0?[1-9])(?:\.([0-5]\d))?(\s?[ap](?:\.\s?)?m\.?)|(?:12 ?)?(?P<word>noon|midday|midnight)", re.IGNORECASE
)
_SPELT_DURATION = re.compile(
    r"(?:(\d+)\s?h(?:r|our)?s?\s?)?(\d+)\s?(?:m(?:in)?|'|′)\s?(?:(\d+(?:\.\d+)?)\s?(?:s(?:ec)?|\"|″|''))?"
)
_SECOND_VALUE = re.compile(r"\s*(?:[-–—/+]|to\b)\s*\d")
FEET_AND_INCHES = re.compile(
    r"(?P<feet>[1-8])\s?(?:['′’]|ft\.?|f[eo]{2}t,?|[-–])\s?(?P<inches>(?:1[01]|0?\d)(?:\.\d+)?)(?!\d)"
)
MAX_NUMBER_LENGTH = 80
_FULL_WIDTH_FORMS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


class Quantity(NamedTuple):
    value: float
    unit: str
    """In lower case, and empty if the cell has none."""
    currency: str
    digits: str
    """The value as a literal that `Decimal` reads, with every digit that the cell has."""


def _normalize_digits(digits: str, decimal_comma: bool) -> str:
    digits = digits.translate(_NO_SEPARATORS)
    return digits.replace(".", "").replace(",", ".") if decimal_comma else digits.replace(",", "")


def parse_quantity(text: str, decimal_comma: bool = False) -> Quantity | None:
    """Parse a cell that holds one number and nothing else, such as "$1.2 million" or "(350)"."""
    text = text if text.isascii() else text.translate(_FULL_WIDTH_FORMS)
    match = _CELL_PATTERNS[decimal_comma].fullmatch(text) if len(text) <= MAX_NUMBER_LENGTH else None
    if match is None:
        zero = _ACCOUNTING_ZERO.fullmatch(text)
        return zero and Quantity(0, "", zero["prefix"] or zero["suffix"], "0")
    if match["unit"] and _HOUR_OF_DAY.fullmatch(text):
        return None
    digits = _normalize_digits(match["digits"], decimal_comma) + (match["exponent"] or "")
    unit, currency = (match["unit"] or "").lower().rstrip("."), match["prefix"] or match["suffix"] or ""
    if exponent := (_MONEY_MAGNITUDES if currency else MAGNITUDES).get(unit.partition(" ")[0]):
        digits, unit = str(Decimal(digits).scaleb(exponent)), ""
    if match["open"] or match["inner_sign"] or match["trailing_sign"] or (match["sign"] or "+") != "+":
        digits = f"-{digits}"
    value = float(digits)
    return Quantity(value, unit, currency, digits) if math.isfinite(value) else None


def parse_any_quantity(text: str) -> Quantity | None:
    """Parse `text` with a decimal point, or else with a decimal comma."""
    return parse_quantity(text) or parse_quantity(text, decimal_comma=True)


def find_distinct_currencies(signs: Iterable[str]) -> list[str]:
    """Return the currencies that the signs and codes in `signs` name, each once."""
    codes = {_CURRENCY_ALIASES.get(code := sign.upper().rstrip("."), code) for sign in signs if sign}
    return sorted(code for code in codes if not codes & _SHARED_SIGNS.get(code, set()))


def detect_decimal_comma(texts: Iterable[str]) -> bool | None:
    """Return whether most of the decisive cells have a decimal comma; None if none is decisive, as "1.234" is not."""
    balance = 0
    for text in texts:
        if ("," in text or "." in text) and len(text) <= MAX_NUMBER_LENGTH:
            balance += bool(_GROUPED_BY_DOT.fullmatch(text))
            balance += bool(_CELL_PATTERNS[True].fullmatch(text)) - bool(_CELL_PATTERNS[False].fullmatch(text))
    return balance > 0 if balance else None


def find_numbers(text: str, decimal_comma: bool = False) -> list[float]:
    """Return the numbers within `text`: 21 and 14 in "W 21-14", 1957 and 1958 in "1957-58", 282 in "70-71=282"."""
    text = text.rpartition("=")[2] or text
    if years := _YEAR_RANGE.match(text):
        start = int(years[1])
        return [start, start + (int(years[2]) - start) % 100]
    matches = _EMBEDDED_PATTERNS[decimal_comma].findall(text)
    numbers = (float(_normalize_digits(digits, decimal_comma)) * (-1 if sign else 1) for sign, digits in matches)
    return [number for number in numbers if math.isfinite(number)]


def normalize_time_of_day(text: str) -> str:
    """Return "9:00am" for "9am", "7:30 pm" for "7.30 pm" and "12:00pm" for "noon", and any other text as it is."""
    if not (match := _HOUR_OF_DAY.fullmatch(text)):
        return text
    if match["word"]:
        return "12:00am" if match["word"].lower() == "midnight" else "12:00pm"
    return f"{match[1]}:{match[2] or '00'}{match[3]}"


def parse_duration(text: str) -> float | None:
    """Return the seconds in "3:35.9", "-1:13:11", "2 days 04:00:00" or "1h 20m", or since midnight in "6:00 PM"."""
    text, day_count = text.lstrip("+ ")[:MAX_NUMBER_LENGTH], 0
    if days := _DAYS.match(text):
        text, day_count = text[days.end() :], int(days[1])
    sign, text = (-1, text[1:]) if text.startswith(("-", "−")) else (1, text)
    if match := _CLOCK.match(normalize_time_of_day(text)):
        hours, minutes, seconds, meridiem = match.groups()
        if meridiem:
            if hours is None:
                hours, minutes, seconds = minutes, seconds, "0"
            hours = str(int(hours) % 12 + (12 if meridiem in "pP" else 0))
    elif (match := _SPELT_DURATION.match(text)) and (match[1] or match[3]):
        hours, minutes, seconds = match.groups()
    else:
        return None
    if _SECOND_VALUE.match(text, match.end()):
        return None
    total = float(hours or 0) * 3600 + float(minutes) * 60 + float((seconds or "0").replace(",", "."))
    return round(day_count * 86400 + sign * total, 9)
