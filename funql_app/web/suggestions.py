"""First questions that suit the data. Each has its form, so that it is right whatever a parser makes of its words."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import funql
from funql.binding import Scope, build_column_name
from funql.columns import Column, Kind, get_view
from funql.columns.text import split_header
from funql.execution.fields import Stored
from funql.results.output_fields import is_measure
from funql_app.web.datasets import Dataset

MAX_SUGGESTIONS = 5
_MAX_CATEGORIES, _MAX_TITLE_LENGTH = 25, 60
_ADDITIVE_WORDS = frozenset(
    """sales revenue amount total profit cost spend freight quantity qty units count volume hours tip tips
    population goals incidents""".split()
)
_AVERAGED_WORDS = frozenset(
    """price rate rating score age salary income height tall weight length duration temperature
    percent""".split()
)


class Suggestion(NamedTuple):
    question: str
    form: str


class _Field(NamedTuple):
    title: str
    form: str

    @classmethod
    def of_column(cls, column: Column) -> _Field:
        return cls(" ".join(split_header(column.title)), str(build_column_name(column)))


def _choose_measure(table: funql.Table, keys: set[Column]) -> tuple[_Field, str] | None:
    """Return a column whose header or decimals show it to be an amount, with its aggregate."""
    options = []
    for column in table.columns:
        words = set(split_header(column.header))
        if column not in keys and is_measure(Stored(table, column)) and len(column.title) < _MAX_TITLE_LENGTH:
            is_additive, is_averaged = bool(words & _ADDITIVE_WORDS), bool(words & _AVERAGED_WORDS)
            has_decimals = bool(column.unit) or any("." in text for text in column.sample)
            is_coordinate = bool(words & {"lat", "latitude", "lon", "lng", "long", "longitude"})
            if (is_additive or is_averaged or has_decimals) and not is_coordinate:
                is_summed = is_additive and not is_averaged and not words & {"per", "avg", "average"}
                options.append(((is_summed, is_averaged, has_decimals), _Field.of_column(column), is_summed))
    best = max(options, key=lambda option: option[0], default=None)
    return best and (best[1], "sum" if best[2] else "avg")


def _iter_table_suggestions(rows: str, table: funql.Table, keys: set[Column]) -> Iterator[Suggestion]:
    columns = [column for column in table.columns if column.header and len(column.title) < _MAX_TITLE_LENGTH]
    texts = [column for column in columns if column.kind is Kind.TEXT and column not in keys]
    texts = [column for column in texts if 2 * column.filled_row_count > len(table) and column.distinct_count > 1]
    categories = [column for column in texts if column.distinct_count <= min(_MAX_CATEGORIES, 0.7 * len(table))]
    categories.sort(key=lambda column: column.distinct_count < 3)
    names = [column for column in texts if column not in categories[:1] and _holds_names(column)]
    noun = "rows" if rows == "all" else rows.replace("_", " ")
    phrase, aggregate = f"number of {noun}", "count"
    if chosen := _choose_measure(table, keys):
        measure, function = chosen
        title = f"{measure.title.removeprefix('total ')}{f' of {noun}' * (rows != 'all')}"
        phrase = (
            f"average {title}" if function == "avg" else f"sum of {title}" if "total" in title else f"total {title}"
        )
        aggregate = f"{function}({measure.form})"
    for field in map(_Field.of_column, categories[:1]):
        yield Suggestion(f"{phrase} by {field.title}", f"by({aggregate}, group({field.form}, {rows}))")
    for column in [column for column in columns if column.kind is Kind.DATE and len(column.sample) > 2][:1]:
        years = get_view(column, "year").levels[1:]
        unit, view = ("year", "year") if len(years) > 3 else ("month", "year_month")
        if len(years):
            question = f"{phrase} by {unit} of {_Field.of_column(column).title}"
            yield Suggestion(question, f"by({aggregate}, group({build_column_name(column, view)}, {rows}))")
    for column in names[:1]:
        field = _Field.of_column(column)
        if column.distinct_count < 0.7 * len(table):
            form = f"select({field.form}, {aggregate}, top({aggregate}, 5, group({field.form}, {rows})))"
            yield Suggestion(f"top 5 {field.title} values by {phrase}", form)
        elif chosen:
            form = f"select({field.form}, {measure.form}, top({measure.form}, 5, {rows}))"
            yield Suggestion(f"top 5 {noun} by {measure.title}", form)
    for field in map(_Field.of_column, categories[1:2]):
        yield Suggestion(f"number of {noun} by {field.title}", f"by(count, group({field.form}, {rows}))")
    if chosen and not categories:
        yield Suggestion(phrase, f"proj({aggregate}, {rows})")
    yield Suggestion(f"how many {noun} are there?", f"card({rows})")


def _is_informative(form: str, scope: Scope) -> bool:
    """A chart whose figures are all equal is not."""
    rows = funql.run(form, scope).rows
    return len(rows) == 1 or len({row[-1] for row in rows}) > 1


def _holds_names(column: Column) -> bool:
    return len(column.sample) > 5 and not any(map(str.isdigit, "".join(column.sample[:5])))


def list_suggestions(dataset: Dataset, scope: Scope) -> list[Suggestion]:
    """Return questions about the tables with the most keys and rows. On a table in an engine they are not run."""
    keys = scope.schema.keys if scope.schema else []
    key_columns = {column for key in keys for column in (key.column, key.target_column)}
    tables = sorted(
        dataset.tables.items(),
        key=lambda item: (-sum(key.table is item[1] for key in keys), -dataset.descriptions[item[0]].rows),
    )
    suggestions = []
    for name, table in tables[:2]:
        for suggestion in _iter_table_suggestions(name, table.sample, key_columns):
            with suppress(funql.FunqlError):
                if dataset.is_remote or _is_informative(suggestion.form, scope):
                    suggestions.append(Suggestion(suggestion.question.capitalize(), suggestion.form))
    return suggestions[:MAX_SUGGESTIONS]
