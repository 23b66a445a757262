"""Generate conditions on dates and years."""

import calendar

from funql.columns.dates import WEEKDAYS, Date
from funql.columns.decimals import format_number
from funql.syntax import Form, build_call
from parser_model.steps.context import build_literal
from parser_model.steps.step import A
from parser_model.synthesis.domains import DATE_ROLES
from parser_model.synthesis.question_generator import Condition, NotApplicableError, QuestionGenerator
from parser_model.synthesis.table_schemas import Attribute
from parser_model.synthesis.text_patterns import expand_pattern

_COMPARISON_PATTERNS = {
    "eq": "(in|in|in|during|for|from) {t}",
    "gt": "(after|after|later than) {t}",
    "lt": "(before|before|prior to|earlier than) {t}",
    "ge": "(since|on or after|starting) {t}\nfrom {t} (on|onwards|onward)\nin {t} or later",
    "le": "(up to|through|on or before|up to and including|no later than) {t}\nin {t} or earlier",
}
_DAY_PATTERNS = "{y}-{m:02}-{d:02}\n{y}-{m:02}-{d:02}\n{d} {month} {y}\n{month} {d}[,] {y}"


def _build_date_operands(
    generator: QuestionGenerator, attribute: Attribute, granularity: str, row: int, year_offset: int = 0
) -> tuple[Form, Form, str]:
    """Return the field, literal and surface text for the date in `row` at `granularity`."""
    key = generator.get_number(attribute, row)
    if attribute.role == "year":
        return attribute.form, build_literal(key + year_offset), format_number(key + year_offset)
    year, month, day, _ = Date.from_key(key)
    year, name = (
        year + year_offset,
        (calendar.month_name if generator.draw_boolean(0.75) else calendar.month_abbr)[month],
    )
    if granularity == "year":
        return attribute.build_view("year"), build_literal(float(year)), str(year)
    if granularity == "any month":
        return attribute.build_view("month"), build_literal(float(month)), name
    if granularity == "month":
        return (
            attribute.form,
            build_literal(Date(year, month)),
            generator.expand_pattern("{m} [of] {y}\n{m} {y}", m=name, y=str(year)),
        )
    return (
        attribute.form,
        build_literal(Date(year, month, day)),
        expand_pattern(generator.random, _DAY_PATTERNS, y=year, m=month, d=day, month=name),
    )


def _build_date_condition(
    generator: QuestionGenerator, attribute: Attribute, template: Form, phrase: str, premodifier: str = ""
) -> Condition:
    verbs = attribute.concept.verbs or generator.schema.verbs or ("dated",)
    first = (generator.schema.get_attributes("date") or generator.schema.get_attributes("year", "later"))[0]
    if attribute is first and generator.draw_boolean(0.65):
        predicate = generator.expand_pattern("(were|are|happened|took place|were there|came) {p}", p=phrase)
        return Condition(template, (attribute,), phrase, predicate, premodifier or phrase, premodifier, True)
    if (attribute.concept.verbs or attribute is first) and generator.draw_boolean(0.75):
        phrase = f"{generator.random.choice(verbs)} {phrase}"
        return Condition(template, (attribute,), phrase, f"were {phrase}", phrase)
    phrase = f"{generator.choose_column_phrase(attribute)} {phrase}"
    return Condition(template, (attribute,), f"with a {phrase}", f"have a {phrase}", phrase)


def generate_period_filter(
    generator: QuestionGenerator, attribute: Attribute, granularity: str, row: int
) -> tuple[Form, str]:
    field, value, surface_text = _build_date_operands(
        generator, attribute, granularity, row, 30 * generator.should_inject_mismatch("rows")
    )
    return build_call("eq", field, value, A), surface_text


def generate_date_condition(generator: QuestionGenerator, excluded: tuple[Attribute, ...]) -> Condition:
    attribute = generator.choose_attribute(*DATE_ROLES, "year", excluded=excluded)
    granularity, random_value = (
        generator.random.choice(["year", "year", "year", "month", "month", "any month", "day"]),
        generator.random.random(),
    )
    if random_value < 0.55:
        template, surface_text = generate_period_filter(generator, attribute, granularity, generator.row)
        is_day = granularity == "day" and attribute.role != "year"
        return _build_date_condition(
            generator,
            attribute,
            template,
            f"on {surface_text}" if is_day else generator.expand_pattern(_COMPARISON_PATTERNS["eq"], t=surface_text),
            surface_text * (not is_day),
        )
    if random_value < 0.72:
        operator = generator.random.choice(["gt", "lt", "gt", "lt", "ge", "ge", "le"])
        field, value, surface_text = _build_date_operands(
            generator, attribute, granularity.removeprefix("any "), generator.choose_random_row()
        )
        return _build_date_condition(
            generator,
            attribute,
            build_call(operator, field, value, A),
            generator.expand_pattern(_COMPARISON_PATTERNS[operator], t=surface_text),
        )
    if random_value < 0.86 or attribute.role == "year":
        rows = sorted(
            (generator.choose_random_row() for _ in range(2)), key=lambda row: generator.get_number(attribute, row)
        )
        (field, low, a), (_, high, b) = (_build_date_operands(generator, attribute, granularity, row) for row in rows)
        if low == high:
            raise NotApplicableError
        phrase = generator.expand_pattern(
            "between {a} and {b} [inclusive]\nbetween {a} and {b}\nfrom {a} (to|through) {b}", a=a, b=b
        )
        return _build_date_condition(
            generator, attribute, build_call("le", field, high, build_call("ge", field, low, A)), phrase
        )
    date = Date.from_key(generator.get_number(attribute))
    if random_value < 0.95:
        period_number, is_half = (date.month + 2) // 3, generator.draw_boolean(0.2)
        first, last = (
            ((1, 6) if period_number < 3 else (7, 12)) if is_half else (3 * period_number - 2, 3 * period_number)
        )
        period_number = last // 6 if is_half else period_number
        pattern = "in (H{n}|the {o} half of|the {o} half of)" if is_half else "in (Q{n}|Q{n}|the {o} quarter of)"
        phrase = generator.expand_pattern(
            pattern, n=str(period_number), o=("first", "second", "third", "fourth")[period_number - 1]
        )
        if not is_half and generator.draw_boolean(0.25):
            return _build_date_condition(
                generator,
                attribute,
                build_call("eq", attribute.build_view("quarter"), build_literal(float(period_number)), A),
                phrase.removesuffix(" of"),
            )
        low, high = (build_literal(Date(date.year, month)) for month in (first, last))
        return _build_date_condition(
            generator,
            attribute,
            build_call("le", attribute.form, high, build_call("ge", attribute.form, low, A)),
            f"{phrase} {date.year}",
        )
    days = [build_call("eq", attribute.build_view("weekday"), build_literal(day), A) for day in WEEKDAYS]
    if generator.draw_boolean(0.4):
        return _build_date_condition(
            generator,
            attribute,
            build_call("either", *days[-2:]),
            generator.expand_pattern("(on|at) (weekends|the weekend|a weekend)"),
            "weekend",
        )
    day = generator.random.randrange(7)
    return _build_date_condition(
        generator,
        attribute,
        days[day],
        generator.expand_pattern("on (a {d}|{d}s|{d})", d=WEEKDAYS[day].title()),
        WEEKDAYS[day].title(),
    )
