"""Numbers, dates and ranges in a question."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise, product
from typing import Literal

from text_to_num import text2num

from funql.columns.date_parsing import find_date
from funql.columns.dates import Date, is_season
from funql.columns.numbers import FEET_AND_INCHES, MAGNITUDES, parse_any_quantity, parse_duration
from funql.columns.units import UNITS
from parser_model.linking.question import Question, WordMask, build_span, get_span_start
from parser_model.linking.vocabulary import COUNT_WORDS, ORDINALS, WHOLE_UNITS

_DECADE = re.compile(r"\b(1\d\d0|20\d0|[1-9]0)['’]?s\b")
_SPELT_DECADES = "twenties thirties forties fifties sixties seventies eighties nineties".split()
_CENTURY = re.compile(r"\b(1\d|2[01])(?:st|th) century\b")
_YEAR_AND_MONTH = re.compile(r"\b(20\d\d)-(0[1-9]|1[0-2])(?![\d-])")
_RANGE_GAP = re.compile(r"(?:\s[a-z]+)?\s(?:and|to|through|thru|until|till)\s(?:the )?\$?|\s?[-–]\s?")
PART_OF_YEAR = re.compile(
    r"(?:\b(?P<before>[12]\d{3})[ -]?)?"
    r"(?:(?<![a-z])(?P<letter>[qh])(?P<digit>[1-4])"
    r"|\b(?P<nth>first|second|third|fourth|last|1st|2nd|3rd|4th)[ -]"
    r"(?P<part>quarter|half|semester|(?<!last )(?:six|6) months))"
    r"\b(?:,? (?:of |in )?(?P<year>[12]\d{3})\b)?"
)
CLOCK_TIME = re.compile(
    r"\b(?:(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d))? ?(?:o'? ?clock )?"
    r"(?:a\.?m|in the morning|(?P<is_pm>p\.?m|in the (?:afternoon|evening)|at night))|noon|midday)\b"
)
_SUFFIXED_NUMBER = re.compile(r"(\d+(?:\.\d+)?)[a-z]+")
_MINUTES_AND_SECONDS = re.compile(r"(\d{1,3}) min(?:ute)?s?,? (?:and )?(\d\d?(?:\.\d+)?) sec(?:ond)?s?\b")
_MONTHS_THAT_ARE_WORDS = ("may", "mar", "jan", "sep", "dec")
_BEFORE_A_MONTH = frozenset("in of before after during and or to for from between since than vs".split())
_MAX_SPELT_WORDS = 6
_MAX_NUMBER = 1e30


@dataclass(frozen=True)
class NumberLink:
    value: float
    span: WordMask
    style: Literal["number", "spelt", "ordinal", "duration"] = "number"
    unit: str = ""
    """What follows it: "%", or a unit of measure."""
    unscaled_value: float | None = None
    """Without its magnitude, for a column that counts in millions: 3 for "3 million"."""
    time_text: str = ""
    """Of a time such as 8:45, whose value depends on the column that it is compared with."""

    @property
    def may_be_year(self) -> bool:
        return self.style == "number" and self.value.is_integer() and 1000 <= self.value <= 2100


@dataclass(frozen=True)
class DateLink:
    date: Date
    span: WordMask


@dataclass(frozen=True)
class RangeLink:
    """From `low` to `high`, both included."""

    low: float | Date
    high: float | Date
    span: WordMask
    unit: str = ""


def _parse_spelt_number(words: tuple[str, ...]) -> tuple[float, int] | None:
    """Return the number that the first words spell, and how many words that takes."""
    if words[:2] == ("half", "a") and len(words) > 2 and words[2] in MAGNITUDES:
        return 0.5 * 10 ** MAGNITUDES[words[2]], 3
    if words[:2] in (("half", "a"), ("half", "an")) and len(words) > 2 and words[2] in UNITS:
        return 0.5, 2
    if words[0] in ("a", "an") and len(words) > 1 and (words[1] in MAGNITUDES or words[1] in WHOLE_UNITS):
        return 1, 1
    if words[0] in COUNT_WORDS:
        return COUNT_WORDS[words[0]], 1
    found = None
    for length in range(1, min(len(words), _MAX_SPELT_WORDS) + 1):
        if words[length - 1] == "and" and found:
            continue
        try:
            found = float(text2num(" ".join(words[:length]), "en")), length
        except ValueError:
            break
    return found if len(words[0]) > 2 else None  # not "o" for zero


def _parse_number_at(question: Question, i: int) -> list[NumberLink]:
    words = question.words
    word, following = words[i], question.stems[i + 1] if i + 1 < len(words) else ""
    if word in ORDINALS:
        return [NumberLink(float(ORDINALS[word]), 1 << i, "ordinal")]
    start = question.offsets[i][0]
    time = CLOCK_TIME.match(question.text, start)
    if ":" in word:
        seconds = parse_duration(question.text[start:])
        return [] if seconds is None else [NumberLink(seconds, 1 << i, "duration", time_text=time[0] if time else word)]
    if time and time["is_pm"] and time["hour"] != "12":
        return []  # the 1 of "1 pm" is no number to compare with
    if (height := FEET_AND_INCHES.match(question.text, start)) and not {"-", "–"} & set(height[0]):
        inches = 12 * int(height["feet"]) + float(height["inches"])
        return [NumberLink(inches, question.find_span(*height.span()), unit="in")]
    if lap := _MINUTES_AND_SECONDS.match(question.text, start):
        return [NumberLink(60 * int(lap[1]) + float(lap[2]), question.find_span(*lap.span()), "duration")]
    if word[0].isdigit():
        before = question.text[max(0, start - 2) : start].rjust(2)
        prefix = before[1] if before[1] in "$€£" or (before[1] in "-−." and not before[0].isalnum()) else ""
        quantity = parse_any_quantity(prefix + word)
        if quantity is None:
            return []
        link = NumberLink(quantity[0], 1 << i, "ordinal" if quantity[1] in ("st", "nd", "rd", "th") else "number")
        if quantity[1] in UNITS:
            link = replace(link, unit=quantity[1])
        elif (digits := _SUFFIXED_NUMBER.fullmatch(word)) and float(digits[1]) < link.value:
            link = replace(link, unscaled_value=float(digits[1]))
    elif spelt := _parse_spelt_number(words[i:]):
        link = NumberLink(float(spelt[0]), build_span(i, i + spelt[1]), "spelt")
    else:
        return []
    if link.span == 1 << i and following in MAGNITUDES:
        scaled = float(Decimal(repr(link.value)).scaleb(MAGNITUDES[following]))
        link = NumberLink(scaled, build_span(i, i + 2), unscaled_value=link.value)
    end = link.span.bit_length()
    after = "".join(words[end : end + 1])
    if after in ("percent", "pct") or question.text[question.offsets[end - 1][1] :].lstrip().startswith("%"):
        link = replace(link, unit="%")
    elif after in UNITS and after != "in" and link.style != "ordinal":
        link = replace(link, unit=after)
    return [link] if abs(link.value) < _MAX_NUMBER else []


def link_numbers(question: Question) -> list[NumberLink]:
    links: list[NumberLink] = []
    for i in range(len(question.words)):
        if not (links and links[-1].span >> i & 1):
            links += _parse_number_at(question, i)
    return links


def link_dates(question: Question, day_first: bool) -> list[DateLink]:
    links, at = [], 0
    for match in _YEAR_AND_MONTH.finditer(question.text):
        if not is_season(int(match[1]), int(match[2])):
            links.append(DateLink(Date(int(match[1]), int(match[2])), question.find_span(*match.span())))
    while found := find_date(question.text, day_first, at) or find_date(question.text, not day_first, at):
        at = found.end
        before = question.text[: found.start].split()[-1:]
        is_word = question.text[found.start : found.end].rstrip(".") in _MONTHS_THAT_ARE_WORDS
        if not is_word or not _BEFORE_A_MONTH.isdisjoint(before):
            links.append(DateLink(found.date, question.find_span(found.start, found.end)))
    return sorted(links, key=lambda link: link.span)


def get_month_range(part: re.Match[str]) -> tuple[int, int]:
    """Return the first and last month of a match of `PART_OF_YEAR`."""
    length = 3 if (part["letter"] or part["part"])[0] == "q" else 6
    nth = part["digit"] or ORDINALS.get(part["nth"]) or (4 if part["nth"] == "last" else part["nth"][0])
    last = min(12, int(nth) * length)
    return last - length + 1, last


def link_ranges(question: Question, numbers: list[NumberLink], dates: list[DateLink]) -> list[RangeLink]:
    def is_joined(left: WordMask, right: WordMask) -> bool:
        end, start = question.offsets[left.bit_length() - 1][1], question.offsets[get_span_start(right)][0]
        return bool(_RANGE_GAP.fullmatch(question.text[end:start]))

    ranges = []
    for match in _DECADE.finditer(question.text):
        low = float(match[1]) + (1900 if len(match[1]) == 2 else 0)
        span = question.find_span(*match.span())
        ranges += [RangeLink(low, low + 9, span)] + ([RangeLink(low, low + 99, span)] if low % 100 == 0 else [])
    for index, word in enumerate(question.words):
        if word in _SPELT_DECADES:  # of years, or of ages
            low = 20.0 + 10 * _SPELT_DECADES.index(word)
            ranges += [RangeLink(low + century, low + century + 9, 1 << index) for century in (1900, 0)]
    for match in _CENTURY.finditer(question.text):
        ranges.append(
            RangeLink(float(match[1]) * 100 - 100, float(match[1]) * 100 - 1, question.find_span(*match.span()))
        )
    for match in PART_OF_YEAR.finditer(question.text):
        if year := int(match["year"] or match["before"] or 0):
            start, end = (Date(year, month) for month in get_month_range(match))
            ranges.append(RangeLink(start, end, question.find_span(*match.span())))
    for i, a in enumerate(numbers):
        for b in numbers[i + 1 : i + 4]:
            if not a.span & b.span and a.value != b.value and is_joined(a.span, b.span):
                high = b.value + a.value // 100 * 100 if a.may_be_year and b.value < 100 else b.value
                low = (
                    a.value * b.value / b.unscaled_value
                    if b.unscaled_value and not a.unscaled_value and a.value < b.unscaled_value
                    else a.value
                )
                ranges.append(RangeLink(min(low, high), max(low, high), a.span | b.span, b.unit))
    for number, last in product(numbers, dates):  # "between 1 and 15 April"
        is_day = number.value.is_integer() and 1 <= number.value < last.date.day
        if is_day and not any(number.span & item.span for item in dates) and is_joined(number.span, last.span):
            ranges.append(RangeLink(last.date._replace(day=int(number.value)), last.date, number.span | last.span))
    for first, last in pairwise(dates):
        if is_joined(first.span, last.span):
            ranges.append(
                RangeLink(
                    first.date._replace(year=first.date.year or last.date.year), last.date, first.span | last.span
                )
            )
    return ranges
