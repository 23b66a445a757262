"""`funql eval`: scoring a parser on questions with known answers."""

from pathlib import Path
from typing import Annotated

import typer

from funql import FunqlError
from funql_app import printing
from funql_app.cli.options import (
    DEFAULT_DATA,
    AsJson,
    Examples,
    GlossaryPath,
    Limit,
    Model,
    ParserName,
    Split,
    Workers,
    WtqDirectory,
)

_FIGURE_NAMES = {
    "top_3": "right within the top 3",
    "top_10": "right within the top 10",
    "surest_half": "right of the surest half",
    "wrong": "answered wrongly",
    "not_sure": "not sure",
    "no_answer": 'wrongly "no answer"',
    "penalised": "right less wrong",
}
_BY_KIND = {"accuracy": "right", "wrong": "wrong", "not_sure": "not sure", "no_answer": 'wrongly "no answer"'}


def _check_is_replaceable(predictions: Path, inputs: list[Path]) -> None:
    """Refuse to overwrite an input of this command, or any other file of examples."""
    if predictions.is_file():
        with predictions.open("rb") as file:
            holds_examples = file.read(100).lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{")
        if holds_examples or any(path.exists() and predictions.samefile(path) for path in set(inputs)):
            raise FunqlError(f"--predictions would overwrite {predictions}, which is an input", hint="Name a new file.")


def score_parser(
    parser: ParserName = "t5",
    model: Model = None,
    examples: Examples = None,
    glossary: GlossaryPath = None,
    data: WtqDirectory = DEFAULT_DATA,
    split: Split = "aside",
    limit: Limit = None,
    min_confidence: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Abstain below this. By default 0, or with --examples that of `funql ask`."),
    ] = None,
    predictions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the answers here, in the official evaluator's format.")
    ] = None,
    workers: Workers = 1,
    as_json: AsJson = False,
) -> None:
    """Score a parser on WikiTableQuestions, or on questions of your own.

    \b
    funql eval --limit 500 --predictions answers.tsv
    funql eval --examples questions.jsonl
    """
    from parser_model import Glossary
    from parser_model.evaluation import report
    from parser_model.evaluation.examples import read_examples
    from parser_model.evaluation.wtq import read_split

    questions = [item for path in examples for item in read_examples(path)] if examples else read_split(data, split)
    if min_confidence is None and not examples:
        min_confidence = 0
    terms = Glossary.load(glossary) if glossary else None
    if predictions:
        _check_is_replaceable(
            predictions, [*(examples or ()), *filter(None, [glossary]), *(item.table for item in questions)]
        )
        predictions.touch()  # a path that cannot be written fails now, not after the scoring
    scored = report.evaluate_parser(
        questions[:limit], parser, model, min_confidence=min_confidence, glossary=terms, workers=workers
    )
    if predictions:
        predictions.write_text(scored.format_predictions(), encoding="utf-8", newline="\n")
    figures, kinds = (
        scored.compute_metrics(),
        {kind: part.compute_metrics() for kind, part in scored.group_by_kind().items()},
    )
    if as_json:
        printing.print_json(figures | {"kinds": kinds})
        return
    print(f"{'questions':<25}{figures['questions']:,}")
    print(f"{'accuracy':<25}{figures['accuracy']:.1%} ± {figures['margin_95']:.1%}")
    for key, name in _FIGURE_NAMES.items():
        print(f"{name:<25}{figures[key]:.1%}")
    print(f"{'calibration error':<25}{figures['calibration_error']:.3f}")
    print(f"{'time a question':<25}{figures['mean_ms']} ms")
    if kinds:
        rows = [
            [kind, str(part["questions"]), *(f"{part[key]:.0%}" for key in _BY_KIND)] for kind, part in kinds.items()
        ]
        print()
        printing.print_grid([["kind", "questions", *_BY_KIND.values()], *rows])
