"""Generate row conditions, each a form template with several surface texts."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

from funql.columns import get_view
from funql.columns.decimals import format_number
from funql.columns.text import split_words
from funql.syntax import Binary, Form, Number, build_call, build_union
from parser_model.linking.places import find_aliases
from parser_model.steps.column_expressions import get_profile
from parser_model.steps.context import build_literal
from parser_model.steps.step import A
from parser_model.synthesis.date_conditions import generate_date_condition
from parser_model.synthesis.domains import DATE_ROLES, LABEL_ROLES, MEASURE_ROLES
from parser_model.synthesis.question_generator import Condition, NotApplicableError, QuestionGenerator
from parser_model.synthesis.table_schemas import Attribute

_BOUND_PATTERNS = {
    "gt": "(over|above|more than|greater than|higher than|>|exceeding|over|above|more than|in excess of) {n}",
    "lt": "(under|below|less than|lower than|<|under|below|less than|fewer than|smaller than) {n}",
    "ge": "(at least|at least|at least|>=|no less than|not less than|a minimum of) {n}\n{n} (or more|or higher|or above|and up|or over)",
    "le": "(at most|at most|no more than|not more than|<=|up to|not over) {n}\n{n} (or less|or fewer|or lower|or below|or under)",
    "eq": "[exactly] {n}",
}
_ZERO = Number("0")


def generate_equality_condition(
    generator: QuestionGenerator, attribute: Attribute, row: int | None = None
) -> Condition:
    value, surface_text = generator.choose_value(attribute, row)
    name, template = generator.choose_column_phrase(attribute), build_call("eq", attribute.form, value, A)
    prefix = generator.random.choice([*attribute.concept.verbs, "for"])
    if (
        attribute.role in ("code", "id")
        or len(surface_text) < 3
        or attribute.column is None
        or generator.draw_boolean(0.2)
    ):
        postmodifier = generator.expand_pattern(
            "(with|for|in) {c} {v}\n(where|whose) [the] {c} (is|=|equals|was) {v}\n(in|for|from) the {v} {c}",
            c=name,
            v=surface_text,
        )
        predicate = generator.expand_pattern(
            "(have|had) [a|the] {c} [of] {v}\n(are|were) in {c} {v}\nhave {v} as [their] {c}", c=name, v=surface_text
        )
        return Condition(template, (attribute,), postmodifier, predicate, f"{name} {surface_text}", is_adverbial=True)
    premodifier = surface_text
    if attribute.concept.values[:1] == ("@countries",):
        premodifier = next(
            (
                other.title()
                for other in find_aliases(surface_text.lower())
                if other.endswith(("an", "ish", "ese", "ch"))
            ),
            surface_text,
        )
    predicate = generator.expand_pattern(
        "(are|were) {p} {v}", p=prefix if prefix != "for" or generator.draw_boolean(0.4) else "", v=surface_text
    )
    return Condition(
        template,
        (attribute,),
        f"{prefix} {surface_text}",
        predicate,
        surface_text,
        premodifier * (attribute.role != "person"),
        True,
    )


def _generate_label_condition(generator: QuestionGenerator, excluded: tuple[Attribute, ...]) -> Condition:
    return generate_equality_condition(
        generator, generator.choose_attribute(*LABEL_ROLES, "code", excluded=excluded, allow_missing=True)
    )


def _generate_membership_condition(generator: QuestionGenerator, excluded: tuple[Attribute, ...]) -> Condition:
    """Generate a condition that a label is, or is not, in a set of values."""
    attribute, negated = generator.choose_attribute(*LABEL_ROLES, excluded=excluded), generator.draw_boolean(0.5)
    rows = [
        generator.choose_random_row() for _ in range(generator.random.choice([1, 1, 1, 2] if negated else [2, 2, 2, 3]))
    ]
    values = dict(generator.choose_value(attribute, row) for row in rows)
    if len(values) < len(rows):
        raise NotApplicableError
    *leading_values, last = values.values()
    slots = {
        "c": generator.choose_column_phrase(attribute),
        "p": generator.random.choice([*attribute.concept.verbs, "for"]),
    }
    slots["v"] = (
        f"{', '.join(leading_values)} {generator.expand_pattern('(or|or|and)')} {last}" if leading_values else last
    )
    if negated:
        template = reduce(lambda rows, value: build_call("ne", attribute.form, value, rows), values, A)
        postmodifier = generator.expand_pattern(
            "(excluding|except|other than|outside|outside of|apart from|not counting|not) {v}\n[that are] not {p} {v}\n(where|whose) {c} (is not|isn't|!=) {v}\nwith [a] {c} other than {v}",
            **slots,
        )
        predicate = generator.expand_pattern(
            "(are not|were not|aren't|weren't) [{p}] {v}\n(have|had) a {c} other than {v}", **slots
        )
        return Condition(
            template,
            (attribute,),
            postmodifier,
            predicate,
            f"not {slots['v']}",
            f"non-{last}" * (not leading_values),
            True,
        )
    template = build_union([build_call("eq", attribute.form, value, A) for value in values])
    postmodifier = generator.expand_pattern(
        "{p} [either] {v}\n{p} {v} [combined|together]\n(where|whose) {c} is {v}", **slots
    )
    return Condition(
        template,
        (attribute,),
        postmodifier,
        generator.expand_pattern("(are|were) [{p}] [either] {v}", **slots),
        slots["v"],
        slots["v"],
        True,
    )


def build_comparison_condition(
    generator: QuestionGenerator, attribute: Attribute, template: Form, bound: str, premodifier: str = ""
) -> Condition:
    slots = {"c": generator.choose_column_phrase(attribute), "b": bound}
    is_countable = attribute.unit in ("", "$") and attribute.name.endswith("s") and generator.draw_boolean(0.7)
    object_phrase = "{b} {c}" if is_countable and bound[-1].isdigit() else "[a|an] {c} [of] {b}"
    postmodifier = generator.expand_pattern(
        f"(with|with|having|that have|that had) {object_phrase}\n(where|when|whose) [the] {{c}} (is|was) {{b}}\nwith {{c}} {{b}}",
        **slots,
    )
    predicate = generator.expand_pattern(f"(have|had|have|had|got|recorded|show) {object_phrase}", **slots)
    has_unique_unit = [
        candidate for candidate in generator.schema.get_attributes(*MEASURE_ROLES) if candidate.unit == attribute.unit
    ] == [attribute]
    if attribute.concept.verbs and generator.draw_boolean(0.3) and (has_unique_unit or not attribute.unit):
        verb = generator.random.choice(attribute.concept.verbs)
        phrase = f"{verb} {bound} {slots['c'] * (not attribute.unit)}"
        postmodifier, predicate = (phrase, f"are {phrase}") if verb.endswith("ing") else (f"that {phrase}", phrase)
    elif (
        has_unique_unit
        and attribute.unit
        and not bound.replace(",", "").split()[-1].isdigit()
        and generator.draw_boolean(0.3)
    ):
        postmodifier, predicate = bound, generator.expand_pattern("(are|were) {b}", b=bound)
    return Condition(
        template,
        (attribute,),
        postmodifier,
        predicate,
        f"{slots['c']} {bound}",
        premodifier,
        postmodifier.startswith("whe"),
    )


def _generate_bound_condition(generator: QuestionGenerator, excluded: tuple[Attribute, ...]) -> Condition:
    attribute = generator.choose_attribute(*MEASURE_ROLES, excluded=excluded, allow_missing=True)
    operator, value = (
        generator.random.choice(["gt"] * 5 + ["lt"] * 3 + ["ge", "ge", "le", "eq"]),
        generator.get_number(attribute),
    )
    if operator == "eq":
        if not value.is_integer() or value > 50:
            raise NotApplicableError
        surface_text = format_number(value)
    else:
        if attribute.column and generator.should_inject_mismatch("rows"):
            operator, value = "gt", 2 * float(get_view(attribute.column).levels[-1])
        value, surface_text = generator.generate_threshold(attribute, value, round_up=operator[0] == "l")
    template = build_call(operator, attribute.form, build_literal(float(value)), A)
    adjective = generator.choose_adjective(attribute, is_high=operator == "gt", is_superlative=False)
    if operator in ("gt", "lt") and adjective and generator.draw_boolean(0.4):
        phrase = f"{adjective} than {surface_text}"
        return Condition(template, (attribute,), phrase, generator.expand_pattern("(are|were) {p}", p=phrase), phrase)
    return build_comparison_condition(
        generator, attribute, template, generator.expand_pattern(_BOUND_PATTERNS[operator], n=surface_text)
    )


def _generate_range_condition(generator: QuestionGenerator, excluded: tuple[Attribute, ...]) -> Condition:
    attribute = generator.choose_attribute(*MEASURE_ROLES, excluded=excluded)
    unitless = replace(attribute, unit="", is_fraction=False)
    (low, low_text), (high, high_text) = (
        generator.generate_threshold(unitless, generator.get_number(attribute), round_up=round_up)
        for round_up in (False, True)
    )
    template = build_call(
        "le", attribute.form, build_literal(float(high)), build_call("ge", attribute.form, build_literal(float(low)), A)
    )
    unit = attribute.unit * (attribute.unit.isalpha() and generator.draw_boolean(0.5))
    bound = generator.expand_pattern(
        "between {a} and {b} {u} [inclusive]\nbetween {a} and {b} {u}\nfrom {a} to {b} {u}",
        a=low_text,
        b=high_text,
        u=unit,
    )
    return build_comparison_condition(generator, attribute, template, bound)


def _generate_sign_or_mean_condition(generator: QuestionGenerator, excluded: tuple[Attribute, ...]) -> Condition:
    attribute = generator.choose_attribute(*MEASURE_ROLES, excluded=excluded)
    value, name = generator.get_number(attribute), generator.choose_column_phrase(attribute)
    assert attribute.column
    if value > 0 and (generator.draw_boolean(0.3) or get_view(attribute.column).levels[1] > 0):
        operator, word = generator.random.choice(
            [("gt", "(above|over|higher than)"), ("lt", "(below|under|less than)")]
        )
        template = build_call(operator, attribute.form, build_call("avg", build_call("proj", attribute.form, A)), A)
        phrase = generator.expand_pattern(f"[a] {{c}} {word} [the] (average|mean)\n{word} average {{c}}", c=name)
    else:
        template = build_call("eq" if value == 0 else "gt" if value > 0 else "lt", attribute.form, _ZERO, A)
        phrase = generator.expand_pattern(
            "(no|no|zero) {c}" if value == 0 else "(any|some|a positive) {c}" if value > 0 else "[a] negative {c}",
            c=name,
        )
    return Condition(
        template, (attribute,), f"with {phrase}", generator.expand_pattern("(have|had) {p}", p=phrase), phrase
    )


def _generate_flag_condition(generator: QuestionGenerator, excluded: tuple[Attribute, ...]) -> Condition:
    attribute = generator.choose_attribute("flag", excluded=excluded, allow_missing=True)
    column, concept = attribute.column, attribute.concept
    cell = column[generator.row].lower() if column else "1"
    is_set = not column or cell == (get_profile(column).boolean_values or "1")[0]
    if not is_set and column and generator.draw_boolean(0.35):
        is_set, cell = True, (get_profile(column).boolean_values or "1")[0]
    template = build_call("eq", attribute.form, build_literal(float(cell) if cell.isdigit() else cell), A)
    word = generator.random.choice([*concept.synonyms, *concept.synonyms[:1]])
    if not is_set:
        word = generator.random.choice(
            [*concept.verbs, word.replace("with ", "without ") if "with " in word else f"not {word}"]
        )
    if column and generator.draw_boolean(0.22):
        name = attribute.name.removeprefix("is ").removeprefix("has ").removeprefix("was ")
        pattern = (
            "{c} (on|enabled|set|= yes|true)\n[a] {c}" if is_set else "{c} (off|disabled|not set|= no|false)\nno {c}"
        )
        word = "with " + generator.expand_pattern(pattern, c=name)
        return Condition(template, (attribute,), word, generator.expand_pattern("(have|had) {w}", w=word[5:]), word[5:])
    if word.startswith("with"):
        verb = "(have|include|come with)" if is_set else "(do not have|don't have|lack|have no)"
        return Condition(
            template, (attribute,), word, generator.expand_pattern(f"{verb} {{w}}", w=word.partition(" ")[2]), word
        )
    postmodifier = generator.expand_pattern("(that are|that were|which are|marked|flagged as|who are) {w}", w=word)
    predicate = generator.expand_pattern("(are|were|are|were|have been|got) {w}", w=word)
    return Condition(template, (attribute,), postmodifier, predicate, word, word * (" " not in word or is_set))


def _generate_blank_condition(generator: QuestionGenerator, excluded: tuple[Attribute, ...]) -> Condition:
    attribute = generator.choose_attribute(*LABEL_ROLES, *MEASURE_ROLES, *DATE_ROLES, "text", excluded=excluded)
    assert attribute.column
    if not get_profile(attribute.column).has_blanks and generator.draw_boolean(0.9):
        raise NotApplicableError
    name = generator.choose_column_phrase(attribute)
    if generator.draw_boolean(0.75):
        generator.row = int(attribute.column.is_blank[attribute.column.codes].argmax())
        postmodifier = generator.expand_pattern(
            "with (no|a missing|a blank|an empty|missing) {c}\n(without|missing|lacking) [a] {c}\nwhere {c} is (blank|missing|empty|null|not recorded)",
            c=name,
        )
        predicate = generator.expand_pattern(
            "have no {c} [recorded|listed|value|on file]\nare missing [a|the|their] {c}\n(don't|do not) have a {c}\nhave (a blank|a missing|an empty|an unknown) {c}\nlack a {c}",
            c=name,
        )
        if attribute.role == "later" and attribute.concept.verbs and generator.draw_boolean(0.5):
            predicate = generator.expand_pattern(
                "(have not been|haven't been|were never|are not yet) {v}", v=attribute.concept.verbs[0]
            )
        return Condition(
            build_call("blank", attribute.form, A),
            (attribute,),
            postmodifier,
            predicate,
            generator.expand_pattern("(missing|blank|no) {c}", c=name),
        )
    phrase = generator.expand_pattern(
        "a {c} (recorded|filled in|listed|on file)\na (known|recorded|non-empty) {c}"
        + "\na {c}" * (attribute.role not in MEASURE_ROLES),
        c=name,
    )
    return Condition(
        build_call("filled", attribute.form, A), (attribute,), f"with {phrase}", f"have {phrase}", f"with {phrase}"
    )


def _generate_contains_condition(generator: QuestionGenerator, excluded: tuple[Attribute, ...]) -> Condition:
    attribute = generator.choose_attribute("text", "name", "category", excluded=excluded)
    assert attribute.column
    word = generator.random.choice(
        [word for word in split_words(attribute.column[generator.row]) if len(word) > 3] or [""]
    )
    if len(attribute.column.find_phrase([word])) < 2:
        raise NotApplicableError
    slots = {
        "c": generator.choose_column_phrase(attribute),
        "w": generator.expand_pattern("{w}\n'{w}'\n\"{w}\"\nthe word {w}", w=word),
    }
    postmodifier = generator.expand_pattern(
        "with {w} in (the|their) {c}\n(whose|where the) {c} (contains|mentions|includes|has) {w}\n(mentioning|containing) {w}",
        **slots,
    )
    predicate = generator.expand_pattern(
        "have {w} in (the|their) {c}\n(mention|contain|include) {w} [in the {c}]\nhave a {c} (containing|mentioning) {w}",
        **slots,
    )
    return Condition(
        build_call("has", attribute.form, build_literal(word), A),
        (attribute,),
        postmodifier,
        predicate,
        f"{slots['c']} contains {word}",
    )


def _generate_two_column_condition(generator: QuestionGenerator, _excluded: tuple[Attribute, ...]) -> Condition:
    operator = generator.random.choice(["gt"] * 5 + ["lt"] * 3 + ["eq", "ge"])
    if generator.draw_boolean(0.4):
        concept, a, b = generator.choose_named_pair("-")
        difference = Binary("-", a.form, b.form)
        if (
            phrases := concept.high_adjectives if operator == "gt" else concept.low_adjectives
        ) and generator.draw_boolean(0.6):
            word = generator.random.choice(phrases)
            template = build_call("gt" if operator == "gt" else "lt", difference, _ZERO, A)
            return Condition(
                template,
                (a, b),
                f"that were {word}",
                generator.expand_pattern("(were|are|came in) {w}", w=word),
                word,
                word * (" " not in word),
            )
        if a.role in DATE_ROLES:
            days, operator = (
                generator.random.choice([2, 3, 5, 7, 10, 14, 20]),
                generator.random.choice(["gt", "gt", "lt", "ge"]),
            )
            slots = {
                "a": generator.choose_column_phrase(a),
                "b": generator.choose_column_phrase(b),
                "v": a.concept.verbs[0],
                "n": generator.expand_pattern(_BOUND_PATTERNS[operator], n=f"{days} days"),
            }
            if generator.draw_boolean(0.5):
                operator, days, slots["n"] = ("gt", 0, "") if operator != "lt" else ("lt", 0, "")
            slots["w"] = "before" if operator == "lt" and not days else "after"
            phrase = generator.expand_pattern("{v} {n} {w} (the|their) {b}", **slots)
            predicate = generator.expand_pattern(
                "took {n} from {b} to {a}\nwere {v} {n} {w} the {b}"
                if days
                else "have a {a} {w} the {b}\nwere {v} {w} the {b}",
                **slots,
            )
            return Condition(
                build_call(operator, difference, build_literal(float(days)), A), (a, b), phrase, predicate, phrase
            )
    else:
        a, b = generator.choose_same_unit_pair()
    slots = {"a": generator.choose_column_phrase(a), "b": generator.choose_column_phrase(b)}
    comparator_pattern = {
        "gt": "(above|greater than|higher than|over|>|more than)",
        "lt": "(below|less than|lower than|under|<)",
        "eq": "(equal to|the same as)",
        "ge": "(at least|>=)",
    }[operator]
    comparative_pattern = {
        "gt": "(more|more|higher|a higher) {a} than {b}",
        "lt": "(fewer|less|lower) {a} than {b}",
        "eq": "(the same|equal) {a} and {b}",
        "ge": "at least as many {a} as {b}",
    }[operator]
    object_phrase = generator.expand_pattern(
        f"{comparative_pattern}\n[a] {{a}} {comparator_pattern} [the|their] {{b}}", **slots
    )
    clause = generator.expand_pattern(
        f"[the] {{a}} (is|was) {comparator_pattern} [the] {{b}}"
        + "\n{a} (exceeds|exceeded|beat) {b}" * (operator == "gt"),
        **slots,
    )
    template = build_call(operator, Binary("-", a.form, b.form), _ZERO, A)
    return Condition(
        template,
        (a, b),
        generator.expand_pattern("with {h}\n(where|in which) {c}", h=object_phrase, c=clause),
        generator.expand_pattern("(have|had) {h}", h=object_phrase),
        clause,
    )


def _generate_disjunction(generator: QuestionGenerator, excluded: tuple[Attribute, ...]) -> Condition:
    a = generator.random.choice(
        [_generate_label_condition, _generate_flag_condition, _generate_flag_condition, _generate_bound_condition]
    )(generator, excluded)
    b = generator.random.choice(
        [_generate_label_condition, _generate_flag_condition, _generate_flag_condition, _generate_bound_condition]
    )(generator, excluded + a.attributes)
    surface_texts = [
        f"{left} or {right}"
        for left, right in (
            (a.postmodifier, b.postmodifier),
            (a.predicate, b.predicate),
            (a.keyword_text, b.keyword_text),
        )
    ]
    return Condition(build_call("either", a.template, b.template), a.attributes + b.attributes, *surface_texts)  # type: ignore[arg-type]


def _generate_either_column_condition(generator: QuestionGenerator, excluded: tuple[Attribute, ...]) -> Condition:
    """Generate a condition that a value is in either of two columns that share a value pool."""
    a = generator.choose_attribute(*LABEL_ROLES, excluded=excluded)
    if not (
        same_pool_attributes := [
            candidate
            for candidate in generator.schema.attributes
            if candidate is not a and candidate.surface_forms is a.surface_forms
        ]
    ):
        raise NotApplicableError
    value, surface_text = generator.choose_value(a)
    phrase = generator.expand_pattern(
        "involving {v}\ninvolving {v} [as either {a} or {b}]\nwith {v} as [either] {a} or {b}",
        v=surface_text,
        a=generator.choose_column_phrase(a),
        b=generator.choose_column_phrase(same_pool_attributes[0]),
    )
    template = build_call(
        "either", *(build_call("eq", candidate.form, value, A) for candidate in (a, same_pool_attributes[0]))
    )
    return Condition(
        template,
        (a, same_pool_attributes[0]),
        phrase,
        generator.expand_pattern("(involve|involved|featured) {v}", v=surface_text),
        phrase,
    )


_CONDITION_KIND_WEIGHTS: dict[Callable[[QuestionGenerator, tuple[Attribute, ...]], Condition], float] = {
    _generate_label_condition: 34,
    _generate_bound_condition: 17,
    generate_date_condition: 18,
    _generate_flag_condition: 28,
    _generate_membership_condition: 7,
    _generate_range_condition: 3,
    _generate_blank_condition: 7,
    _generate_contains_condition: 3,
    _generate_sign_or_mean_condition: 2,
    _generate_two_column_condition: 9,
    _generate_disjunction: 2,
    _generate_either_column_condition: 12,
}


def generate_conditions(
    generator: QuestionGenerator, count: int, excluded: tuple[Attribute, ...] = ()
) -> list[Condition]:
    """Generate `count` conditions, excluding each one's columns from the subsequent conditions."""
    conditions: list[Condition] = []
    if generator.pending_mismatch == "value" and count:
        conditions.append(_generate_label_condition(generator, excluded))
        excluded += conditions[0].attributes
    for kind in generator.random.choices(
        list(_CONDITION_KIND_WEIGHTS), list(_CONDITION_KIND_WEIGHTS.values()), k=8 * count
    ):
        if len(conditions) < count:
            try:
                conditions.append(kind(generator, excluded))
            except NotApplicableError:
                continue
            excluded += conditions[-1].attributes
    if len(conditions) < count:
        raise NotApplicableError
    return conditions
