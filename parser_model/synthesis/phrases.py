"""Phrases and logical forms shared by several question kinds."""

from typing import NamedTuple

from funql.syntax import Binary, Form, Name, build_call
from parser_model.steps.context import build_literal, build_unit_conversion
from parser_model.synthesis.domains import DATE_ROLES, MEASURE_ROLES
from parser_model.synthesis.question_generator import QuestionGenerator
from parser_model.synthesis.table_schemas import Attribute

_ORDINAL_PATTERNS = {2: "(second|second|2nd)", 3: "(third|3rd)", 4: "(fourth|4th)", 5: "(fifth|5th)"}
_NUMBER_WORDS = {2: "two", 3: "three", 4: "four", 5: "five", 10: "ten"}
ALL = Name("all")

QuestionAndForm = tuple[str, Form]

AGGREGATE_PATTERNS = {
    "sum": "(total|total|total|combined|overall|sum of)",
    "avg": "(average|average|average|mean|average|typical)",
    "median": "median",
}


class Measure(NamedTuple):
    """A numeric column, or an arithmetic expression over two columns."""

    form: Form
    surface_text: str
    attributes: tuple[Attribute, ...]
    is_additive: bool = True


def choose_measure(generator: QuestionGenerator, *, arithmetic_probability: float = 0.14) -> Measure:
    if not generator.draw_boolean(arithmetic_probability):
        attribute = generator.choose_attribute(*MEASURE_ROLES, allow_missing=True)
        return Measure(
            attribute.form, generator.choose_column_phrase(attribute), (attribute,), attribute.role == "amount"
        )
    operator = generator.random.choice("---**+//")
    if operator == "*" or (operator == "-" and generator.draw_boolean(0.6)):
        concept, a, b = generator.choose_named_pair(operator)
        synonyms = [
            phrase
            for phrase in concept.synonyms
            if not any(
                set(phrase.split()) & other.vocabulary for other in generator.schema.attributes if other not in (a, b)
            )
        ]
        pattern = (
            "{a} (times|x|*|multiplied by) {b}"
            if operator == "*"
            else "[number of] days (between {b} and {a}|from {b} to {a})"
            if a.role in DATE_ROLES
            else "{a} minus {b}"
        )
        surface_text = (
            generator.random.choice(synonyms)
            if synonyms and generator.draw_boolean(0.6)
            else generator.expand_pattern(
                pattern, a=generator.choose_column_phrase(a), b=generator.choose_column_phrase(b)
            )
        )
    else:
        a, b = (
            generator.choose_same_unit_pair()
            if operator != "/"
            else (
                first := generator.choose_attribute(*MEASURE_ROLES),
                generator.choose_attribute(*MEASURE_ROLES, excluded=(first,)),
            )
        )
        pattern = {
            "-": "(difference|gap) between {a} and {b}\n{a} minus {b}",
            "+": "{a} (and|plus|+) {b} [combined]\ncombined {a} and {b}",
            "/": "{a} per {b}\nratio of {a} to {b}\n{a} to {b} ratio\n{a} (relative to|divided by) {b}",
        }[operator]
        surface_text = generator.expand_pattern(
            pattern, a=generator.choose_column_phrase(a), b=generator.choose_column_phrase(b)
        )
        if operator == "-" and "minus" not in surface_text and generator.get_number(a) < generator.get_number(b):
            a, b = b, a
    return Measure(Binary(operator, a.form, b.form), surface_text, (a, b), operator != "/")


def get_key_attribute(generator: QuestionGenerator) -> Attribute:
    """Return the attribute that identifies a row: the name column, or else an id column."""
    return (generator.schema.get_attributes("name") or [generator.choose_attribute("id")])[0]


def generate_row_reference(generator: QuestionGenerator, row: int | None = None) -> tuple[Form, str]:
    """Return a form that selects `row`, and the row's surface text."""
    attribute = get_key_attribute(generator) if generator.draw_boolean(0.85) else generator.choose_attribute("id")
    value, surface_text = generator.choose_value(attribute, row)
    if attribute.role == "id" or generator.draw_boolean(0.08):
        prefix = generator.random.choice([generator.schema.nouns[0]] * 3 + [generator.choose_column_phrase(attribute)])
        surface_text = (
            f"{prefix} {'#' * (surface_text.isdigit() and generator.draw_boolean(0.15))}{surface_text}"
            if surface_text.isdigit() or generator.draw_boolean(0.7)
            else surface_text
        )
    return build_call("eq", attribute.form, value, ALL), surface_text


def choose_output_unit(generator: QuestionGenerator, attribute: Attribute) -> tuple[Form, str]:
    """Return the field of `attribute`, occasionally converted to another unit, and the phrase requesting that unit."""
    unit = generator.choose_alternative_unit(attribute).lower()
    if not unit or not attribute.column or generator.draw_boolean(0.8):
        return attribute.form, ""
    return build_unit_conversion(attribute.form, attribute.unit, unit) or attribute.form, f"in {unit}"


def choose_question_word(generator: QuestionGenerator, attribute: Attribute) -> str:
    """Return "who", "where", "when" or "". The word replaces the header, so it must match no other column."""
    word = {"person": "who", "place": "where", "date": "when", "year": "when"}.get(attribute.role, "")
    candidates = generator.schema.get_attributes(*(("date", "year") if word == "when" else (attribute.role,)))
    return word if candidates in ([attribute], []) and generator.draw_boolean(0.5) else ""


def choose_superlative(generator: QuestionGenerator, *, is_high: bool, allow_quantifiers: bool = False) -> str:
    quantifiers = "|most|most|most" if is_high else "|fewest|least|least"
    return generator.expand_pattern(
        f"(highest|highest|largest|greatest|biggest|maximum|top{quantifiers * allow_quantifiers})"
        if is_high
        else f"(lowest|lowest|smallest|minimum{quantifiers * allow_quantifiers})"
    )


def choose_ordinal(generator: QuestionGenerator, probability: float) -> tuple[tuple[Form, ...], str]:
    """With `probability`, return the rank argument of max or min and its ordinal; otherwise both are empty."""
    rank = generator.random.choice([2, 2, 2, 2, 3, 3, 4, 5])
    return (
        ((build_literal(float(rank)),), generator.expand_pattern(_ORDINAL_PATTERNS[rank]))
        if generator.draw_boolean(probability)
        else ((), "")
    )


def choose_top_k(generator: QuestionGenerator) -> tuple[Form, str]:
    k = generator.random.choice([2, 3, 3, 3, 4, 5, 5, 5, 10])
    return build_literal(float(k)), _NUMBER_WORDS[k] if generator.draw_boolean(0.3) else str(k)
