"""Parsing of a whole column as dates: centuries, time zones and fractions of a second."""

import datetime
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from funql.columns.date_parsing import DateEncoding, decode_date, find_date
from funql.columns.dates import decode_timestamps, encode_timestamps, split_keys
from funql.columns.decimals import Floats
from funql.columns.month_names import translate_month
from funql.columns.text import split_header

_ISO_LINES = re.compile(r"(?:\n(?:\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)?)?)*+", re.ASCII)
_ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_OFFSET = re.compile(
    r"(?m)(?:(?<=:\d\d)|(?<=\.\d)|(?<=\.\d{3})|(?<=\.\d{6})|(?<=\.\d{9})|(?<=[AP]M)) ?"
    rf"(?:(?:UTC|GMT)?(\+(?:0\d|1[0-4])|-(?:0\d|1[0-2])):?(\d\d)?|({'|'.join(_ZONE_HOURS)}))$"
)
_FRACTION = re.compile(r":\d\d:\d\d\.(\d*[1-9])")
_BIRTH_WORDS = frozenset({"born", "birth", "birthday", "birthdate", "dob", "founded", "built", "died", "established"})
_MAX_YEARS_AHEAD, _MIN_MIXED_DATES = 50, 5
_MIXED_SPELLINGS = re.compile(r"\d{4}-\d\d-\d\d"), re.compile(r"\d\d?[-/]\d\d?[-/]\d\d")


@dataclass(frozen=True)
class Timestamps:
    keys: Floats
    """The key of the first date within each text, or NaN."""
    exact: NDArray[np.object_] | None = None
    """The keys as `Decimal` objects with the fraction of a second appended, if any text has one."""
    notes: tuple[str, ...] = ()
    """`{}` stands for the column's title."""


def parse_utc_offset(text: str) -> int | None:
    """Return the offset in minutes that `text` ends with."""
    if not (match := _OFFSET.search(text)):
        return None
    if match[3]:
        return 60 * _ZONE_HOURS[match[3]]
    minutes = abs(int(match[1] or 0)) * 60 + int(match[2] or 0)
    return -minutes if (match[1] or "").startswith("-") else minutes


def _parse_iso_lines(lines: str, count: int) -> Floats | None:
    """Parse `count` lines at once, if each is empty or an ISO 8601 date."""
    if not _ISO_LINES.fullmatch(lines) or lines.count("\n") != count + 1:
        return None
    try:
        return encode_timestamps(np.array(lines.split("\n")[1:-1], dtype="datetime64[us]"))
    except ValueError:
        return None


def _choose_centuries(years: Floats, header: str) -> Floats:
    """Reassign two-digit `years`, so that a column that spans the pivot stays contiguous, and births stay past."""
    this_year = datetime.date.today().year
    if _BIRTH_WORDS.intersection(split_header(header)):
        return this_year - (this_year - years) % 100
    distinct = np.unique(years)
    gaps = np.diff(distinct, append=distinct[0] + 100)
    if gaps[-1] == gaps.max():
        return years
    shifted = np.where(years <= distinct[gaps.argmax()], years + 100, years)
    return shifted if shifted.max() <= this_year + _MAX_YEARS_AHEAD else shifted - 100


def _align_time_zones(keys: Floats, texts: Sequence[str], utc_offset: int | None) -> tuple[Floats, str]:
    """Keep local times as written where they sort as their instants do. Otherwise convert them to one offset."""
    offsets = np.array(list(map(parse_utc_offset, texts)), dtype=np.float64)
    local_times = decode_timestamps(keys)
    has_offset = ~np.isnan(offsets) & ~np.isnat(local_times)
    instants = local_times[has_offset] - offsets[has_offset].astype("timedelta64[m]")
    if utc_offset is None:
        is_sorted = (np.diff(instants[local_times[has_offset].argsort()]).astype(np.int64) >= 0).all()
        if not has_offset.any() or (is_sorted and np.ptp(offsets[has_offset]) <= 60):
            return keys, ""
        utc_offset = int(Counter(offsets[has_offset].tolist()).most_common(1)[0][0])
    if (offsets[has_offset] == utc_offset).all():
        return keys, ""
    converted = keys.copy()
    converted[has_offset] = encode_timestamps(instants + np.timedelta64(utc_offset, "m"))
    return converted, f"converted the times in {{}} to {datetime.timezone(datetime.timedelta(minutes=utc_offset))}"


def _find_swapped_dates(texts: Sequence[str], keys: Floats) -> NDArray[np.bool_]:
    """Mark the dates that a spreadsheet in another locale converted, with their day and month swapped.

    It converts the dates whose day could be a month, and leaves the others as text.
    """
    is_converted, is_text = (
        np.array([bool(pattern.match(text)) for text in texts]) & ~np.isnan(keys) for pattern in _MIXED_SPELLINGS
    )
    days, counts = split_keys(keys)[2], (is_converted.sum(), is_text.sum())
    is_split = (days[is_converted] <= 12).all() and (days[is_text] > 12).all()
    return is_converted & (is_split and min(counts) > 1 and sum(counts) >= _MIN_MIXED_DATES)


def _find_implied_year(keys: Floats) -> int:
    """Return the one year that most of the dates state, if the others state none. Otherwise return 0."""
    years = split_keys(keys[keys > 100])[0]
    stated = years[years > 0]
    return int(stated[0]) if len(years) > len(stated) > len(years) / 2 and np.ptp(stated) == 0 else 0


def parse_timestamps(
    texts: Sequence[str],
    lines: str,
    header: str,
    *,
    day_first: bool,
    encoding: DateEncoding | None,
    utc_offset: int | None,
) -> Timestamps:
    """`lines` joins `texts` between line breaks. `utc_offset` is the offset to convert to, if the table needs one."""
    has_offsets, notes = ":" in lines and bool(_OFFSET.search(lines)), []
    keys = _parse_iso_lines(_OFFSET.sub("", lines) if has_offsets else lines, len(texts))
    if keys is None:
        matches = [
            decode_date(encoding, text) if encoding else find_date(translate_month(text.lower()), day_first)
            for text in texts
        ]
        keys = np.array([match.date.key if match else np.nan for match in matches], dtype=np.float64)
        if _MIXED_SPELLINGS[0].search(lines) and (is_swapped := _find_swapped_dates(texts, keys)).any():
            _, months, days, _ = split_keys(keys[is_swapped])
            keys[is_swapped] += 99 * (days - months)
            notes.append("swapped back the day and the month of the dates in {} that a spreadsheet had converted")
        has_short_year = np.array([bool(match and match.has_short_year) for match in matches], dtype=np.bool_)
        if has_short_year.any():
            years = split_keys(keys[has_short_year])[0]
            chosen_years = _choose_centuries(years, header)
            keys[has_short_year] += (chosen_years - years) * 10000
            if (chosen_years != years).any() or chosen_years.min() < 1970:
                notes.append(
                    f"read the two-digit years in {{}} as {chosen_years.min():.0f} to {chosen_years.max():.0f}"
                )
        if year := _find_implied_year(keys):
            keys = np.where((keys > 100) & (keys < 10000), keys + 10000 * year, keys)
            notes.append(f"read the dates in {{}} that have no year as in {year}")
    if has_offsets:
        keys, note = _align_time_zones(keys, texts, utc_offset)
        notes += [note] * bool(note)
    exact = None
    if "." in lines and _FRACTION.search(lines):
        fractions = (match[1] if (match := _FRACTION.search(text)) else "" for text in texts)
        pairs = zip(keys.tolist(), fractions, strict=True)
        exact = np.array([Decimal(f"{key:.6f}{fraction}" if key == key else "nan") for key, fraction in pairs])
    return Timestamps(keys, exact, tuple(notes))
