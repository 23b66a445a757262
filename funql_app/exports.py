"""Results and answers for other programs: as JSON, and as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from funql import Result

if TYPE_CHECKING:
    from parser_model import Answer

_FORMULA = re.compile(r"(?![-+]?[$€£¥]?[\d.,]+(?:[eE][-+]?\d+)? ?[%€]?\Z)(?:[\t\r]|\s*[-+=@＝＋－＠])")


def format_result(result: Result) -> dict[str, Any]:
    table = {"headers": result.headers, "rows": result.rows, "notes": result.notes}
    return {"answer": result.texts, "values": result.values, "cells": result.cells} | table


def format_reading(answer: Answer) -> dict[str, Any]:
    """Return the fields of `answer` without its result, which may be long."""
    return {
        "outcome": answer.outcome,
        "reason": answer.reason,
        "form": answer.form,
        "explanation": answer.explanation,
        "confidence": round(answer.confidence, 4),
        "guesses": answer.guesses,
    }


def format_answer(answer: Answer) -> dict[str, Any]:
    return {
        "answer": answer.texts,
        "values": answer.values,
        **format_reading(answer),
        "headers": answer.headers,
        "rows": answer.rows,
        "notes": answer.notes,
        "matches": [asdict(match) for match in answer.matches],
        "cells": answer.cells,
        "alternatives": [{"answer": other.texts, **format_reading(other)} for other in answer.alternatives],
    }


def format_csv(rows: Iterable[Sequence[str]]) -> str:
    """A cell that a spreadsheet would run as a formula gets a quote mark before it, which keeps it text."""
    written = io.StringIO()
    csv.writer(written).writerows(["'" * bool(_FORMULA.match(cell)) + cell for cell in row] for row in rows)
    return written.getvalue()


def format_result_csv(result: Result | None) -> str:
    return format_csv([result.headers, *result.rows] if result else [("answer",)])
