"""Parsing of one cell as a date."""

import datetime
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from funql.columns.dates import MONTH_NAMES, MONTHS, QUARTER, Date, decode_quarter, encode_time, is_season, is_year
from funql.columns.month_names import translate_month

CENTURY_PIVOT = 40
"""A two-digit year below this is in the 2000s, unless its column suggests otherwise."""

_MONTH = rf"(?P<month>{'|'.join(sorted(MONTHS, key=len, reverse=True))})(?![a-z])\.?"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?(?![\d:])"
_LAST_DAY = r"(?:\s?[-–/]\s?[0-3]?\d(?!\d))?"
_YEAR = r"(?P<year>[12]\d{3}|9999)(?!\d)"
_ANY_YEAR = r"(?P<year>[12]\d{3}|9999|\d\d)"
_TIME = (
    r"(?:(?:[t, ]{1,3}| (?:at|à|um|-) |[-:](?=\d\d[.:]\d\d[.:]\d))"
    r"(?:(?P<afternoon>下午|午後|오후) ?|(?P<morning>上午|午前|오전) ?)?"
    r"(?P<hour>\d\d?)(?:(?:[:h]|(?<=\d\d)\.)(?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?!\d))?|(?=\s?[ap]\.?m\b))"
    r"(?:\.\d+)?(?:\s?(?P<meridiem>[ap])(?:\.\s?)?m\b\.?)?)?"
)
_NUMERIC = re.compile(
    rf"(?<![\d./-])(?P<first>\d\d?)(?P<mark>[/-]|\. ?)(?P<middle>\d\d?)(?P=mark){_ANY_YEAR}(?![\d/-]|\.\d){_TIME}"
)
_PATTERNS = (
    re.compile(rf"\b{_YEAR}(?:[-/.]|年|\. )(?P<month>[01]?\d)(?:[-/.]|月|\. )(?P<day>[0-3]?\d)(?!\d)日?{_TIME}"),
    _NUMERIC,
    re.compile(rf"^{_DAY}/?{_MONTH}/?{_YEAR}(?=:){_TIME}"),  # as SAS and Apache write it
    re.compile(r"^(?P<year>[12]\d{3})(?P<month>\d\d)(?P<day>\d\d)t(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)"),
    re.compile(rf"\b{_DAY}[-/]?{_MONTH}[-/]?{_ANY_YEAR}(?![\d:]){_TIME}"),
    re.compile(rf"^{_DAY} {_MONTH} (?P<year>\d\d)$"),
    re.compile(rf"\b{_MONTH}[-/]{_DAY}[-/]{_ANY_YEAR}(?!\d){_TIME}"),
    re.compile(rf"\b{_YEAR}[-/]{_MONTH}[-/]{_DAY}{_TIME}"),
    re.compile(
        rf"\b{_MONTH} {{1,2}}{_DAY}(?= \d\d:){_TIME}(?: [a-z]{{3,4}}| [+-]\d{{4}})? {_YEAR}"
    ),  # as ctime writes it
    re.compile(rf"\b{_DAY}{_LAST_DAY}\.?[\s-]?(?:of )?{_MONTH}(?:,?\s{{1,2}}{_YEAR})?{_TIME}"),
    re.compile(rf"\b{_MONTH}\s{{0,2}}(?:the )?{_DAY}{_LAST_DAY}(?:,?\s{{0,2}}{_YEAR})?{_TIME}"),
    re.compile(rf"\b{_YEAR},? {_MONTH}(?: {_DAY})?"),
    re.compile(rf"\b{_MONTH}(?:,?[\s-](?:of )?{_YEAR})?"),
)
_POSSIBLE_DATE = re.compile(rf"\d[/.年-] ?\d\d?[/.月-] ?\d|\dt\d|{'|'.join(name[:3] for name in MONTH_NAMES)}")
_MAX_EXTRA_CHARACTERS = 12  # a date cell may also hold a weekday, a time zone or a footnote
_MAX_DATE_CELL_LENGTH = 80
_ZONE_NAME = re.compile(r"(?<=:\d\d) (?:GMT[+-]\d{4} \([^()]*\)|[A-Z][a-z]+/[A-Z]\w+)$")

type DateEncoding = Literal[
    "serial",
    "epoch",
    "compact",
    "short ISO",
    "month",
    "named month",
    "month first",
    "year first",
    "month and day",
    "quarter",
]
_ENCODINGS: dict[DateEncoding, re.Pattern[str]] = {
    "serial": re.compile(r"[2-5][0-9]{4}(?:\.[0-9]+)?"),  # Excel's count of days, from 1954 to 2064
    "epoch": re.compile(r"1[0-9]{9}(?:[0-9]{3})?"),  # seconds or milliseconds since 1970
    "compact": re.compile(r"([12][0-9]{3})([01][0-9])([0-3][0-9])"),
    "short ISO": re.compile(r"([0-9]{2})[-/.]([01][0-9])[-/.]([0-3][0-9])"),
    "named month": re.compile(r"([A-Za-z]{3})(?:-| ?['’])([0-9]{2})"),
    "month": re.compile(r"((?:19|20)[0-9]{2})[-/M](0[1-9]|1[0-2])"),
    "month first": re.compile(r"0?(0[1-9]|1[0-2])[/.]((?:19|20)[0-9]{2})"),
    "month and day": re.compile(r"([A-Za-z]{3})-([0-3][0-9])"),
    "year first": re.compile(r"([0-9]{2})-([A-Za-z]{3})"),
    "quarter": QUARTER,
}
_EVENT_HEADER = re.compile(r"(?i:created|updated|modified|opened|closed|time|[ _]at$)|[a-z]At$")
_MONTH_HEADER = re.compile(r"(?i)month|period")
_MAX_SPARSE_YEAR_SPAN = 10
_DATE_HEADER = re.compile(r"(?i:(?<![a-z])(?<!to.)(?:date|datum|dt|dob|timestamp)(?![a-z]))|(?<=[a-z])(?<!To)Date")
_EXCEL_EPOCH, _UNIX_EPOCH_SERIAL = datetime.datetime(1899, 12, 30), 25569


class DateMatch(NamedTuple):
    date: Date
    start: int
    end: int
    has_short_year: bool = False


def _expand_year(two_digits: int) -> int:
    return two_digits + (2000 if two_digits < CENTURY_PIVOT else 1900)


def _build_match(match: re.Match[str], day_first: bool) -> DateMatch:
    parts = match.groupdict()
    if "first" in parts:
        pair = parts["first"], parts["middle"]
        parts["day"], parts["month"] = pair if day_first else pair[::-1]
    year, has_short_year = int(parts["year"] or 0), len(parts["year"] or "") == 2
    hour, minute, second = (int(parts.get(name) or 0) for name in ("hour", "minute", "second"))
    if any(map(parts.get, ("meridiem", "morning", "afternoon"))):
        hour = hour % 12 + 12 * bool(parts["meridiem"] == "p" or parts["afternoon"])
    month, day = MONTHS.get(parts["month"]) or int(parts["month"]), int(parts.get("day") or 0)
    date = Date(_expand_year(year) if has_short_year else year, month, day, encode_time(hour, minute, second))
    return DateMatch(date, match.start(), match.end(), has_short_year)


def find_date(text: str, day_first: bool = False, start: int = 0) -> DateMatch | None:
    """Return the leftmost date in lower-case `text` from index `start`. `day_first` decides 03/04/2023."""
    if not _POSSIBLE_DATE.search(text, start):
        return None
    best = None
    for pattern in _PATTERNS:
        match = pattern.search(text, start)
        if (
            match
            and (not best or match.start() < best.start)
            and (found := _build_match(match, day_first)).date.is_valid
        ):
            best = found
            if match.start() == start:
                break
    return best


def is_date_cell(text: str) -> bool:
    if len(text) > _MAX_DATE_CELL_LENGTH:
        return False
    text = translate_month(_ZONE_NAME.sub("", text).lower())
    match = find_date(text, day_first=False) or find_date(text, day_first=True)
    if match is None:
        return False
    # A month's name alone may be a person's, so it has to fill the cell.
    allowed_extra = _MAX_EXTRA_CHARACTERS if match.date.year or match.date.day else 0
    return len(text) - (match.end - match.start) <= allowed_extra


def decode_date(encoding: DateEncoding, text: str) -> DateMatch | None:
    if not (match := _ENCODINGS[encoding].fullmatch(text)):
        return None
    has_short_year = encoding in ("named month", "year first")
    if has_short_year:
        year, month = sorted(match.groups())  # digits sort before letters
        date = Date(_expand_year(int(year)), MONTHS.get(month.lower(), 13))
    elif encoding == "short ISO":
        date = Date(_expand_year(int(match[1])), int(match[2]), int(match[3]))
    elif encoding == "month and day":
        date = Date(0, MONTHS.get(match[1].lower(), 13), int(match[2]))
    elif encoding == "quarter":
        date = decode_quarter(match)
    elif encoding in ("serial", "epoch"):
        seconds = round(float(text) * 86400) if encoding == "serial" else _UNIX_EPOCH_SERIAL * 86400 + int(text[:10])
        moment = _EXCEL_EPOCH + datetime.timedelta(seconds=seconds)
        date = Date(moment.year, moment.month, moment.day, encode_time(moment.hour, moment.minute, moment.second))
    else:
        date = Date(*map(int, match.groups()[:: -1 if encoding == "month first" else 1]))
    return DateMatch(date, 0, len(text), has_short_year) if date.is_valid else None


def _has_days(texts: Sequence[str]) -> bool:
    """Return whether the numbers in texts such as Jan-28 and Feb-02 are days, since as years they would be sparse."""
    numbers, months = sorted({int(text[-2:]) for text in texts}), {text[:3] for text in texts}
    span = numbers[-1] - numbers[0]
    return numbers[-1] <= 31 and len(months) > 1 and span > _MAX_SPARSE_YEAR_SPAN and len(texts) < 4 * span


def _has_leading_years(texts: Sequence[str]) -> bool:
    """Return whether texts such as 24-03-15 start with the year: read day first, some are future, or all in 2001."""
    firsts, lasts = (sorted({int(text[part]) for text in texts}) for part in (slice(2), slice(6, 8)))
    next_year = datetime.date.today().year % 100 + 1
    are_recent_years = 12 < firsts[0] <= firsts[-1] <= min(next_year, firsts[0] + 2)
    has_days = len(lasts) > 2 and lasts[-1] > max(next_year, lasts[0] + _MAX_SPARSE_YEAR_SPAN)
    return are_recent_years and (has_days or (lasts == [1] and len({text[3:5] for text in texts}) > 3))


def _suits_column(encoding: DateEncoding, header: str, texts: Sequence[str]) -> bool:
    """Return whether `texts`, which all decode in `encoding`, are likely to be meant that way."""
    match encoding:
        case "serial" | "compact":
            return bool(_DATE_HEADER.search(header))
        case "epoch":
            return bool(_DATE_HEADER.search(header) or _EVENT_HEADER.search(header))
        case "year first":  # or else 23-Nov is a day
            return bool(_MONTH_HEADER.search(header))
        case "short ISO":
            return _has_leading_years(texts)
        case "named month":
            return bool(_MONTH_HEADER.search(header)) or "-" not in texts[0] or not _has_days(texts)
        case "quarter":  # Q1-0042 is a code
            return all(any(map(is_year, re.findall("[0-9]{4}$|^[0-9]{4}", text))) for text in texts)
        case "month":
            return not all("M" not in text and is_season(int(text[:4]), int(text[5:])) for text in texts)
    return True


def detect_date_encoding(header: str, texts: Sequence[str]) -> DateEncoding | None:
    """Return how a column writes dates that no single cell reveals: 45301, 20240110, 2024-01, Jan-24 or Q1 2024."""
    numeric_texts = [text for text in texts if any(map(str.isdigit, text[:12]))]  # without labels such as Total
    for encoding in _ENCODINGS if 2 * len(numeric_texts) > len(texts) else ():
        is_decodable = all(decode_date(encoding, text) for text in numeric_texts)
        if is_decodable and _suits_column(encoding, header, numeric_texts):
            return encoding
    return None


def detect_day_first(lines: str) -> bool | None:
    """Return whether the dates like 25/03/2023 in `lines` put the day first; None if none is decisive."""
    dates = _NUMERIC.findall(lines)
    if balance := sum((int(first) > 12) - (int(middle) > 12) for first, _, middle, *_ in dates):
        return balance > 0
    firsts, middles = ({int(date[index]) for date in dates} for index in (0, 2))
    if {1} in (firsts, middles) and len(set(dates)) > len(firsts | middles) > 3:  # the first of each month, over years
        return firsts == {1}
    return (bool(dates) and dates[-1][1][0] == ".") or None  # no locale writes month.day.year
