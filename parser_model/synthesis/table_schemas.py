"""Generate or infer a table schema: a table with the generator's metadata for each column."""

import datetime
from dataclasses import dataclass, field, replace
from random import Random

import numpy as np

from funql.binding import build_column_name
from funql.columns import Column, Kind, dates
from funql.columns.text import split_words
from funql.syntax import Name
from funql.table import Table
from parser_model.linking.headers import format_header
from parser_model.steps.column_expressions import ColumnExpression, get_profile
from parser_model.synthesis import cells
from parser_model.synthesis.domains import DATE_ROLES, LABEL_ROLES, MEASURE_ROLES, Concept, load_concepts, load_domains

_GENERIC_CONCEPT_NAMES = (
    "staff id, customer id, asset id, store id, team no, needs review, priority support, coupon used".split(", ")
)
_FOREIGN_CONCEPT_COUNT = 6  # concepts from other domains, as candidates for missing columns


@dataclass(eq=False)
class Attribute:
    concept: Concept
    name: str
    """The unabbreviated header."""
    column: Column | None = None
    """None if the column is missing from the table."""
    surface_forms: dict[str, str] = field(default_factory=dict)
    """Maps each cell, and some values absent from the column, to its text in a question."""
    unit: str = ""
    is_fraction: bool = False

    @property
    def role(self) -> str:
        return self.concept.role

    @property
    def form(self) -> Name:
        return build_column_name(self.column) if self.column else Name(self.name, quoted=True)

    def build_view(self, view: str) -> Name:
        return Name(self.form.name, view)

    @property
    def vocabulary(self) -> set[str]:
        phrases = (self.name, *self.concept.synonyms, *self.concept.high_adjectives, *self.concept.low_adjectives)
        return {word.rstrip("s") for phrase in phrases for word in phrase.split()}


@dataclass
class TableSchema:
    table: Table
    nouns: tuple[str, ...]
    verbs: tuple[str, ...]
    attributes: list[Attribute]
    missing_attributes: list[Attribute]

    def get_attributes(self, *roles: str) -> list[Attribute]:
        return [attribute for attribute in self.attributes if attribute.role in roles]


def _generate_cells(
    random: Random, attribute: Attribute, dates: list[datetime.datetime], date_style: str, has_unit_in_cells: bool
) -> list[str]:
    concept, row_count = attribute.concept, len(dates)
    if concept.role == "id":
        return cells.generate_identifiers(random, row_count)
    if concept.role == "name":
        attribute.surface_forms = cells.generate_labels(random, concept, row_count + 3)
        return (list(attribute.surface_forms)[:-3] * row_count)[:row_count]
    if concept.role in (*LABEL_ROLES, "code"):
        attribute.surface_forms = attribute.surface_forms or cells.generate_labels(
            random, concept, random.randint(4, 10)
        )
        present = list(attribute.surface_forms)[: max(2, len(attribute.surface_forms) - 1)]
        return random.choices(present, [random.uniform(1, 4) for _ in present], k=row_count)
    if concept.role in MEASURE_ROLES:
        attribute.unit = cells.get_unit(concept)
        attribute.is_fraction = attribute.unit == "%" and random.random() < 0.35
        return cells.generate_numbers(
            random,
            concept,
            row_count,
            "fraction" if attribute.is_fraction else "marked" if has_unit_in_cells else "plain",
        )
    if concept.role in DATE_ROLES:
        is_later = concept.role == "later"
        return [
            (date + datetime.timedelta(days=is_later * random.randint(1, 30))).strftime(date_style) for date in dates
        ]
    if concept.role == "year":
        first_year, year_count = random.randint(1970, 2018), random.choice([3, 5, 8, 20])
        return [str(first_year + random.randrange(year_count)) for _ in dates]
    if concept.role == "flag":
        return random.choices(random.choice(cells.FLAG_STYLES), [random.uniform(0.4, 2), 1], k=row_count)
    pool = concept.values[0][1:]
    return [
        ", ".join({cells.generate_pool_value(random, pool): 0 for _ in range(1 + (pool == "remarks"))}) for _ in dates
    ]


def _create_attributes(random: Random, concept: Concept, name: str) -> list[Attribute]:
    """Return one attribute for `concept` or, occasionally, one per period."""
    if concept.role != "amount" or random.random() > 0.04:
        return [Attribute(concept, name)]
    year = random.randint(2005, 2025)
    periods = random.choice(
        [
            (str(year), str(year + 1)),
            (f"{year - 9} {year}", f"{year + 1} {year + 5}"),
            ("q1", "q2", "q3"),
            ("7 day", "30 day"),
            ("before", "after"),
        ]
    )
    names = [f"{name} {period}" for period in periods]
    return [
        Attribute(Concept("amount", (header,), (f"{name} in {period}",), concept.values), header)
        for header, period in zip(names, periods, strict=True)
    ]


def generate_schema(random: Random) -> TableSchema:
    domain = random.choice(load_domains())
    foreign_concepts = [
        random.choice(random.choice(load_domains()).concepts)
        for _ in range(_FOREIGN_CONCEPT_COUNT + 14 * (random.random() < 0.03))
    ]
    selected_concepts = (
        random.sample(domain.concepts, min(len(domain.concepts), random.randint(4, 10)))
        + foreign_concepts[_FOREIGN_CONCEPT_COUNT:]
    )
    selected_concepts += [
        concept for concept in domain.concepts[:1] if concept not in selected_concepts and random.random() < 0.85
    ]
    selected_concepts += [load_concepts()[name] for name in _GENERIC_CONCEPT_NAMES if random.random() < 0.08]
    random.shuffle(selected_concepts)
    selected_concepts.sort(key=lambda concept: concept.role not in ("id", "name"))
    concepts_by_header = {random.choice(concept.headers): concept for concept in selected_concepts}
    attributes = [
        candidate
        for name, concept in concepts_by_header.items()
        for candidate in _create_attributes(random, concept, name)
    ]

    dates = cells.generate_datetimes(random, random.choice([6, 12, 25, 40, 60, 60, 90]))
    style, date_style = random.choice(cells.HEADER_STYLES), random.choice(cells.DATE_STYLES)
    has_unit_in_cells, is_abbreviated, blank = (
        random.random() < 0.15,
        random.random() < 0.2,
        random.choice(["", "", "", "NULL", "N/A"]),
    )
    headers, columns = [], []
    for attribute in attributes:
        same_pool_attribute = next(
            candidate
            for candidate in attributes
            if (candidate.role, candidate.concept.values) == (attribute.role, attribute.concept.values)
        )
        if attribute.role in LABEL_ROLES and attribute.concept.values[0] in ("@cities", "@places"):
            attribute.surface_forms = same_pool_attribute.surface_forms
        column = _generate_cells(random, attribute, dates, date_style, has_unit_in_cells)
        if attribute.role not in ("id", "name", "flag") and random.random() < (
            0.8 if attribute.role == "text" else 0.15
        ):
            column = [blank if random.random() < 0.15 else cell for cell in column]
        header = attribute.name.split()
        if (
            len(header) == 2
            and random.random() < 0.1
            and not any(header[0] in candidate.vocabulary for candidate in attributes if candidate is not attribute)
        ):
            header = header[:1]  # truncate the header: "wind" for "wind speed"
        header = cells.abbreviate_header(random, header) if is_abbreviated else header
        suffix = {"$": random.choice(["", "", "", "usd", "eur"]), "%": random.choice(["", "pct"])}.get(
            attribute.unit, attribute.unit
        )
        if (
            suffix
            and not has_unit_in_cells
            and not attribute.is_fraction
            and not {suffix, "age"} & set(attribute.name.split())
        ):
            headers.append(f"{style(header)} ({suffix})" if " " in style(["a", "b"]) else style([*header, suffix]))
        else:
            headers.append(style(header))
        columns.append(column)
    table = Table.from_rows(headers, list(zip(*columns, strict=True)))
    for attribute, table_column in zip(attributes, table.columns, strict=True):
        attribute.column = table_column
    used_words = set().union(*(attribute.vocabulary for attribute in attributes), *map(split_words, domain.nouns))
    missing_attributes = [
        Attribute(concept, random.choice(concept.headers), unit=cells.get_unit(concept))
        for concept in (*domain.concepts, *foreign_concepts)
    ]
    missing_attributes = [
        candidate
        for candidate in missing_attributes
        if candidate.concept not in selected_concepts
        and not candidate.vocabulary & used_words - {"more", "most", "less", "least"}
    ]
    return TableSchema(table, domain.nouns, domain.verbs, attributes, missing_attributes)


def generate_year_columns_schema(random: Random) -> TableSchema:
    """Generate a table with one row per name and one column per year."""
    pool, noun = random.choice(
        [("countries", "country"), ("cities", "city"), ("places", "branch"), ("firms", "company"), ("goods", "product")]
    )
    name = Attribute(Concept("name", (noun,), values=(f"@{pool}",)), noun)
    name.surface_forms = cells.generate_labels(random, name.concept, random.randint(6, 15))
    first_year, measure = random.randint(1990, 2022), load_concepts()[random.choice(["revenue", "quantity", "cost"])]
    years = [str(first_year + i) for i in range(random.randint(3, 7))]
    rows = [
        [cell, *cells.generate_numbers(random, measure, len(years), "plain")] for cell in list(name.surface_forms)[:-1]
    ]
    table = Table.from_rows([noun.title(), *years], rows)
    name.column = table.columns[0]
    year_concepts = [
        Concept("amount", (year,), tuple(f"{word} {year}" for word in ("value in", "sales in", "figure for")))
        for year in years
    ]
    measures = [
        Attribute(concept, concept.headers[0], column)
        for concept, column in zip(year_concepts, table.columns[1:], strict=True)
    ]
    return TableSchema(table, (noun,), (), [name, *measures], [])


def _infer_role(column: Column) -> str:
    if column.kind is Kind.DATE:
        return "date" if np.isfinite(dates.count_seconds(column.date_keys)).all() else ""
    if column.kind is Kind.NUMBER:
        is_rank = get_profile(column).is_row_number or not {"rank", "pos", "position", "place", "no"}.isdisjoint(
            split_words(column.header)
        )
        return (
            "year"
            if ColumnExpression.from_column(column).has_years
            else "amount" * (get_profile(column).has_bare_numbers and not is_rank)
        )
    if not column.sample or max(map(len, column.sample)) > 30 or get_profile(column).ordered_views:
        return ""
    return "name" if not get_profile(column).has_repeats else "category" * (2 * len(column.texts) < len(column.codes))


def infer_schema(table: Table, random: Random) -> TableSchema:
    """Infer the schema of a real `table`, for varied headers and cells. Its columns have no synonyms."""
    attributes = []
    for column in table.columns:
        name = " ".join(split_words(format_header(column)))
        if (
            (role := _infer_role(column))
            and 2 < len(name) < 25
            and sum(candidate.header == column.header for candidate in table.columns) == 1
        ):
            verbs = ("for", "in", "from") * (role == "category")
            attributes.append(
                Attribute(Concept(role, (name,), verbs=verbs), name, column, {cell: cell for cell in column.sample})
            )
    names = [candidate for candidate in attributes if candidate.role == "name"]
    attributes = [candidate for candidate in attributes if candidate not in names[1:]]
    foreign_concepts = [random.choice(random.choice(load_domains()).concepts) for _ in range(_FOREIGN_CONCEPT_COUNT)]
    missing_attributes = [
        Attribute(replace(concept, synonyms=()), concept.headers[0])
        for concept in foreign_concepts
        if concept.role in MEASURE_ROLES
    ]
    return TableSchema(
        table,
        tuple(candidate.name for candidate in names[:1] if candidate.name != "name") or ("entry", "row"),
        (),
        attributes,
        missing_attributes,
    )
