"""Choose a synthetic question's columns, values and numbers, and their surface text."""

import math
from dataclasses import dataclass
from random import Random

from funql.columns import Kind, get_view
from funql.columns.decimals import format_number
from funql.columns.text import split_words
from funql.columns.units import convert_unit
from funql.syntax import Form
from parser_model.steps.context import build_literal
from parser_model.synthesis import cells
from parser_model.synthesis.domains import MEASURE_ROLES, Concept, load_concepts, load_domains
from parser_model.synthesis.table_schemas import Attribute, TableSchema
from parser_model.synthesis.text_patterns import expand_pattern

_ALTERNATIVE_UNITS = {
    "kg": "g grams pounds",
    "g": "kg kilos kilograms",
    "cm": "m metres mm",
    "mm": "cm centimetres",
    "km": "miles m",
    "m": "km feet",
    "min": "hours seconds",
    "sec": "minutes min hours",
    "ml": "litres l",
    "ms": "seconds",
    "mb": "GB",
    "gb": "TB",
    "kb": "MB",
    "mg": "g grams",
    "months": "years",
    "days": "weeks",
    "t": "kg",
    "mw": "GW",
}


class NotApplicableError(Exception):
    """The table lacks the columns or values that a question kind or condition kind requires."""


@dataclass(frozen=True)
class Condition:
    template: Form
    attributes: tuple[Attribute, ...]
    postmodifier: str
    """Follows a noun: "with a price over 5"."""
    predicate: str
    """Follows a plural subject: "cost more than 5"."""
    keyword_text: str
    premodifier: str = ""
    """Precedes a noun; empty if the condition has no such phrase."""
    is_adverbial: bool = False
    """Whether `postmodifier` is usable without a noun: "in 2020"."""


@dataclass
class QuestionGenerator:
    """Generates the parts of one question. All conditions match `row`, so that their conjunction is non-empty."""

    random: Random
    schema: TableSchema
    row: int
    pending_mismatch: str = ""
    """What the question should request that the table lacks: "value", "column" or "rows". Cleared once injected."""

    def draw_boolean(self, probability: float) -> bool:
        return self.random.random() < probability

    def expand_pattern(self, pattern: str, **slots: str) -> str:
        return expand_pattern(self.random, pattern, **slots)

    def should_inject_mismatch(self, mismatch: str) -> bool:
        if should_inject := self.pending_mismatch == mismatch and self.draw_boolean(0.7):
            self.pending_mismatch = ""
        return should_inject

    def choose_attribute(
        self, *roles: str, excluded: tuple[Attribute, ...] = (), allow_missing: bool = False
    ) -> Attribute:
        missing_attributes = [candidate for candidate in self.schema.missing_attributes if candidate.role in roles]
        options = (
            missing_attributes
            if allow_missing and missing_attributes and self.should_inject_mismatch("column")
            else self.schema.get_attributes(*roles)
        )
        if not (options := [candidate for candidate in options if candidate not in excluded]):
            raise NotApplicableError
        return self.random.choice(options)

    def is_unambiguous(self, attribute: Attribute, phrase: str) -> bool:
        """Return whether `phrase` matches no column other than `attribute`."""
        words = {word.rstrip("s") for word in phrase.split()}
        return not any(words <= other.vocabulary for other in self.schema.attributes if other is not attribute)

    def is_unused_word(self, word: str) -> bool:
        return not any(word.rstrip("s") in candidate.vocabulary for candidate in self.schema.attributes)

    def choose_column_phrase(self, attribute: Attribute) -> str:
        random_value, concept, parts = self.random.random(), attribute.concept, attribute.name.split()
        if random_value < 0.05 and attribute.role in MEASURE_ROLES and attribute.name[-1] != "s":
            return self.expand_pattern(
                "{c} (level|figure|reading|amount|measurement)\n(reported|recorded|actual|measured|final|individual) {c}",
                c=attribute.name,
            )
        if attribute.column is None or random_value < (0.25 if parts[-1] in ("id", "code") else 0.55):
            return attribute.name
        if (
            parts[-1] in ("id", "code", "name", "no")
            and attribute.role != "id"
            and len(parts) > 1
            and random_value < 0.9
        ):
            return " ".join(parts[:-1])
        if random_value < 0.63:
            return attribute.column.title
        alternatives = (
            [parts[0], parts[-1]]
            if random_value < 0.72
            else [*concept.headers, *concept.synonyms * (2 * (concept.role != "flag"))]
        )
        return self.random.choice(
            [other for other in alternatives if len(other) > 3 and self.is_unambiguous(attribute, other)]
            or [attribute.name]
        )

    def choose_adjective(self, attribute: Attribute, *, is_high: bool, is_superlative: bool) -> str:
        """Return an empty string if `attribute` has no unambiguous adjective."""
        options = (attribute.concept.high_adjectives if is_high else attribute.concept.low_adjectives)[
            is_superlative::2
        ]
        return self.random.choice([option for option in options if self.is_unambiguous(attribute, option)] or [""])

    def choose_value(self, attribute: Attribute, row: int | None = None) -> tuple[Form, str]:
        """Return the cell of `attribute` in `row` as a literal and as surface text."""
        column = attribute.column
        if column is None:
            surface_text = self.random.choice(list(cells.generate_labels(self.random, attribute.concept, 1).values()))
            return build_literal(surface_text), surface_text
        absent = [cell for cell in attribute.surface_forms if cell not in column.texts]
        if attribute.role != "code" and self.should_inject_mismatch("value"):
            surface_text = (
                attribute.surface_forms[self.random.choice(absent)]
                if absent and self.draw_boolean(0.5)
                else self._generate_absent_value(attribute)
            )
            return (
                (build_literal(surface_text), surface_text)
                if attribute.role != "id"
                else (build_literal(987654.0), "987654")
            )
        if not (cell := column.stripped_texts[column.codes[self.row if row is None else row]]):
            raise NotApplicableError
        surface_text = attribute.surface_forms.get(cell, cell) if self.draw_boolean(0.85) else cell
        surname = surface_text.split()[-1]
        if (
            attribute.concept.values[:1] == ("@people",)
            and self.draw_boolean(0.2)
            and len(column.find_phrase(split_words(surname))) == 1
        ):
            surface_text = surname
        return build_literal(float(cell) if cell.isdigit() and column.kind is Kind.NUMBER else cell), surface_text

    def _generate_absent_value(self, attribute: Attribute) -> str:
        """Generate a new name from the pool of `attribute`, or a category value from a random domain."""
        if attribute.role in ("name", "person") and attribute.concept.values:
            return next(iter(cells.generate_labels(self.random, attribute.concept, 1).values()))
        concept = self.random.choice(
            [candidate for domain in load_domains() for candidate in domain.concepts if candidate.role == "category"]
        )
        return next(iter(cells.generate_labels(self.random, concept, 1).values())).lower()

    def choose_random_row(self) -> int:
        return int(self.random.choice(self.schema.table.body.nonzero()[0]))

    def get_number(self, attribute: Attribute, row: int | None = None) -> float:
        if attribute.column is None:
            return float(self.random.choice([2, 5, 10, 50, 100, 500]))
        view = get_view(attribute.column)
        if view.kind is Kind.TEXT or math.isnan(
            value := float(view.levels[view.ranks[self.row if row is None else row]])
        ):
            raise NotApplicableError
        return value

    def choose_alternative_unit(self, attribute: Attribute) -> str:
        return self.random.choice(_ALTERNATIVE_UNITS.get(attribute.unit, "").split() or [""])

    def generate_threshold(self, attribute: Attribute, value: float, *, round_up: bool) -> tuple[float, str]:
        """Return a round number above or below `value`, in the column's unit and as surface text."""
        unit, scale = attribute.unit, 100.0 if attribute.is_fraction and self.draw_boolean(0.7) else 1.0
        if (alternative_unit := self.choose_alternative_unit(attribute)) and self.draw_boolean(0.4):
            unit, scale = alternative_unit, convert_unit(1, attribute.unit, alternative_unit.lower()) or 1
        precision = 10 ** (math.floor(math.log10(abs(value * scale) or 1)) - self.draw_boolean(0.4))
        precision = max(precision, 1) if value.is_integer() and scale == 1 else precision
        rounded_value = round(
            (math.floor(value * scale / precision) + 1 if round_up else math.ceil(value * scale / precision) - 1)
            * precision,
            6,
        )
        surface_text = (
            f"{rounded_value:,.0f}"
            if abs(rounded_value) >= 1000 and self.draw_boolean(0.3)
            else format_number(rounded_value)
        )
        for power, word in (
            (9, "( billion|bn)"),
            (6, "( million| million|M)" if unit == "$" else " million"),
            (3, "k"),
        ):
            if abs(rounded_value) >= 10**power and self.draw_boolean(0.3 if power == 3 else 0.8):
                surface_text = format_number(rounded_value / 10**power) + self.expand_pattern(f"_{word}")[1:]
                surface_text = "$" + surface_text if surface_text.endswith("M") else surface_text
                break
        if unit == "%":
            surface_text += self.expand_pattern("_(%|%| percent)")[1:] * (
                scale == 100 or (not attribute.is_fraction and self.draw_boolean(0.8))
            )
            return float(f"{rounded_value / scale:.15g}"), surface_text
        if unit == "$":
            surface_text = (
                self.expand_pattern("{n}\n{n}\n${n}\n${n}\n{n} (dollars|euros|USD)", n=surface_text.lstrip("$"))
                if surface_text[-1] != "M"
                else surface_text
            )
        elif unit and (scale != 1 or self.draw_boolean(0.6)):
            surface_text += " " * self.draw_boolean(0.85) + unit
        return convert_unit(rounded_value, unit.lower(), attribute.unit) or rounded_value, surface_text

    def choose_named_pair(self, operator: str) -> tuple[Concept, Attribute, Attribute]:
        """Choose two columns whose difference or product, according to `operator`, is a named concept."""
        attributes_by_concept = {candidate.concept.headers[0]: candidate for candidate in self.schema.attributes}
        options = [
            (concept, attributes_by_concept[operands[0]], attributes_by_concept[operands[1]])
            for name, concept in load_concepts().items()
            if concept.role == "pair"
            and len(operands := name.split(f" {operator} ")) == 2
            and attributes_by_concept.keys() >= set(operands)
        ]
        if not options:
            raise NotApplicableError
        return self.random.choice(options)

    def choose_same_unit_pair(self) -> tuple[Attribute, Attribute]:
        first = self.choose_attribute(*MEASURE_ROLES)
        same_unit_attributes = [
            candidate
            for candidate in self.schema.get_attributes(*MEASURE_ROLES)
            if candidate is not first and candidate.unit == first.unit
        ]
        if not same_unit_attributes:
            raise NotApplicableError
        return first, self.random.choice(same_unit_attributes)
