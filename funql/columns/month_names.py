"""Dates whose month is in a European language other than English, as in "15. Dez 2024"."""

import re
from functools import cache

from funql.columns.dates import MONTH_NAMES, MONTHS

_LOCALES = "de nl fr es it pt sv da".split()
_WEEKDAY = r"(?:(?:[^\W\d_]|-){2,13}\.?,? (?:den )?)?"
_NAMED_DATE = re.compile(
    _WEEKDAY + r"([0-3]?\d)(?:\.|er|º)?[ /-](?:de )?([^\W\d_]{3,10})\.?[ /-](?:de )?(\d{4}|\d\d)\b"
)


@cache
def _load_foreign_months() -> dict[str, int]:
    from babel.dates import get_month_names

    return (
        {"mrz": 3}
        | {
            spelling: number
            for locale in _LOCALES
            for width in ("abbreviated", "wide")
            for number, name in get_month_names(width, locale=locale).items()  # type: ignore[arg-type]
            for spelling in {name.lower().rstrip("."), name.lower()[:3]} - {"jui"}  # juin or juillet
        }
    )


def translate_month(text: str) -> str:
    """Return lower-case `text` with its month in English, if it has a day, a month and a year after any weekday."""
    match = _NAMED_DATE.match(text)
    if not match or match[2] in MONTHS or not (number := _load_foreign_months().get(match[2])):
        return text
    return f"{match[1]}-{MONTH_NAMES[number - 1]}-{match[3]}{text[match.end() :]}"
