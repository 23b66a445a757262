"""Durations and times of day in a column. Whether 8:45 ends in minutes or in seconds depends on the column."""

import math
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from funql.columns.numbers import parse_duration
from funql.columns.text import split_header

_SHORT_TIME = re.compile(r"[-−]?\d+:\d\d")
_BARE_TIME = re.compile(r"([01]?\d|2[0-4])(?:\.([0-5]\d))?")
_MERIDIEM = re.compile(r"\d ?[ap]\.?m\b", re.IGNORECASE)
_HOUR_WORDS = frozenset("hours hour hrs hr overtime worked".split())
_BREAK_WORDS = frozenset("break breaks lunch".split())
_END_WORDS = frozenset("finish finished stop stopped left leave until till off".split())
_CLOCK_WORDS = frozenset(
    """start starts end ends begin clock clocked arrival arrive arrived departure depart departed opens closes opening
    closing kickoff scheduled checkin checkout""".split()
)
_LATE_SECONDS, _DAY_MINUTES = 6 * 3600, 24 * 60


def find_header_unit(header: str) -> str:
    """Return the unit of time that `header` names, and by default seconds."""
    words = split_header(header)
    if _HOUR_WORDS.intersection(words) and "per" not in words:
        return "h"
    return "min" if {"minutes", "mins"}.intersection(words) else "s"


def has_no_minute_scale(seconds: Collection[float]) -> bool:
    """Return whether these durations are so long that 8:45 beside them would hardly be minutes and seconds."""
    return bool(seconds) and (min(seconds) >= 3600 or max(seconds) >= _LATE_SECONDS)


def _resembles_times_of_day(texts: Sequence[str]) -> bool:
    """Return whether `texts` are padded as 09:05 is, and run from the morning into the afternoon."""
    ordered = sorted(texts)
    is_padded = all(len(text) == len("09:05") for text in ordered)
    return is_padded and ordered[0] < "10:00" <= ordered[len(ordered) // 2] and ordered[-1] >= "13:00"


def has_start_times(header: str, sample: Sequence[str]) -> bool:
    """Return whether a column holds the times of day at which something starts."""
    return bool(sample) and bool(_SHORT_TIME.fullmatch(sample[0])) and _is_clock_header(split_header(header), sample)


def _is_clock_header(words: list[str], texts: Sequence[str]) -> bool:
    """Offsets into a recording also have a start and an end, but those begin at 0:00."""
    is_named = not _CLOCK_WORDS.isdisjoint(words) or words[-2:] in (["time", "in"], ["time", "out"], ["in"], ["out"])
    return is_named and not any(text.startswith("0:") for text in texts)


class Durations(NamedTuple):
    seconds: dict[int, float]
    """By the index of each text that is a duration or a time of day."""
    ends_in_minutes: bool
    """Whether 8:45 is hours and minutes."""
    is_time_of_day: bool


def parse_durations(
    texts: Sequence[str], indices: Collection[int], header: str, *, has_hours: bool, follows_start: bool
) -> Durations:
    """Parse the `texts` at `indices`. `has_hours` if others are like "2 hrs", and `follows_start` beside a Start.

    8:45 is hours and minutes under Hours, Break or Clock In, under Time from 09:05 to 17:40, and beside 10:08:49.
    Beside 1:02:03, 59:10 is minutes and seconds.
    """
    seconds = {index: value for index in indices if (value := parse_duration(texts[index])) is not None}
    short = {index: texts[index] for index in seconds if _SHORT_TIME.fullmatch(texts[index])}
    has_meridiem = any(_MERIDIEM.search(texts[index]) for index in seconds)
    if not short:
        return Durations(seconds, has_meridiem or has_no_minute_scale(seconds.values()), has_meridiem)
    words, is_within_day = split_header(header), all(0 <= seconds[index] < _DAY_MINUTES for index in short)
    is_time_of_day = is_within_day and (
        has_meridiem
        or _is_clock_header(words, list(short.values()))
        or ("time" in words and _resembles_times_of_day(list(short.values())))
        or (follows_start and not _END_WORDS.isdisjoint(words))
    )
    is_long = is_within_day and (
        has_hours or not _BREAK_WORDS.isdisjoint(words) or max(seconds.values()) >= _LATE_SECONDS
    )
    ends_in_minutes = is_time_of_day or is_long or find_header_unit(header) == "h"
    seconds |= {index: seconds[index] * 60 for index in short if ends_in_minutes}
    return Durations(seconds, ends_in_minutes, is_time_of_day)


def parse_bare_time(text: str) -> float:
    """Return the seconds since midnight of 9 or 10.30 among times of day, and NaN for any other number."""
    match = _BARE_TIME.fullmatch(text)
    return 3600 * int(match[1]) + 60 * int(match[2] or 0) if match else math.nan


def parse_time_literal(text: str, *, ends_in_minutes: bool, max_seconds: float) -> float | None:
    """Return the seconds of `text`, read as the cells of a column are. `max_seconds` is that column's largest."""
    if (seconds := parse_duration(text)) is None:
        return None
    if ends_in_minutes:
        return seconds * 60 if _SHORT_TIME.fullmatch(text.strip()) else seconds
    # Only the literal shows that cells such as 19:25 are times of day.
    return seconds / 60 if _MERIDIEM.search(text) and max_seconds < _DAY_MINUTES else seconds
