"""Generate questions that compare two numbers: shares, differences, ratios, changes and yes/no comparisons."""

from dataclasses import replace
from typing import NamedTuple

from funql.syntax import Binary, Form, Name, build_call, fill_holes
from parser_model.steps.context import build_literal
from parser_model.steps.measures import build_growth_rate, build_percentage
from parser_model.synthesis.conditions import generate_equality_condition
from parser_model.synthesis.date_conditions import generate_period_filter
from parser_model.synthesis.domains import LABEL_ROLES, MEASURE_ROLES
from parser_model.synthesis.phrases import (
    AGGREGATE_PATTERNS,
    QuestionAndForm,
    generate_row_reference,
    get_key_attribute,
)
from parser_model.synthesis.question_generator import NotApplicableError, QuestionGenerator
from parser_model.synthesis.scopes import DEFAULT_CONDITION_COUNTS, LOW_CONDITION_COUNTS, Scope
from parser_model.synthesis.table_schemas import Attribute
from parser_model.synthesis.text_patterns import pluralize_noun


class Metric(NamedTuple):
    """A scalar computed from a row set."""

    aggregate: str
    """An aggregate name, "count", or "cell" for the value of a single row."""
    attribute: Attribute | None
    surface_text: str

    def build_form(self, rows: Form) -> Form:
        if self.attribute is None:
            return build_call("card", rows)
        cells = build_call("proj", self.attribute.form, rows)
        return cells if self.aggregate == "cell" else build_call(self.aggregate, cells)


def _choose_metric(generator: QuestionGenerator) -> Metric:
    if generator.draw_boolean(0.3):
        return Metric("count", None, pluralize_noun(generator.schema.nouns[0]))
    attribute = generator.choose_attribute(*MEASURE_ROLES, allow_missing=True)
    aggregate = generator.random.choice(
        ["sum"] * 7 * (attribute.role == "amount") + ["avg"] * 4 + ["median"] * generator.draw_boolean(0.5)
    )
    word = generator.expand_pattern(AGGREGATE_PATTERNS[aggregate]) * (
        aggregate != "sum" or generator.draw_boolean(0.55)
    )
    return Metric(aggregate, attribute, f"{word} {generator.choose_column_phrase(attribute)}".strip())


def _generate_row_share(generator: QuestionGenerator) -> QuestionAndForm:
    attribute, (row, name) = generator.choose_attribute("amount"), generate_row_reference(generator)
    pattern = """({e} 's {c}|the {c} of {e}) is what (percent|%|percentage|share) of the (total|whole|overall total)
    what (percent|%|percentage|share) of [the] [total|all] {c} (does {e} (have|account for|make up)|is {e}|belongs to {e})
    {e} 's (share|percentage) of [the] [total] {c}"""
    totals = (build_call("sum", build_call("proj", attribute.form, rows)) for rows in (row, Name("all")))
    return generator.expand_pattern(pattern, e=name, c=generator.choose_column_phrase(attribute)), build_percentage(
        *totals
    )


def generate_share(generator: QuestionGenerator) -> QuestionAndForm:
    if generator.draw_boolean(0.1):
        return _generate_row_share(generator)
    part = Scope.generate_random(generator, (1, 1, 1, 1, 2))
    whole, word = (
        Scope.generate_random(generator, (0, 1), *part.attributes),
        generator.expand_pattern("(percentage|percentage|percent|percent|share|proportion|%|fraction)"),
    )
    if "avg(" in str(part.rows):
        raise NotApplicableError
    if generator.draw_boolean(0.62):
        metric, predicate = (
            Metric("count", None, ""),
            " and ".join(condition.predicate for condition in part.conditions),
        )
        pattern = (
            "(what|what|what is the|) {w} of [the|all] {rows} {p}\n" * 3
            + "[what is the] {w} of {rows} that {p}\n(of|among|out of) [the|all] {rows}, what {w} {p}\n{w} of {rows} {a}"
        )
        text = whole.expand_pattern(
            pattern, w=word, p=predicate, a=" and ".join(condition.postmodifier for condition in part.conditions)
        )
    else:
        attribute = generator.choose_attribute(
            "amount", excluded=part.attributes + whole.attributes, allow_missing=True
        )
        metric = Metric("sum", attribute, generator.choose_column_phrase(attribute))
        pattern = """what {w} of [the] [total|all] {c} {among} (comes from|came from|is from|is for|went to|is accounted for by) {p}
        [what is the] {w} of [total] {c} {among} (from|for|due to) {p}
        what {w} of [total] {c} {among} (do|did) {p} (make up|account for)
        {c} (of|from) {p} as a {w} of [the] total {among}"""
        first = part.conditions[0]
        uses_bare_value = (
            len(part.conditions) == 1
            and first.attributes[0].role in LABEL_ROLES
            and first.premodifier
            and generator.draw_boolean(0.6)
        )
        pattern += "\nwhat is {p} 's {w} of [total] {c} {among}" * bool(uses_bare_value)
        text = whole.expand_pattern(
            pattern,
            w=word,
            c=metric.surface_text,
            p=first.keyword_text if uses_bare_value else part.expand_pattern("{rows}"),
        )
    operands = metric.build_form(part.apply_conditions(whole.rows)), metric.build_form(whole.rows)
    if word in ("share", "proportion") and generator.draw_boolean(0.3):
        text += generator.expand_pattern("_(, as a percentage|, in percent| in %)")[1:]
    return text, Binary("/", *operands) if word == "fraction" else build_percentage(*operands)


class ComparisonPair(NamedTuple):
    scope: Scope
    metric: Metric
    attribute: Attribute
    rows: tuple[Form, Form]
    names: tuple[str, str]

    @property
    def operands(self) -> tuple[Form, Form]:
        return self.metric.build_form(self.rows[0]), self.metric.build_form(self.rows[1])

    def expand_pattern(self, pattern: str, **slots: str) -> str:
        quantity_text = self.metric.surface_text if self.metric.attribute else f"number of {self.metric.surface_text}"
        return self.scope.expand_pattern(
            pattern, a=self.names[0], b=self.names[1], f=self.metric.surface_text, n=quantity_text, **slots
        )


def _choose_pair(generator: QuestionGenerator, *, is_temporal: bool = False) -> ComparisonPair:
    """Choose two named rows, two labels or two periods; only periods if `is_temporal`."""
    if not is_temporal and generator.schema.get_attributes("name", "id") and generator.draw_boolean(0.45):
        attribute = generator.choose_attribute(*MEASURE_ROLES, allow_missing=True)
        (a, a_text), (b, b_text) = (
            generate_row_reference(generator),
            generate_row_reference(generator, generator.choose_random_row()),
        )
        pair = ComparisonPair(
            Scope(generator, []),
            Metric("cell", attribute, generator.choose_column_phrase(attribute)),
            get_key_attribute(generator),
            (a, b),
            (a_text, b_text),
        )
    else:
        metric, attribute = (
            _choose_metric(generator),
            generator.choose_attribute(
                *(("date", "year") if is_temporal else (*LABEL_ROLES, *LABEL_ROLES, "year", "date"))
            ),
        )
        rows = [generator.row, generator.choose_random_row()]
        if attribute.role in LABEL_ROLES:
            operands = [
                (condition.template, condition.keyword_text)
                for condition in (generate_equality_condition(generator, attribute, row) for row in rows)
            ]
        else:
            granularity = generator.random.choice(["year", "year", "month", "any month"])
            operands = [
                generate_period_filter(generator, attribute, granularity, row)
                for row in sorted(rows, key=lambda row: generator.get_number(attribute, row))
            ]
        scope = Scope.generate_random(
            generator,
            LOW_CONDITION_COUNTS + (1,) * 4 * is_temporal,
            attribute,
            *generator.schema.get_attributes("date", "year", *MEASURE_ROLES),
        )
        pair = ComparisonPair(
            scope,
            metric,
            attribute,
            (fill_holes(operands[0][0], (scope.rows,)), fill_holes(operands[1][0], (scope.rows,))),
            (operands[0][1], operands[1][1]),
        )
    if pair.rows[0] == pair.rows[1]:
        raise NotApplicableError
    return pair


def generate_difference(generator: QuestionGenerator) -> QuestionAndForm:
    pair = _choose_pair(generator)
    pattern = """(what is the|what's the|what was the|) (difference|difference|gap) in {n} between {a} and {b} {among}
    [what is the] difference between (the {n} (of|for|in) {a} and {b}|{a} and {b} [in] {n}) {among}
    how (many|much) (more|more|fewer|less) {f} (does|did) {a} have than {b} {among}
    how (many|much) more {f} [are there|were there] (in|for) {a} than [in|for] {b} {among}
    [by] how much (higher|lower|larger|greater) (is|was) the {n} (of|for|in) {a} (than|compared to) {b} {among}
    how much (more|less) {f} did {a} (make|get|bring in|record) than {b} {among}
    {n} difference {a} (vs|and|versus) {b} {terse}"""
    if (
        pair.metric.aggregate == "cell"
        and pair.metric.attribute
        and (
            word := generator.choose_adjective(
                pair.metric.attribute, is_high=generator.draw_boolean(0.7), is_superlative=False
            )
        )
    ):
        pattern += f"\nhow much {word} (is|was) {{a}} than {{b}}" * 2
    if generator.draw_boolean(0.1):
        return pair.expand_pattern("[what is the] {n} (of|for|in) {a} minus {b} {among}"), Binary("-", *pair.operands)
    return pair.expand_pattern(pattern), build_call("abs", Binary("-", *pair.operands))


def generate_ratio(generator: QuestionGenerator) -> QuestionAndForm:
    pair = _choose_pair(generator)
    if generator.draw_boolean(0.25):
        pattern = "(by what percent|by what percentage|how many percent) is the {n} (of|for|in) {a} (higher than|above|greater than) [that of] {b} {among}"
        return pair.expand_pattern(pattern), build_growth_rate(*pair.operands[::-1])
    pattern = """[what is the|what's the] ratio of {a} to {b} {f} {among}
    [what is the] ratio of ({a} {f} to {b} {f}|{f} (in|for|of) {a} to [that of] {b}) {among}
    how many times (larger|higher|bigger|greater) is the {n} (of|for|in) {a} than [that of] {b} {among}
    how many times (more|as many) {f} does {a} have (than|as) {b} {among}
    {n} (of|for) {a} divided by {b} {among}"""
    return pair.expand_pattern(pattern), Binary("/", *pair.operands)


def generate_period_change(generator: QuestionGenerator) -> QuestionAndForm:
    pair, period_pattern = (
        _choose_pair(generator, is_temporal=True),
        "(from {a} to {b}|from {a} to {b}|between {a} and {b})",
    )
    before, after = pair.operands
    if generator.draw_boolean(0.6):
        pattern = f"""[what is the|what was the] (percent|percentage|%) (change|change|increase|growth) in {{n}} {{among}} {period_pattern}
        by what (percent|percentage) did [the] {{n}} {{among}} (change|grow|increase|rise) {period_pattern}
        {{n}} (growth rate|% change|percent change) {{among}} {period_pattern}
        [what is the] (percent|percentage) (change|growth) in {{n}} {{among}} in {{b}} (compared to|vs|over) {{a}}"""
        return pair.expand_pattern(pattern), build_growth_rate(before, after)
    if generator.draw_boolean(0.2):
        return pair.expand_pattern(
            f"[by] how much did [the] {{n}} {{among}} (drop|fall|decrease|decline) {period_pattern}"
        ), Binary("-", before, after)
    pattern = f"[by] how much did [the] {{n}} {{among}} (change|grow|increase|rise|go up) {period_pattern}\n[what was the] (change|increase) in {{n}} {{among}} {period_pattern}"
    return pair.expand_pattern(pattern), Binary("-", after, before)


def generate_pair_comparison(generator: QuestionGenerator) -> QuestionAndForm:
    pair, is_high = _choose_pair(generator), generator.draw_boolean(0.7)
    more, higher = ("more", "(higher|greater|larger|bigger)") if is_high else ("(fewer|less)", "(lower|smaller)")
    object_phrase = f"{more} {{f}}" if pair.metric.aggregate == "count" else f"({more}|a {higher}|the {higher}) {{f}}"
    word = pair.metric.attribute and generator.choose_adjective(
        pair.metric.attribute, is_high=is_high, is_superlative=False
    )
    adjective = (
        f"{word}{' on average' * (pair.metric.aggregate == 'avg')}"
        if word and pair.metric.aggregate in ("cell", "avg")
        else ""
    )
    if generator.draw_boolean(0.5):
        pattern = f"""(does|did|do) {{a}} have {object_phrase} than {{b}} {{among}}
        (is|was) the {{n}} (of|for|in) {{a}} {higher} than [that of|in|for] {{b}} {{among}}
        (are|were) there {more} {{f}} (in|for) {{a}} than [in|for] {{b}} {{among}}"""
        pattern += f"\n(is|was|are) {{a}} {adjective} than {{b}} {{among}}" * 2 * bool(adjective)
        return pair.expand_pattern(pattern), Binary(">" if is_high else "<", *pair.operands)
    if pair.attribute.role == "date":
        raise NotApplicableError
    pattern = (
        f"(which|who|which {{g}}) (has|had) {object_phrase} {{among}}, {{a}} or {{b}}\n" * 2
        + f"(between|of) {{a}} and {{b}}, which (has|had) {object_phrase} {{among}}"
    )
    pattern += f"\nwhich (is|was) {adjective} {{among}}, {{a}} or {{b}}" * 2 * bool(adjective)
    text, key, rows = (
        pair.expand_pattern(pattern, g=generator.choose_column_phrase(pair.attribute)),
        pair.attribute.form,
        build_call("either", *pair.rows),
    )
    field = pair.metric.attribute.form if pair.metric.attribute else Name("count")
    if pair.metric.aggregate != "cell":
        field, rows = (
            replace(field, view=pair.metric.aggregate) if pair.metric.attribute else field,
            build_call("group", key, rows),
        )
    return text, build_call("proj", key, build_call("max" if is_high else "min", field, rows))


def generate_threshold_comparison(generator: QuestionGenerator) -> QuestionAndForm:
    metric = _choose_metric(generator)
    scope = Scope.generate_random(generator, DEFAULT_CONDITION_COUNTS, *generator.schema.get_attributes(*MEASURE_ROLES))
    symbol, words = generator.random.choice(
        [(">", "(above|over|more than|greater than)")] * 3 + [("<", "(below|under|less than)"), (">=", "at least")]
    )
    if metric.attribute is None:
        bound = float(generator.random.choice([2, 3, 5, 10, 20, 50]))
        text = scope.expand_pattern(f"(are there|were there|do we have) {words} {bound:.0f} {{rows}}")
    else:
        unitless = replace(metric.attribute, unit="", is_fraction=False)
        bound, surface_text = generator.generate_threshold(
            unitless, generator.get_number(unitless) * (5 if metric.aggregate == "sum" else 1), round_up=False
        )
        metric = (
            metric._replace(surface_text=f"total {metric.surface_text}")
            if metric.aggregate == "sum" and " " not in metric.surface_text
            else metric
        )
        text = scope.expand_pattern(
            f"(is|was) the {{f}} {{among}} {words} {surface_text}"
            + f"\ndid [the] {{f}} {{among}} (exceed|top) {surface_text}" * (symbol == ">"),
            f=metric.surface_text,
        )
    return text, Binary(symbol, metric.build_form(scope.rows), build_literal(float(bound)))


def generate_two_column_arithmetic(generator: QuestionGenerator) -> QuestionAndForm:
    """Generate arithmetic over two columns of the same rows."""
    (a, b), random_value = generator.choose_same_unit_pair(), generator.random.random()
    if generator.schema.get_attributes("name", "id") and generator.draw_boolean(0.6):
        (rows, name), scope, is_single_row = generate_row_reference(generator), Scope(generator, []), True
        slots = {"among": f"{generator.expand_pattern('(for|for|in|of)')} {name}"}
    else:
        scope, is_single_row, slots = Scope.generate_random(generator, DEFAULT_CONDITION_COUNTS, a, b), False, {}
        rows = scope.rows
    slots |= {"a": generator.choose_column_phrase(a), "b": generator.choose_column_phrase(b)}
    totals = [build_call("sum", build_call("proj", attribute.form, rows)) for attribute in (a, b)]
    if a.name.isdigit() and random_value < 0.6 and a.name < b.name:
        if random_value < 0.3:
            return scope.expand_pattern(
                "[what is the] (percent|percentage) (change|growth) {among} from {a} to {b}", **slots
            ), build_growth_rate(*totals)
        text = scope.expand_pattern("[what is the] (change|increase) {among} from {a} to {b}", **slots)
        return text, build_call("sum", build_call("proj", Binary("-", b.form, a.form), rows))
    if not is_single_row and generator.draw_boolean(0.25):
        text = scope.expand_pattern(
            "how much (higher|more|greater) is the average {a} than the average {b} {among}\n[what is the] average (difference|gap) between {a} and {b} {among}",
            **slots,
        )
        return text, build_call("avg", build_call("proj", Binary("-", a.form, b.form), rows))
    if random_value < 0.25:
        return scope.expand_pattern(
            "[what is the] [overall] ratio of [total] {a} to {b} {among}\n[total] {a} divided by [total] {b} {among}",
            **slots,
        ), Binary("/", *totals)
    if random_value < 0.5:
        pattern = "{a} as a (percentage|percent|share|%) of {b} {among}\nwhat (percentage|percent|share) of [the] {b} (is|are|was) {a} {among}"
        return scope.expand_pattern(pattern, **slots), build_percentage(*totals)
    if random_value < 0.7 or not is_single_row:
        text = scope.expand_pattern(
            "[what is the] (sum of|total of|total|combined) {a} and {b} {among}\n[total] {a} plus {b} [in total] {among}\nwhat (did|do) {a} and {b} (come to|add up to|bring in) together {among}",
            **slots,
        )
        return text, build_call("sum", build_call("proj", Binary("+", a.form, b.form), rows))
    pattern = "[what is the] (difference|gap) between [the] {a} and {b} {among}\nhow (many|much) more {a} than {b} [are there] {among}"
    return scope.expand_pattern(pattern, **slots), build_call(
        "abs", build_call("proj", Binary("-", a.form, b.form), rows)
    )
