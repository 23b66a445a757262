"""A program in English.

An operator's phrase names its parameters in braces, and may use three more: {row} is "row" or "group", {those} opens a
filter's clause, and {among} names the rows that are ranked unless they are all of them.

A table of groups is described as an analyst asks for it: the measures, "by" the keys, then a clause for each step.
"""

import re
from dataclasses import replace
from itertools import accumulate
from typing import Any

from funql.columns import Kind
from funql.columns.decimals import format_number
from funql.columns.text import join_phrases
from funql.execution.programs import PROGRAM_CLASSES, Apply, Constant, Operand, Program, RowsType, Scan, is_call

_ALL_ROWS = "all rows"
_DATE_WORDS = {
    "is above": "is after",
    "is below": "is before",
    "is at least": "is on or after",
    "is at most": "is on or before",
    "highest": "latest",
    "lowest": "earliest",
}
_REDUCTION_WORDS = {"sum": "total", "avg": "average", "median": "median", "max": "highest", "min": "lowest"}


def strip_brackets(phrase: str) -> str:
    """Remove a pair of brackets that encloses the whole of `phrase`."""
    depths = list(accumulate((character == "(") - (character == ")") for character in phrase))
    return phrase[1:-1] if phrase.startswith("(") and 0 not in depths[:-1] and not depths[-1] else phrase


def _format_ordinal(number: int) -> str:
    return f"{number}{'th' if 10 <= number % 100 <= 20 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def _get_row_noun(rows_type: RowsType) -> str:
    relation = rows_type.relation
    return getattr(relation, "noun", "cell" if getattr(relation, "flipped_from", None) is not None else "row")


def _merge_alternatives(program: Apply) -> Apply:
    """Return one filter, for its English only, in place of `either` over filters that differ only in their value."""
    if program.operator.name != "either":
        return program
    first, second = (_merge_alternatives(item) if isinstance(item, Apply) else item for item in program.arguments)
    if not (is_call(first, "eq") and is_call(second, "eq") and first.arguments[::2] == second.arguments[::2]):
        return program
    field, value, rows = first.arguments
    if not (isinstance(value, Constant) and isinstance(other := second.arguments[1], Constant)):
        return program
    return replace(first, arguments=(field, replace(value, phrase=f"{value.phrase} or {other.phrase}"), rows))


def describe_argument(argument: Any) -> str:
    if isinstance(argument, PROGRAM_CLASSES):
        return describe_program(argument)
    if isinstance(argument, tuple):
        return join_phrases(list(map(describe_argument, argument))) or "nothing"
    if isinstance(argument, int | float):
        return format_number(argument)
    if isinstance(argument, str):
        return argument
    return getattr(argument, "title", None) or getattr(argument, "name", None) or argument.column.title


def adapt_phrase(phrase: str, subject: Any, value: Any = None) -> str:
    """Return `phrase` in the words for dates, if `subject` is a field of dates. `value` is what it is compared with."""
    if getattr(subject, "kind", None) is Kind.DATE:
        if isinstance(value, Constant) and (period := value.values.period) and period[1] - period[0] > 2:
            phrase = re.sub(r"\bis( not)?(?= \{)", r"is\1 in", phrase)
        for general, of_dates in _DATE_WORDS.items():
            phrase = phrase.replace(general, of_dates)
    return phrase


def _fill_phrase(program: Apply, phrase: str, **overrides: str) -> str:
    """`overrides` replace the descriptions of arguments, which are then not computed."""
    arguments = dict(zip(program.operator.parameters, program.arguments, strict=True))
    words = {name: describe_argument(argument) for name, argument in arguments.items() if name not in overrides}
    for name, argument in arguments.items():
        # Brackets keep "a minus b times c", and a comparison with a whole clause, from being read two ways.
        if isinstance(argument, Apply) and (
            name == "value" or ("left" in argument.operator.parameters and "left" in words)
        ):
            words[name] = f"({words[name]})"
    if isinstance(nth := arguments.get("nth"), int):
        words["nth"] = _format_ordinal(nth)
    if isinstance(rows := arguments.get("rows"), Apply | Scan) and isinstance(rows.type, RowsType):
        whole, words["row"] = words.get("rows", ""), _get_row_noun(rows.type)
        is_filter = isinstance(rows, Apply) and _merge_alternatives(rows).operator.is_filter
        words["among"] = "" if whole == _ALL_ROWS else f", among {whole}"
        if (
            isinstance(rows, Apply)
            and rows.operator.name == "partition"
            and rows.arguments[0]
            and "rows" not in overrides
        ):
            members = describe_program(rows.operands[-1])
            words["among"] = f" in each {describe_argument(rows.arguments[0])}" + f", among {members}" * (
                members != _ALL_ROWS
            )
        bare = "rows" if whole == _ALL_ROWS else whole
        words["those"] = (
            bare
            if isinstance(rows, Scan)
            else f"{whole} and"
            if is_filter
            else whole
            if is_call(rows, "group")
            else f"{whole},"
            if is_call(rows, "unpivot", "split")
            else f"those of ({whole})"
        )
        if program.operator.name == "exists":
            words["rows"] = bare.removeprefix("the ")
        if program.operator.name == "card":
            is_counted_noun = (
                isinstance(rows, Scan) or (is_filter and not whole.startswith("those of")) or whole.startswith("rows ")
            )
            words["rows"] = (
                bare.removeprefix("the ")
                if is_counted_noun or is_call(rows, "group")
                else f"{words['row']}s in {whole}"
            )
    return adapt_phrase(phrase, program.arguments[0], arguments.get("value")).format_map(words | overrides)


def _split_steps(rows: Program) -> tuple[Program, list[Apply]]:
    """Return the innermost rows that no clause describes, and the steps after them in order."""
    steps: list[Apply] = []
    while isinstance(rows, Apply) and (rows.operator.clause or rows.operator.is_filter):
        steps.append(rows)
        rows = rows.operands[-1]
    return rows, steps[::-1]


def _describe_steps(steps: list[Apply]) -> list[str]:
    clauses: list[str] = []
    for index, step in enumerate(steps):
        continues_filter = step.operator.is_filter and index > 0 and steps[index - 1].operator.is_filter
        if step.operator.name == "partition" and not step.arguments[0]:
            clauses.append("then over all")
        elif continues_filter:
            clauses[-1] += _fill_phrase(step, step.operator.phrase, those=" and", rows="")
        else:
            clauses.append(
                _fill_phrase(step, step.operator.clause or step.operator.phrase, those="keeping those", rows="")
            )
    return clauses


def _describe_table(fields: tuple[Any, ...], rows: Program) -> str:
    source, steps = _split_steps(rows)
    titles = [field.title for field in fields]
    if is_call(source, "group"):
        keys, members = [key.title for key in source.arguments[0]], describe_program(source.operands[-1])
        measures = join_phrases([title for title in titles if title not in keys])
        if measures:
            head = f"{measures} by {join_phrases(keys)}" if keys else measures
        else:
            head = f"each {join_phrases(titles)}" + f" of the groups by {join_phrases(keys)}" * (
                len(titles) < len(keys)
            )
        is_implied = members == _ALL_ROWS or all(field.grain is None for field in fields)
        head += f", {'in' if isinstance(source.operands[-1], Scan) else 'for'} {members}" * (not is_implied)
    else:
        head, steps = f"{join_phrases(titles)} of {describe_program(rows)}", []
    return ", ".join([head, *_describe_steps(steps)])


def describe_program(program: Program) -> str:
    if isinstance(program, Scan | Constant):
        return program.phrase
    if isinstance(program, Operand):
        return f"operand {program.index}"
    program = _merge_alternatives(program)
    name, (source, steps) = program.operator.name, _split_steps(program)
    operand = program.operands[-1]
    if name == "card" and is_call(operand, "distinct") and isinstance(operand.type, Kind):
        values = operand.operands[-1]
        if is_call(values, "proj"):
            return (
                f"the number of different {values.arguments[0].title} values in {describe_program(values.operands[-1])}"
            )
        return f"the number of different values in {describe_program(values)}"
    if name in _REDUCTION_WORDS and is_call(operand, "proj"):
        word = adapt_phrase(_REDUCTION_WORDS[name], operand.arguments[0])
        if (values_phrase := describe_program(operand)).startswith(f"the {operand.arguments[0].title} of "):
            return f"the {word} {values_phrase.removeprefix('the ')}"
    if name == "*" and is_call(ratio := program.arguments[0], "/") and describe_program(operand) == "100":
        return " as a percentage of ".join(map(describe_program, ratio.arguments))
    if name == "proj" and program.arguments[0].grain is None:  # a function of single values
        return program.arguments[0].title
    if (
        name == "proj"
        and is_call(operand, "max", "min")
        and is_call(groups := operand.operands[-1], "group")
        and [program.arguments[0].title] == [key.title for key in groups.arguments[0]]
    ):
        members = describe_program(groups.operands[-1])
        return _fill_phrase(
            operand,
            operand.operator.phrase,
            row=program.arguments[0].title,
            among=f", for {members}" * (members != _ALL_ROWS),
        )
    if name in ("select", "by") or (name == "proj" and _get_row_noun(program.operands[-1].type) == "group"):  # type: ignore[arg-type]
        fields = program.arguments[0]
        return (
            f"the {_describe_table(fields if isinstance(fields, tuple) else (fields,), program.operands[-1])}".replace(
                "the each ", "each ", 1
            )
        )
    if steps and is_call(source, "select"):
        return ", ".join([describe_program(source), *_describe_steps(steps)])
    return _fill_phrase(program, program.operator.phrase)
