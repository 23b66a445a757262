"""Generate questions over one row set: lookups, counts, aggregates and rankings."""

from funql.syntax import Binary, Name, build_call, fill_holes
from parser_model.steps.context import build_literal
from parser_model.synthesis.conditions import generate_equality_condition
from parser_model.synthesis.date_conditions import generate_period_filter
from parser_model.synthesis.domains import DATE_ROLES, LABEL_ROLES, MEASURE_ROLES
from parser_model.synthesis.phrases import (
    AGGREGATE_PATTERNS,
    ALL,
    Measure,
    QuestionAndForm,
    choose_measure,
    choose_ordinal,
    choose_output_unit,
    choose_question_word,
    choose_superlative,
    choose_top_k,
    generate_row_reference,
    get_key_attribute,
)
from parser_model.synthesis.question_generator import Condition, NotApplicableError, QuestionGenerator
from parser_model.synthesis.scopes import (
    DEFAULT_CONDITION_COUNTS,
    LOW_CONDITION_COUNTS,
    NONZERO_CONDITION_COUNTS,
    Scope,
)
from parser_model.synthesis.text_patterns import pluralize_noun

_OUTPUT_ROLES = (*LABEL_ROLES, *MEASURE_ROLES * 3, *DATE_ROLES, "year", "code")


def generate_lookup(generator: QuestionGenerator) -> QuestionAndForm:
    attribute, (rows, name) = (
        generator.choose_attribute(*_OUTPUT_ROLES, "text", allow_missing=True),
        generate_row_reference(generator),
    )
    field, unit = choose_output_unit(generator, attribute)
    pattern = """(what is|what's|what was|give me|show|show me|find|get) the {c} (of|for) {e} {u}
    [what is|what's|what was] {e} 's {c} {u}
    {c} (of|for) {e} {u}
    {e} {c} {u}
    (what|which) {c} (was used on|is listed for|handled|goes with|is recorded for|was given to) {e} {u}
    (what|which) {c} (does {e} have|did {e} (have|get)) {u}"""
    verb = generator.random.choice(
        attribute.concept.verbs or attribute.role.startswith(DATE_ROLES) * generator.schema.verbs or [""]
    )
    adjective = generator.choose_adjective(attribute, is_high=True, is_superlative=False)
    if attribute.role in LABEL_ROLES and generator.draw_boolean(0.45):
        pattern = (
            f"{word} (is|was) {{e}} {{v}}"
            if (word := choose_question_word(generator, attribute))
            else "(what|which) {c} (is|was) {e} [{v}]\nwho is the {c} (of|for) {e}".rsplit(
                "\n", attribute.role != "person"
            )[0]
        )
    elif attribute.role in (*DATE_ROLES, "year") and verb and generator.draw_boolean(0.6):
        pattern = (
            "(when|when|on what date) was {e} {v}"
            if attribute.role in DATE_ROLES
            else "(when|what year|in which year) was {e} {v}"
        )
    elif (
        attribute.role in MEASURE_ROLES
        and adjective in ("older", "taller", "longer", "heavier", "deeper", "bigger", "faster", "wider")
        and generator.draw_boolean(0.5)
    ):
        pattern, verb = (
            "how {v} (is|was) {e} {u}",
            {"heavier": "heavy", "bigger": "big", "wider": "wide"}.get(adjective, adjective[:-2]),
        )
    elif attribute.role == "amount" and generator.draw_boolean(0.45):
        pattern = (
            "how (many|much) {c} (does {e} have|did {e} (have|get)|for {e}|are in {e}|were {v} (by|for) {e}) {u}"
            + "\nhow much (was|did) {e} {v} {u}" * bool(verb and attribute.unit)
        )
    return generator.expand_pattern(
        pattern, c=generator.choose_column_phrase(attribute), e=name, u=unit, v=verb
    ), build_call("proj", field, rows)


def generate_keyed_lookup(generator: QuestionGenerator) -> QuestionAndForm:
    """Generate a lookup of a measure by day or year, and optionally by labels."""
    attribute, time_attribute = (
        generator.choose_attribute(*MEASURE_ROLES, allow_missing=True),
        generator.choose_attribute("date", "year"),
    )
    template, surface_text = generate_period_filter(generator, time_attribute, "day", generator.row)
    time_phrase = f"{'on' if time_attribute.role == 'date' else 'in'} {surface_text}"
    label_conditions = [
        generate_equality_condition(generator, candidate)
        for candidate in generator.schema.get_attributes(*LABEL_ROLES)[: generator.random.choice([0, 1, 1, 2])]
    ]
    scope = Scope(
        generator,
        [
            *label_conditions,
            Condition(template, (time_attribute,), time_phrase, f"were {time_phrase}", surface_text, is_adverbial=True),
        ],
    )
    text = scope.expand_pattern(
        "(what was|what is|what was) the {c} {among}\n{c} {among}\n{c} {terse}\n{terse} {c}",
        c=generator.choose_column_phrase(attribute),
    )
    values = build_call("proj", attribute.form, scope.rows)
    return text, build_call("sum", values) if attribute.role == "amount" else values


def generate_row_listing(generator: QuestionGenerator) -> QuestionAndForm:
    attribute, scope = get_key_attribute(generator), Scope.generate_random(generator, NONZERO_CONDITION_COUNTS)
    pattern = """(which|which|what) {subject} {predicate}
    which {noun} {predicate}
    (list|list|show|show me|find|name|give me) [all|the|all the] {rows}
    (what are the|list the) (names|{c}) of [the] {rows}
    {rows}"""
    if attribute.concept.values == ("@people",):
        pattern += "\nwho {predicate}" * (len(scope.conditions) == 1)
    if len(scope.conditions) > 1:
        pattern = pattern.replace("which {noun} {predicate}", "which {subject} {predicate}")
    return scope.expand_pattern(pattern, c=pluralize_noun(generator.choose_column_phrase(attribute))), build_call(
        "proj", attribute.form, scope.rows
    )


def generate_value_listing(generator: QuestionGenerator) -> QuestionAndForm:
    attribute = generator.choose_attribute(*LABEL_ROLES, "year", allow_missing=True)
    scope, name = (
        Scope.generate_random(generator, DEFAULT_CONDITION_COUNTS, attribute),
        generator.choose_column_phrase(attribute),
    )
    pattern = """(what|which) [different|distinct] {cs} (are there|appear|do we have|are listed|are represented|exist) {among}
    (list|list|show|name) [all] [the] [distinct|unique|different] {cs} {among}
    what are the [different|unique] {cs} {among}
    (distinct|unique) {cs} {terse}"""
    pattern += "\n(which|what) {cs} (do we|did we|have we) ({do}|use|cover) {among}"
    pattern += (
        "\n(what|which) is the {c} (of|for) [the] {rows}\n(which|what) {cs} do [the|our] {rows} (come from|belong to|have)"
        * bool(scope.conditions)
    )
    pattern += "\n(which|what) {cs} (have|had) {rows}\n(which|what) {c} (has|had) [a|the] {row}" * bool(
        scope.conditions
    )
    return scope.expand_pattern(pattern, c=name, cs=pluralize_noun(name)), build_call(
        "proj", attribute.form, scope.rows
    )


def generate_row_count(generator: QuestionGenerator) -> QuestionAndForm:
    scope = Scope.generate_random(generator, (0, *NONZERO_CONDITION_COUNTS))
    pattern = """how many {subject} {predicate}
    how many {subject} {predicate}
    how many [of the] {subject} {predicate}
    how many {rows} [are there|were there|do we have|in total|are listed|are in the table]
    how many {rows}
    how many {rows} (did we {do}|do we {do}|were {done}|have been {done}|have there been)
    how many {nouns} (did we {do}|were {done}|have been {done}) {among}
    ({rows} - how many|{rows}, how many|# of {rows}|(on|in|for) how many {subject} {predicate})
    [what is the|what's the] [total] number of {rows}
    (count|count the|count of|count all) {rows}
    [the] number of {subject} that {predicate}
    ({noun} count|how many|count) {terse}"""
    pattern += "\nhow (many times|often) (was there|did we have) a {row}\nhow many {predicate}" * (
        len(scope.conditions) == 1
    )
    return scope.expand_pattern(pattern), build_call("card", scope.rows)


def generate_distinct_count(generator: QuestionGenerator) -> QuestionAndForm:
    attribute = generator.choose_attribute(*LABEL_ROLES, "year", allow_missing=True)
    scope = Scope.generate_random(generator, DEFAULT_CONDITION_COUNTS, attribute)
    pattern = """how many (different|distinct|unique) {cs} [are there|do we have|appear|are represented] {among}
    how many {cs} (are there|do we have|appear|are represented|are covered|are listed) {among}
    (number of|count of|count) (different|distinct|unique) {cs} {among}
    (how many|number of) (different|unique|distinct) {cs} [that|who] (were involved in|were used for|took part in|are behind|showed up in) {rows}
    [the] number of (unique|distinct) {cs} {among}
    how many [different] {cs} (have|had) {rows}
    (distinct|unique) {c} count {terse}"""
    name = generator.choose_column_phrase(attribute)
    if name.rstrip("s") in generator.schema.nouns:
        raise NotApplicableError
    return scope.expand_pattern(pattern, c=name, cs=pluralize_noun(name)), build_call(
        "card", build_call("distinct", build_call("proj", attribute.form, scope.rows))
    )


def generate_aggregate(generator: QuestionGenerator) -> QuestionAndForm:
    measure = choose_measure(generator)
    aggregate = generator.random.choice(["sum"] * (7 if measure.is_additive else 1) + ["avg"] * 6 + ["median"] * 2)
    scope, attribute = (
        Scope.generate_random(generator, DEFAULT_CONDITION_COUNTS, *measure.attributes[: generator.draw_boolean(0.9)]),
        measure.attributes[0],
    )
    field, unit = choose_output_unit(generator, attribute) if len(measure.attributes) == 1 else (measure.form, "")
    pattern = """(what is|what's|what was|what is|give me|calculate|find|compute|show) the {a} {c} {among} {u}
    (what is|what's|what was) the {a} {c} {u} {among}
    {a} {c} {among} {u}
    {a} {c} {among} {u}
    {a} {c} {terse} {u}
    {terse} {a} {c} {u}
    {a} {c} (of|for) {rows} {u}"""
    verb = generator.random.choice(
        [verb for verb in attribute.concept.verbs if not verb.endswith("ing")] or ["recorded"]
    )
    if aggregate == "sum" and measure.is_additive:
        pattern += """
        how (much|many) {c} [in total|altogether|were there|was there] {among} {u}
        how (much|many) {c} (did|has|have) [the] {rows} (bring in|brought in|account for|add up to|come to|generated|raised) [in total] {u}
        how (much|many) {c} (did we {do}|did we get|do we have|was {v}|were {v}) {among} [in total] {u}
        how (much|many) {c} (do|did) [the] {rows} have [in total|altogether|combined] {u}
        (add up|sum|sum up|total up) [the|all] {c} {among} {u}"""
        if (
            attribute.unit == "$"
            and len(measure.attributes) == 1
            and verb != "recorded"
            and [
                candidate.concept.verbs.count(verb)
                for candidate in generator.schema.attributes
                if candidate is not attribute
            ].count(1)
            == 0
        ):
            pattern += "\nhow much [money] (was|have we|did we) {v} {among} [in total]"
    elif aggregate == "avg":
        pattern += "\n[on average,] how (much|many) {c} does (a|the average) {row} have {u} on average\n{a} {c} per {noun} {among} {u}\n{c} {among} on average {u}"
    text = scope.expand_pattern(
        pattern, a=generator.expand_pattern(AGGREGATE_PATTERNS[aggregate]), c=measure.surface_text, u=unit, v=verb
    )
    return text, build_call(aggregate, build_call("proj", field, scope.rows))


def generate_extreme_value(generator: QuestionGenerator) -> QuestionAndForm:
    is_high = generator.draw_boolean(0.6)
    if generator.draw_boolean(0.25):
        attribute = generator.choose_attribute(*DATE_ROLES, "year")
        measure = Measure(attribute.form, generator.choose_column_phrase(attribute), (attribute,))
        word = generator.expand_pattern("(latest|most recent|last)" if is_high else "(earliest|first|oldest)")
    else:
        measure = choose_measure(generator)
        word = generator.random.choice(
            [choose_superlative(generator, is_high=is_high)] * 3
            + [generator.expand_pattern("(max|peak)" if is_high else "min")]
        )
        word = (
            generator.draw_boolean(0.2)
            and generator.choose_adjective(measure.attributes[0], is_high=is_high, is_superlative=True)
        ) or word
    scope = Scope.generate_random(generator, DEFAULT_CONDITION_COUNTS, *measure.attributes)
    pattern = "(what is|what's|what was|find|give me) the {s} [single] {c} [recorded|ever] {among}\n{s} {c} {among}\n{s} {c} {terse}\n(what is|what was) the {s} {c} of any {row}"
    if measure.attributes[0] is [*generator.schema.get_attributes("date"), None][0] and generator.draw_boolean(0.6):
        pattern, word = "when did we {s} {do} a {row}\nwhen was the {s} {row} [{done}]", "last" if is_high else "first"
    return scope.expand_pattern(pattern, s=word, c=measure.surface_text), build_call(
        "proj", measure.form, build_call("max" if is_high else "min", measure.form, scope.rows)
    )


def _choose_ranking(generator: QuestionGenerator) -> tuple[Measure, bool, str, str]:
    """Return the measure, whether the highest ranks first, a superlative that needs its name, and one that does not."""
    is_high = generator.draw_boolean(0.65)
    if generator.draw_boolean(0.17):
        attribute = generator.choose_attribute(*DATE_ROLES, "year")
        is_first = attribute is generator.schema.get_attributes("date", "year", "later")[0]
        word = generator.expand_pattern(
            "(latest|most recent|most recent|last|newest)" if is_high else "(earliest|earliest|first|oldest)"
        )
        return (
            Measure(attribute.form, generator.choose_column_phrase(attribute), (attribute,), False),
            is_high,
            word,
            word * is_first,
        )
    measure = choose_measure(generator)
    adjective = generator.choose_adjective(measure.attributes[0], is_high=is_high, is_superlative=True) * (
        len(measure.attributes) == 1
    )
    return (
        measure,
        is_high,
        adjective
        if adjective and " " not in adjective and generator.draw_boolean(0.2)
        else choose_superlative(generator, is_high=is_high, allow_quantifiers=measure.is_additive),
        adjective,
    )


def generate_extreme_row(generator: QuestionGenerator) -> QuestionAndForm:
    measure, is_high, word, adjective = _choose_ranking(generator)
    (rank, ordinal_text), key_attributes = (
        choose_ordinal(generator, 0.17),
        generator.schema.get_attributes("name", "id"),
    )
    attribute = (
        get_key_attribute(generator)
        if key_attributes and generator.draw_boolean(0.55)
        else generator.choose_attribute(*_OUTPUT_ROLES, excluded=measure.attributes, allow_missing=True)
    )
    scope, uses_adjective = (
        Scope.generate_random(generator, DEFAULT_CONDITION_COUNTS, attribute, *measure.attributes),
        adjective and generator.draw_boolean(0.6),
    )
    row_pattern = "{n} {alone} {row}" if uses_adjective else "{row} with the {n} {s} {m}"
    if attribute.role in ("name", "id"):
        pattern = f"(what is|what's|what was|which is|find|show|name) the {row_pattern}\n{row_pattern}\n"
        if uses_adjective:
            pattern += "which {row} (is|was) [the] {n} {alone}\nwhich {noun} (is|was) [the] {n} {alone} {among}"
        else:
            pattern += (
                "(which|what) {row} (has|had|has|had|got) the {n} {s} {m}\n" * 2
                + "(which|what) ({noun}|{c}) (has|had) the {n} {s} {m} {among}\n" * 2
            )
        verbs = [
            verb
            for verb in measure.attributes[0].concept.verbs
            if not verb.endswith("ing") and measure.attributes[0].role == "amount"
        ]
        if verbs and len(measure.attributes) == 1 and not uses_adjective:
            pattern += (
                f"which {{row}} {generator.random.choice(verbs)} the {{n}} {'most' if is_high else 'least'} {{m}}\n"
            )
        pattern += (
            ""
            if uses_adjective
            else "which {row} (fetched|reached|achieved|showed|came with|ended up with|posted) the {n} {s} {m}\n"
        )
        if attribute.concept.values == ("@people",):
            pattern += (
                "\nwho (is|was) the {n} {alone} {among}" if uses_adjective else "who (has|had) the {n} {s} {m} {among}"
            )
    else:
        pattern = f"(which|what) {{c}} (was used on|goes with|is on|belongs to) the {row_pattern}\n(what is|what's|what was) the {{c}} (of|for) the {row_pattern}\n{{c}} of [the] {row_pattern}"
        if question_word := choose_question_word(generator, attribute):
            pattern += f"\n{question_word} (is|was) the {row_pattern}" * 3
        if attribute.role in LABEL_ROLES:
            pattern += f"\n(which|what) {{c}} (has|had) the [single] {row_pattern}\n(which|what) {{c}} is the {row_pattern} (in|from)"
        if attribute.role in DATE_ROLES:
            day = "(day|date)" if generator.schema.get_attributes(*DATE_ROLES) == [attribute] else "{c}"
            pattern += f"\n[on] (which|what) {day} (had|was|saw|did we {{do}}) the {{n}} {{s}} {{m}} {{among}}" * 2
    text = scope.expand_pattern(
        pattern,
        n=ordinal_text,
        s=word,
        m=measure.surface_text,
        alone=adjective,
        c=generator.choose_column_phrase(attribute),
    )
    return text, build_call(
        "proj", attribute.form, build_call("max" if is_high else "min", measure.form, *rank, scope.rows)
    )


def generate_top_rows(generator: QuestionGenerator) -> QuestionAndForm:
    (measure, is_high, word, adjective), (k, surface_text) = _choose_ranking(generator), choose_top_k(generator)
    scope = Scope.generate_random(generator, LOW_CONDITION_COUNTS, *measure.attributes)
    attribute = (
        generator.choose_attribute("name", "id", excluded=measure.attributes)
        if generator.schema.get_attributes("name", "id")
        else generator.choose_attribute("date", excluded=measure.attributes)
    )
    rows = build_call("top" if is_high else "bottom", measure.form, k, scope.rows)
    rows_pattern = (
        "{k} {alone} {rows}"
        if adjective and generator.draw_boolean(0.5)
        else "({end} {k} {rows} by {m}|{end} {k} {rows} by {m}|{k} {rows} with the {s} {m})"
    )
    slots = {
        "k": surface_text,
        "s": word,
        "m": measure.surface_text,
        "alone": adjective,
        "end": "top" if is_high else generator.expand_pattern("(bottom|lowest)"),
    }
    if generator.draw_boolean(0.12) and len(measure.attributes) == 1 and measure.attributes[0].role in MEASURE_ROLES:
        aggregate = generator.random.choice(["sum", "avg"])
        text = scope.expand_pattern(
            f"[what is the] {AGGREGATE_PATTERNS[aggregate]} {{m}} of the {rows_pattern}", **slots
        )
        return text, build_call(aggregate, build_call("proj", measure.form, rows))
    if generator.draw_boolean(0.1):
        return scope.expand_pattern(
            "[what are the|list the] {k} {s} {ms} {among}", ms=pluralize_noun(measure.surface_text), **slots
        ), build_call("proj", measure.form, rows)
    pattern = (
        f"[what are the|list the|show the|give me the|which are the|name the] {rows_pattern}\n" * 3
        + "which {k} {rows} (have|had) the {s} {m}"
    )
    if attribute.role == "date":
        pattern = "[what are the|give me the|list the] ({k} (dates|days) with the {s} {m}|{end} {k} (dates|days) by {m}) {among}"
    elif attribute is not get_key_attribute(generator) or generator.draw_boolean(0.15):
        pattern = (
            f"[give me the|list the|what are the] {{cs}} of the {rows_pattern}\n{{end}} {{k}} {{cs}} by {{m}} {{among}}"
        )
    return scope.expand_pattern(
        pattern, cs=pluralize_noun(generator.choose_column_phrase(attribute)), **slots
    ), build_call("proj", attribute.form, rows)


def generate_value_range(generator: QuestionGenerator) -> QuestionAndForm:
    attribute = generator.choose_attribute(*MEASURE_ROLES)
    scope = Scope.generate_random(generator, LOW_CONDITION_COUNTS, attribute)
    extrema = [
        build_call("proj", attribute.form, build_call("first", build_call(operator, attribute.form, scope.rows)))
        for operator in ("max", "min")
    ]
    pattern = "[what is the] (range|spread) of {c} {among}\n[what is the] (difference|gap) between the (highest and lowest|max and min|largest and the smallest) {c} {among}"
    return scope.expand_pattern(pattern, c=generator.choose_column_phrase(attribute)), Binary("-", *extrema)


def generate_row_comparison(generator: QuestionGenerator) -> QuestionAndForm:
    """Generate a question about rows that are above, below or equal to a named row in one column."""
    (row, name), scope = generate_row_reference(generator), Scope(generator, [])
    if generator.draw_boolean(0.25):
        attribute = generator.choose_attribute(*LABEL_ROLES)
        rows = build_call("except", build_call("eq", attribute.form, build_call("proj", attribute.form, row), ALL), row)
        phrase = generator.expand_pattern(
            "(have|are in|share) the same {c} as {e}", c=generator.choose_column_phrase(attribute), e=name
        )
    else:
        attribute, is_high = generator.choose_attribute(*MEASURE_ROLES), generator.draw_boolean(0.65)
        rows = build_call("gt" if is_high else "lt", attribute.form, build_call("proj", attribute.form, row), ALL)
        adjective = generator.choose_adjective(attribute, is_high=is_high, is_superlative=False)
        pattern = (
            "(have|had) (more|a higher|a larger|greater) {c} than {e}"
            if is_high
            else "(have|had) (less|fewer|a lower|a smaller) {c} than {e}"
        )
        phrase = (
            f"are {adjective} than {name}"
            if adjective and generator.draw_boolean(0.5)
            else generator.expand_pattern(pattern, c=generator.choose_column_phrase(attribute), e=name)
        )
    if generator.draw_boolean(0.6):
        return scope.expand_pattern("how many [other] {nouns} {p}", p=phrase), build_call("card", rows)
    return scope.expand_pattern("(which|what) [other] {nouns} {p}", p=phrase), build_call(
        "proj", get_key_attribute(generator).form, rows
    )


def generate_existence_check(generator: QuestionGenerator) -> QuestionAndForm:
    generator.pending_mismatch = generator.pending_mismatch or "rows" * generator.draw_boolean(0.35)
    if generator.draw_boolean(0.12):
        attribute, (row, name) = generator.choose_attribute("amount"), generate_row_reference(generator)
        text = generator.expand_pattern(
            "(did|does) {e} (have|get|record) any {c}\n(were|are) there any {c} (for|in|at) {e}",
            e=name,
            c=generator.choose_column_phrase(attribute),
        )
        return text, build_call("exists", build_call("gt", attribute.form, build_literal(0.0), row))
    if generator.draw_boolean(0.35):
        row, name = generate_row_reference(
            generator, generator.choose_random_row() if generator.draw_boolean(0.5) else None
        )
        condition = Scope.generate_random(generator, (1,)).conditions[0]
        verb, _, rest = condition.predicate.partition(" ")
        text = (
            f"{'is' if verb == 'are' else 'was'} {name} {rest}"
            if verb in ("are", "were")
            else generator.expand_pattern("(does|did) {e} {p}", e=name, p=condition.predicate)
        )
        if "avg(" in str(condition.template):
            raise NotApplicableError
        return text, build_call("exists", fill_holes(condition.template, (row,)))
    if generator.draw_boolean(0.25):
        attribute, is_high = generator.choose_attribute(*MEASURE_ROLES), generator.draw_boolean(0.6)
        scope, (bound, surface_text) = (
            Scope.generate_random(generator, DEFAULT_CONDITION_COUNTS, attribute),
            generator.generate_threshold(
                attribute, generator.get_number(attribute, generator.choose_random_row()), round_up=is_high
            ),
        )
        verb = (
            "(go above|exceed|top|rise above|go over|get higher than)"
            if is_high
            else "(drop below|fall below|go under|dip below|go below)"
        )
        text = scope.expand_pattern(
            f"(did|has|does) [the] {{c}} ({{among}} ever {verb} {{n}}|ever {verb} {{n}} {{among}})",
            c=generator.choose_column_phrase(attribute),
            n=surface_text,
        )
        return text, build_call(
            "exists", build_call("gt" if is_high else "lt", attribute.form, build_literal(float(bound)), scope.rows)
        )
    scope = Scope.generate_random(generator, NONZERO_CONDITION_COUNTS)
    pattern = "(are there|were there|do we have) any {rows}\n(is there|was there) [ever] (a|any) {row}\n(do|did) any [of the] {subject} {predicate}\nany {rows}\n(has|have|did) (any|a) {subject} ever {predicate}\nwere any of the {subject} {predicate}\n(has there been|did we ever have) a {row}"
    return scope.expand_pattern(pattern), build_call("exists", scope.rows)


def generate_year_columns_question(generator: QuestionGenerator) -> QuestionAndForm:
    if not all(
        candidate.name.isdigit()
        for candidate in generator.schema.get_attributes(*MEASURE_ROLES) or [get_key_attribute(generator)]
    ):
        raise NotApplicableError
    (row, name), number = generate_row_reference(generator), Name("cell", "number")
    cells = build_call("filled", Name("header", "year"), build_call("flip", row))
    if generator.draw_boolean(0.6):
        is_high = generator.draw_boolean(0.6)
        text = generator.expand_pattern(
            "[in] (which|what) year (was {e} {s}|did {e} have the {s} (value|sales|figure))",
            e=name,
            s=choose_superlative(generator, is_high=is_high),
        )
        return text, build_call("header", build_call("max" if is_high else "min", number, cells))
    aggregate = generator.random.choice(["sum", "avg"])
    return generator.expand_pattern(
        f"[what is the] {AGGREGATE_PATTERNS[aggregate]} [value|sales] for {{e}} (across|over) [all] [the] years", e=name
    ), build_call(aggregate, build_call("proj", number, cells))
