"""Dates and periods. The key of a date is the number yyyymmdd.hhmmss, with 0 for an unknown part."""

import calendar
import datetime
import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from funql.columns.decimals import Floats

MONTH_NAMES = "january february march april may june july august september october november december".split()
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
MONTHS = {name[:size]: number for number, name in enumerate(MONTH_NAMES, 1) for size in (3, 9)} | {"sept": 9}

QUARTER_MARKER = 500_000
"""As `Date.hhmmss`, which no time of day reaches, it makes the date the quarter that starts with its month."""

_CLOCK = r"(\d\d?):(\d\d)(?::(\d\d))?"
_LITERAL = re.compile(rf"(\d{{4}}|xxxx)(?:-(\d\d|xx)(?:-(\d\d|xx)(?:[ T]{_CLOCK})?)?)?")
_TIME_LITERAL = re.compile(_CLOCK)
QUARTER = re.compile(r"([0-9]{4})[-/ ]?[Qq]([1-4])|[Qq]([1-4])[-/ ]?([0-9]{4})")


def is_year(text: str) -> bool:
    return len(text) == 4 and text.isdecimal() and text[:2] in ("19", "20")


def is_season(year: int, following: int) -> bool:
    """Return whether `year`-`following` can be a season, as 2003-04 can, though that could also be a month."""
    return (year + 1) % 100 == following


class Date(NamedTuple):
    """With no year, month or day, it is a time of day."""

    year: int = 0
    month: int = 0
    day: int = 0
    hhmmss: int = 0

    @property
    def key(self) -> float:
        return self.year * 10000 + self.month * 100 + self.day + self.hhmmss / 1e6

    @classmethod
    def from_key(cls, key: float) -> Date:
        whole = int(key)
        return cls(whole // 10000, whole // 100 % 100, whole % 100, int(round((key - whole) * 1e6, 1)))

    @property
    def period(self) -> tuple[float, float]:
        """The first and last key that this date covers: a month covers its days, a day its hours."""
        if self.hhmmss == QUARTER_MARKER:
            return int(self.key), int(self.key) + 299
        length = 0 if self.hhmmss else 0.9 if self.day else 99 if self.month else 9999 if self.year else 0
        return self.key, self.key + length

    @property
    def is_valid(self) -> bool:
        if not self.month:
            return self.year > 0 and not self.day
        return self.month <= 12 and self.day <= calendar.monthrange(self.year or 2000, self.month)[1]

    def to_python(self) -> datetime.date | None:
        """Return the `date` or `datetime`, or None unless every part is known."""
        if not (self.year and self.month and self.day):
            return None
        if not self.hhmmss:
            return datetime.date(self.year, self.month, self.day)
        return datetime.datetime(self.year, self.month, self.day, *self._split_time())

    def _split_time(self) -> tuple[int, int, int]:
        return self.hhmmss // 10000, self.hhmmss // 100 % 100, self.hhmmss % 100

    def __str__(self) -> str:
        if self.hhmmss == QUARTER_MARKER:
            return f"{self.year:04}-Q{(self.month + 2) // 3}"
        if not (self.year or self.month):
            return "{:02}:{:02}:{:02}".format(*self._split_time())
        if self.hhmmss and (moment := self.to_python()):
            return str(moment)
        known_parts = [f"{part:02}" for part in (self.month, self.day) if part]
        return "-".join([f"{self.year:04}" if self.year else "xxxx", *known_parts])


def find_period_days(period: tuple[float, float]) -> tuple[datetime.date, datetime.date] | None:
    """Return the first day of a period of whole days, and the day after its last. Return None for any other."""
    first, last = map(Date.from_key, period)
    if first.hhmmss or not 0 < first.year <= last.year < datetime.MAXYEAR or (last.day < 99 and period[1] % 1 < 0.8):
        return None
    month = min(last.month, 12)
    last_day = datetime.date(last.year, month, min(last.day, calendar.monthrange(last.year, month)[1]))
    return datetime.date(first.year, first.month or 1, first.day or 1), last_day + datetime.timedelta(days=1)


def encode_time(hour: int, minute: int, second: int) -> int:
    """Return hhmmss, or 0 for a time that does not exist."""
    return hour * 10000 + minute * 100 + second if hour < 24 and minute < 60 and second < 60 else 0


def decode_quarter(match: re.Match[str]) -> Date:
    return Date(int(match[1] or match[4]), 3 * int(match[2] or match[3]) - 2, 0, QUARTER_MARKER)


def parse_date_literal(text: str) -> Date | None:
    """Parse a form's date: 2023-04-03, 2023-04, 2023-Q2, 2023, xxxx-04-03, 2023-04-03 14:30 or 14:30."""
    if match := QUARTER.fullmatch(text):
        return decode_quarter(match)
    if not (match := _LITERAL.fullmatch(text) or _TIME_LITERAL.fullmatch(text)):
        return None
    *calendar_parts, hour, minute, second = (int(part) if part and part.isdigit() else 0 for part in match.groups())
    if (hour or minute or second) and not encode_time(hour, minute, second):
        return None
    year, month, day = calendar_parts or (0, 0, 0)
    date = Date(year, month, day, encode_time(hour, minute, second))
    return date if date.is_valid or not calendar_parts else None


def split_keys(keys: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the year, month, day and hhmmss of each key. NaN stays NaN."""
    whole = np.floor(keys)
    years, months = np.floor(whole / 10000), np.floor(whole / 100)
    return years, months - years * 100, whole - months * 100, np.floor(((keys - whole) * 1e6).round(1))


def encode_seconds(seconds: NDArray[Any]) -> NDArray[Any]:
    """Return the fraction of a key for each count of seconds since midnight."""
    return (seconds // 3600 * 10000 + seconds // 60 % 60 * 100 + seconds % 60) / 1e6


def encode_timestamps(timestamps: NDArray[np.datetime64]) -> Floats:
    """Return the key of each timestamp, and NaN for NaT."""
    days, months = timestamps.astype("datetime64[D]"), timestamps.astype("datetime64[M]")
    years, month_indices = np.divmod(months.astype(np.int64), 12)
    seconds = (timestamps - days).astype("timedelta64[s]").astype(np.int64)
    yyyymmdd = (years + 1970) * 10000 + (month_indices + 1) * 100 + (days - months).astype(np.int64) + 1
    return np.where(np.isnat(timestamps), np.nan, yyyymmdd + encode_seconds(seconds))


def decode_timestamps(keys: Floats) -> NDArray[np.datetime64]:
    """Return each key as a timestamp in seconds, and NaT where the year, month or day is unknown."""
    year, month, day, hhmmss = split_keys(keys)
    is_known = (year > 0) & (month > 0) & (day > 0)
    months = np.where(is_known, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("datetime64[M]")
    seconds = (day - 1) * 86400 + hhmmss // 10000 * 3600 + hhmmss // 100 % 100 * 60 + hhmmss % 100
    timestamps = months.astype("datetime64[s]") + np.where(is_known, seconds, 0).astype("timedelta64[s]")
    return np.where(is_known, timestamps, np.datetime64("NaT", "s"))


def count_seconds(keys: Floats) -> Floats:
    """Return the seconds from 1970 to each key, and NaN where the year, month or day is unknown."""
    timestamps = decode_timestamps(keys)
    return np.where(np.isnat(timestamps), np.nan, timestamps.astype(np.int64))
