"""`funql ask`, for one question or a file of them."""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import funql
from funql_app import exports, printing
from funql_app.cli.options import (
    AsCsv,
    AsJson,
    Corrections,
    Explain,
    GlossaryPath,
    MinConfidence,
    Model,
    ParserName,
    Today,
    check_one_format,
)
from funql_app.cli.source_options import add_source_parameters
from funql_app.configured_parser import ConfiguredParser
from funql_app.sources import Data, Source

if TYPE_CHECKING:
    from parser_model import Answer

DECLINED = 1
"""The exit status under --fail-if-declined."""
_FOLLOW_UP_PREFIX = "> "


def _read_questions(path: Path) -> list[str]:
    from funql.readers.streams import decode_text
    from parser_model.linking.question import Question, QuestionError

    lines = [line.strip() for line in decode_text(path.read_bytes(), str(path)).splitlines()]
    for number, line in enumerate(lines, 1):
        try:
            if line:
                Question.read(line)
        except QuestionError as error:
            raise QuestionError(f"line {number} of {path}: {error}") from error
    if not any(lines):
        raise QuestionError(f"{path} has no questions", hint="Write one on each line.")
    return list(filter(None, lines))


def _print_answer(answer: Answer, *, explain: bool) -> None:
    if sys.stdout.isatty() or explain:
        printing.print_answer(answer)
    else:
        if answer.result:
            printing.print_result(answer.result)
        printing.print_caveats(answer)
    if explain and answer.result:
        printing.print_steps(answer.form, answer.result.scope)


def _answer_lines(configured_parser: ConfiguredParser, data: Data, lines: list[str]) -> Iterator[tuple[str, Answer]]:
    """A line that starts with `_FOLLOW_UP_PREFIX` follows up the one before it.

    A line that needs an ambiguous column is "not sure", as are its follow-ups. Its error is raised after the last line.
    """
    from parser_model import Answer, Outcome

    answer, errors, has_failed = None, list[funql.TableError](), False
    for line in lines:
        question = line.removeprefix(_FOLLOW_UP_PREFIX)
        previous = None if question == line else answer
        if previous is None or not has_failed:
            try:
                answer, has_failed = configured_parser.ask(data, question, previous), False
            except funql.TableError as error:
                errors.append(error)
                answer, has_failed = Answer(Outcome.NOT_SURE, reason=" ".join(str(error).splitlines())), True
        assert answer
        yield question, answer
    if errors:
        raise errors[0]


def _print_answers(
    configured_parser: ConfiguredParser, data: Data, lines: list[str], *, as_json: bool, as_csv: bool, explain: bool
) -> bool:
    """Return whether every question was answered."""
    from tqdm import tqdm

    if as_csv:
        printing.print_csv(exports.format_csv([("question", "answer", "outcome", "confidence", "form", "remarks")]))
    answers, is_complete = _answer_lines(configured_parser, data, lines), True
    for question, answer in tqdm(answers, total=len(lines), leave=False, disable=sys.stdout.isatty() or None):
        is_complete &= answer.result is not None
        items = "; ".join(answer.texts)
        if as_json:
            printing.print_json({"question": question} | exports.format_answer(answer))
        elif as_csv:
            remarks = "; ".join(filter(None, (answer.reason, *answer.guesses, *answer.notes)))
            row = question, items, answer.outcome, f"{answer.confidence:.2f}", answer.form, remarks
            printing.print_csv(exports.format_csv([row]))
        elif sys.stdout.isatty() or explain:
            print(f"\n{printing.replace_controls(question)}")
            _print_answer(answer, explain=explain)
        else:
            print(printing.replace_controls(items))
            printing.print_caveats(answer)
    return is_complete


@add_source_parameters
def ask_question(
    source: Source,
    question: Annotated[
        str, typer.Argument(metavar="QUESTION", help="In English, in quotes.", show_default=False)
    ] = "",
    questions: Annotated[
        Path | None, typer.Option(metavar="FILE", help='Answer each line. One that starts with "> " is a follow-up.')
    ] = None,
    fail_if_declined: Annotated[
        bool, typer.Option("--fail-if-declined", help='Exit with status 1 after a "no answer" or a "not sure".')
    ] = False,
    parser: ParserName = "t5",
    model: Model = None,
    glossary: GlossaryPath = None,
    today: Today = None,
    min_confidence: MinConfidence = None,
    examples: Corrections = None,
    explain: Explain = False,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Answer a question about a table. Piped, the output is the bare answer.

    \b
    funql ask examples/olympics.csv "In which year did Greece last host?"
    funql ask sales.xlsx "total revenue by region" --csv > regions.csv
    funql ask sales.xlsx --questions questions.txt
    funql ask postgresql://me@localhost/shop --table orders "how many are unpaid?"
    """
    check_one_format(explain, as_json, as_csv)
    if bool(question) == bool(questions):
        raise funql.FunqlError("give a question in quotes, or a file of them with --questions")
    lines = _read_questions(questions) if questions else []
    with ThreadPoolExecutor(1) as executor:
        loading = executor.submit(
            ConfiguredParser.load, parser, model, glossary, min_confidence, today, examples, is_single_use=not lines
        )
        data, configured_parser = source.load(), loading.result()
    if lines:
        is_complete = _print_answers(configured_parser, data, lines, as_json=as_json, as_csv=as_csv, explain=explain)
        raise typer.Exit(DECLINED * (fail_if_declined and not is_complete))
    answer = configured_parser.ask(data, question)
    if as_json:
        printing.print_json(exports.format_answer(answer))
    elif as_csv:
        printing.print_csv(exports.format_result_csv(answer.result))
        printing.print_caveats(answer)
    else:
        _print_answer(answer, explain=explain)
    raise typer.Exit(DECLINED * (fail_if_declined and not answer.result))
