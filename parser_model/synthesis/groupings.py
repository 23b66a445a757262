"""Generate questions about groups of rows."""

from dataclasses import replace
from typing import NamedTuple

from funql.syntax import Form, Name, build_call
from parser_model.steps.context import build_literal
from parser_model.steps.groups import build_aggregate_field
from parser_model.synthesis.domains import DATE_ROLES, LABEL_ROLES
from parser_model.synthesis.phrases import (
    AGGREGATE_PATTERNS,
    QuestionAndForm,
    choose_measure,
    choose_ordinal,
    choose_superlative,
    choose_top_k,
)
from parser_model.synthesis.question_generator import NotApplicableError, QuestionGenerator
from parser_model.synthesis.scopes import LOW_CONDITION_COUNTS, Scope
from parser_model.synthesis.table_schemas import Attribute
from parser_model.synthesis.text_patterns import pluralize_noun

_DATE_KEY_PATTERNS = {
    "year": "year",
    "month_name": "month",
    "quarter": "quarter",
    "weekday": "(weekday|day of the week|day of week)",
    "hour": "hour [of the day]",
    "": "(day|date)",
}


class Grouping(NamedTuple):
    scope: Scope
    attribute: Attribute
    key: Form
    key_text: str
    aggregate: str
    """An aggregate name, or "count"."""
    metric: Form
    surface_text: str
    """The text of `metric`, in a form that can follow "the highest"."""
    measured_attributes: tuple[Attribute, ...] = ()

    @property
    def groups(self) -> Form:
        return build_call("group", self.key, self.scope.rows)

    def expand_pattern(self, pattern: str, **slots: str) -> str:
        return self.scope.expand_pattern(
            pattern, g=self.key_text, gs=pluralize_noun(self.key_text), f=self.surface_text, **slots
        )


def _choose_group_key(generator: QuestionGenerator) -> tuple[Attribute, Form, str]:
    attribute = generator.choose_attribute(*LABEL_ROLES, "year", "code", "date", allow_missing=True)
    if attribute.role not in DATE_ROLES:
        return attribute, attribute.form, generator.choose_column_phrase(attribute)
    has_time = bool(attribute.column and ":" in attribute.column.sample[0])
    view = generator.random.choice(
        ["year"] * 3 + ["month_name"] * 4 + ["quarter", "weekday", "hour" if has_time else ""]
    )
    return attribute, attribute.build_view(view), generator.expand_pattern(_DATE_KEY_PATTERNS[view])


def _choose_grouping(generator: QuestionGenerator, *extra_aggregates: str) -> Grouping:
    attribute, key, key_text = _choose_group_key(generator)
    aggregate = generator.random.choice(
        ["count"] * 6 + ["sum"] * 7 + ["avg"] * 6 + ["median", "distinct", *extra_aggregates]
    )
    if aggregate == "count":
        scope = Scope.generate_random(generator, (*LOW_CONDITION_COUNTS, 1, 1, 2), attribute)
        return Grouping(scope, attribute, key, key_text, aggregate, Name("count"), pluralize_noun(scope.noun))
    if aggregate == "distinct":
        other = generator.choose_attribute(*LABEL_ROLES, excluded=(attribute,))
        form, attributes, surface_text = (
            other.form,
            (other,),
            f"{generator.expand_pattern('(distinct|different|unique)')} {pluralize_noun(generator.choose_column_phrase(other))}",
        )
    else:
        form, surface_text, attributes, is_additive = choose_measure(  # type: ignore[assignment]
            generator, arithmetic_probability=0.08 * (aggregate in ("sum", "avg"))
        )
        aggregate = "avg" if aggregate == "sum" and not is_additive else aggregate
        if aggregate != "sum" or generator.draw_boolean(0.55):
            surface_text = f"{generator.expand_pattern((AGGREGATE_PATTERNS | {'max': '(max|maximum|highest)', 'min': '(min|minimum|lowest)'})[aggregate])} {surface_text}"
    metric = build_aggregate_field(aggregate, form)
    return Grouping(
        Scope.generate_random(generator, LOW_CONDITION_COUNTS, attribute, *attributes),
        attribute,
        key,
        key_text,
        aggregate,
        metric,
        surface_text,
        attributes,
    )


def generate_extreme_group(generator: QuestionGenerator) -> QuestionAndForm:
    grouping, is_high, (rank, ordinal_text) = (
        _choose_grouping(generator),
        generator.draw_boolean(0.72),
        choose_ordinal(generator, 0.14),
    )
    word = choose_superlative(
        generator,
        is_high=is_high,
        allow_quantifiers=grouping.aggregate in ("sum", "distinct") and "total" not in grouping.surface_text,
    )
    if grouping.aggregate == "count":
        word = generator.expand_pattern(
            "(most|most|most|(highest|largest|greatest) number of)"
            if is_high
            else "(fewest|least|(lowest|smallest) number of)"
        )
        pattern = """(which|what) {g} (has|had|has|had|got|saw|accounts for|handled) the {n} {s} {rows}
        (which|what) {g} (has|had) the {n} {s} {nouns} {among}
        {g} with [the] {n} {s} {rows}
        [what is the|what's the] {n} {e} (common|frequent|common|popular) {g} {among}
        which {g} (appears|occurs|shows up|is used|comes up) [the] {n} {e} [often|frequently] {among}"""
        pattern += "\n[what is the|which is the] {n} busiest {g} {among}" * (
            is_high and grouping.attribute.role in ("date", "place")
        )
    else:
        pattern = """(which|what) {g} (has|had|has|had|generated|got|recorded|brought in|brings in|gets|accounts for|shows) the {n} {s} {f} {among}
        (which|what) {g} (has|had) the {n} {s} {f} {among}
        [what is the|find the] {g} with [the] {n} {s} {f} {among}
        (which|what) {g} (has|had|gets) the {n} {s} {f} (overall|in all|across all {nouns}) {among}
        (in|for) which {g} (is|was) [the] {f} [the] {n} {s} {among}"""
        pattern += "\n(top|best|leading) {g} by {f} {among}" * (is_high and not rank)
        verbs = [verb for verb in grouping.measured_attributes[0].concept.verbs if not verb.endswith("ing")] * (
            len(grouping.measured_attributes) == 1
        )
        adjective = generator.choose_adjective(
            grouping.measured_attributes[0], is_high=is_high, is_superlative=True
        ) * (len(grouping.measured_attributes) == 1)
        if grouping.aggregate == "avg":
            pattern += "\nwhich {g} (has|had) the {n} {s} ({f} per {noun}|{bare} on average) {among}"
        if grouping.aggregate == "avg" and adjective:
            pattern += f"\nwhich {{g}} (is|was) [the] {{n}} {adjective} on average {{among}}\n[on average,] which {{g}} has the {{n}} {adjective} {{rows}} on average"
        elif grouping.aggregate == "sum" and adjective and generator.draw_boolean(0.5):
            pattern += f"\nwhich {{g}} (is|was) the {{n}} {adjective} {{among}} (overall|in total)" * 2
        elif grouping.aggregate == "sum" and verbs:
            pattern += (
                f"\nwhich {{g}} {generator.random.choice(verbs)} the {{n}} {{e}} {{f}} [in total|overall] {{among}}" * 2
            )
    if allows_who := grouping.attribute.role == "person" and generator.schema.get_attributes("person", "name") == [
        grouping.attribute
    ]:
        pattern += "\nwho (has|had) the {n} {s} {f} {among}" * allows_who
    text = grouping.expand_pattern(
        pattern, n=ordinal_text, s=word, bare=grouping.surface_text.partition(" ")[2], e="most" if is_high else "least"
    )
    return text, build_call(
        "proj", grouping.key, build_call("max" if is_high else "min", grouping.metric, *rank, grouping.groups)
    )


def generate_top_groups(generator: QuestionGenerator) -> QuestionAndForm:
    grouping, is_high, (k, surface_text) = (
        _choose_grouping(generator),
        generator.draw_boolean(0.8),
        choose_top_k(generator),
    )
    pattern = """[what are the|list the|show the|give me the|show me the] {end} {k} {gs} by {by} {among}
    [what are the|list the] {end} {k} {gs} by {by} {among}
    which {k} {gs} (have|had) the {s} {f} {among}
    [the] {k} {gs} with the {s} {f} {among}"""
    word, metric_text = choose_superlative(generator, is_high=is_high), grouping.surface_text
    if grouping.aggregate == "count":
        word, metric_text = (
            "most" if is_high else "fewest",
            grouping.scope.expand_pattern("(number of {nouns}|{noun} count|{nouns}|count)"),
        )
        pattern += "\n[what are the|top] {k} most (common|frequent) {gs} {among}" * is_high
    text = grouping.expand_pattern(pattern, k=surface_text, s=word, by=metric_text, end="top" if is_high else "bottom")
    return text, build_call(
        "proj", grouping.key, build_call("top" if is_high else "bottom", grouping.metric, k, grouping.groups)
    )


def generate_group_breakdown(generator: QuestionGenerator) -> QuestionAndForm:
    grouping = _choose_grouping(generator, "max", "min")
    grouping_pattern = "(by|by|by|per|per|for each|in each|broken down by|grouped by|split by|for every)"
    if grouping.aggregate == "count":
        pattern = f"""(number of|count of|count|how many) {{rows}} {grouping_pattern} {{g}}
        how many {{rows}} (are there|were there|do we have) (per|in each|for each|by) {{g}}
        how many {{rows}} (does|did) each {{g}} have
        [break down|breakdown of|show|distribution of] {{rows}} by {{g}}
        {{noun}} counts {grouping_pattern} {{g}} {{among}}"""
    else:
        pattern = f"""[what is the|show|show me the|give me|what's the] {{f}} {grouping_pattern} {{g}} {{among}}
        {{f}} {grouping_pattern} {{g}} {{among}}
        [what is the] {{f}} {{among}} {grouping_pattern} {{g}}
        (break down|breakdown of|split|compare) [the] {{f}} by {{g}} {{among}}
        (for each|per|by) {{g}}, [what is the|show the] {{f}} {{among}}"""
    return grouping.expand_pattern(pattern), build_call("by", grouping.metric, grouping.groups)


def generate_group_filter(generator: QuestionGenerator) -> QuestionAndForm:
    grouping = _choose_grouping(generator)
    operator, words = generator.random.choice(
        [
            ("gt", "(more than|over)"),
            ("gt", "(more than|above)"),
            ("ge", "at least"),
            ("lt", "(fewer than|less than|under)"),
        ]
    )
    if grouping.aggregate == "count":
        bound = float(generator.random.choice([1, 2, 3, 4, 5, 8, 10]))
        phrase = f"{generator.expand_pattern(words)} {bound:.0f} {{rows}}"
    elif len(grouping.measured_attributes) == 1 and grouping.aggregate != "distinct" and not grouping.scope.conditions:
        unitless = replace(grouping.measured_attributes[0], unit="", is_fraction=False)
        bound, surface_text = generator.generate_threshold(
            unitless, generator.get_number(unitless) * (4 if grouping.aggregate == "sum" else 1), round_up=False
        )
        phrase = f"[a|an] {'total ' * (grouping.aggregate == 'sum' and ' ' not in grouping.surface_text)}{{f}} [of] {generator.expand_pattern(words)} {surface_text}"
    else:
        raise NotApplicableError
    filtered_groups = build_call(operator, grouping.metric, build_literal(float(bound)), grouping.groups)
    if generator.draw_boolean(0.5):
        return grouping.expand_pattern(f"how many {{gs}} (have|had) {phrase}"), build_call("card", filtered_groups)
    return grouping.expand_pattern(f"(which|what) {{gs}} (have|had) {phrase}\n[list] {{gs}} with {phrase}"), build_call(
        "proj", grouping.key, filtered_groups
    )


def generate_average_group_size(generator: QuestionGenerator) -> QuestionAndForm:
    attribute, key, key_text = _choose_group_key(generator)
    scope = Scope.generate_random(generator, LOW_CONDITION_COUNTS, attribute)
    pattern = "[what is the] average number of {rows} per {g}\non average, how many {rows} does (a|each) {g} have"
    return scope.expand_pattern(pattern, g=key_text), build_call(
        "avg", build_call("proj", Name("count"), build_call("group", key, scope.rows))
    )
