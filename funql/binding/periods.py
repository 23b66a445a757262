"""Periods that are named relative to today, or by a fiscal calendar, resolved to literal dates."""

import datetime
import re

_DAY = datetime.timedelta(days=1)
_MONTHS_PER_UNIT = {"month": 1, "quarter": 3, "year": 12}
_UNIT = r"(?P<fiscal>(?:fiscal|financial) )?(?P<unit>day|week|month|quarter|year)"
_OFFSETS = {"this": 0, "current": 0, "last": -1, "previous": -1, "prior": -1, "next": 1}
_PATTERNS = (
    r"(?P<day>today|yesterday|tomorrow)",
    rf"(?:last|past|previous|(?P<ahead>next)) (?P<count>\d{{1,4}}) {_UNIT}s?",
    rf"{_UNIT}[ -]to[ -]date",
    r"(?P<initial>[ymq])td",
    rf"(?P<offset>{'|'.join(_OFFSETS)}) {_UNIT}",
    r"fy ?(?P<year>(?:19|20)?\d\d)(?:[ -]q(?P<quarter>[1-4]))?",
)
PERIOD_PATTERNS = tuple(re.compile(rf"\b{pattern}\b", re.IGNORECASE) for pattern in _PATTERNS)

type Period = tuple[datetime.date, datetime.date]


def _add_months(day: datetime.date, month_count: int) -> datetime.date:
    """A day that the month lacks becomes its last."""
    year, month_index = divmod(day.year * 12 + day.month - 1 + month_count, 12)
    next_month = datetime.date(year + (month_index == 11), (month_index + 1) % 12 + 1, 1)
    return min(datetime.date(year, month_index + 1, 1) + (day.day - 1) * _DAY, next_month - _DAY)


def _shift(day: datetime.date, unit: str, count: int) -> datetime.date:
    if unit in _MONTHS_PER_UNIT:
        return _add_months(day, count * _MONTHS_PER_UNIT[unit])
    return day + count * (7 if unit == "week" else 1) * _DAY


def _find_start(day: datetime.date, unit: str, first_month: int) -> datetime.date:
    if unit in _MONTHS_PER_UNIT:
        return _add_months(day.replace(day=1), -((day.month - first_month) % _MONTHS_PER_UNIT[unit]))
    return day - day.weekday() * (unit == "week") * _DAY


def resolve_match(match: re.Match[str], today: datetime.date, fiscal_year_start: int) -> Period:
    """Return the first and last day of a match of one of `PERIOD_PATTERNS`."""
    parts = {name: text.lower() for name, text in match.groupdict().items() if text}
    if "day" in parts:
        return (today + {"today": 0, "yesterday": -1, "tomorrow": 1}[parts["day"]] * _DAY,) * 2
    if "year" in parts:  # a fiscal year has the number of the calendar year in which it ends
        year = int(parts["year"]) + 2000 * (len(parts["year"]) == 2)
        start = datetime.date(year - (fiscal_year_start > 1), fiscal_year_start, 1)
        start = _add_months(start, 3 * (int(parts.get("quarter", 1)) - 1))
        return start, _add_months(start, 3 if "quarter" in parts else 12) - _DAY
    unit = parts.get("unit") or {"y": "year", "m": "month", "q": "quarter"}[parts["initial"]]
    if "count" in parts:
        edge = _shift(today, unit, int(parts["count"]) * (1 if "ahead" in parts else -1))
        return (today + _DAY, edge) if "ahead" in parts else (edge + _DAY, today)
    start = _find_start(today, unit, fiscal_year_start if "fiscal" in parts else 1)
    if "offset" not in parts:
        return start, today
    start = _shift(start, unit, _OFFSETS[parts["offset"]])
    return start, _shift(start, unit, 1) - _DAY


def resolve_period(text: str, today: datetime.date, fiscal_year_start: int) -> Period | None:
    """Resolve "last quarter", "last 30 days", "year to date", "this fiscal year", "FY2024 Q1" and the like."""
    for pattern in PERIOD_PATTERNS:
        if match := pattern.fullmatch(text.replace("_", " ").strip()):
            try:
                return resolve_match(match, today, fiscal_year_start)
            except ValueError, OverflowError:  # outside the calendar
                return None
    return None
