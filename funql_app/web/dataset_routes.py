"""The API that opens data. No request names a path: data is uploaded, or is the command's or an example."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool

from funql.readers import BlanksMode, DateOrder, DecimalMark, ReadOptions, TotalsMode
from funql_app.web import datasets
from funql_app.web.completions import list_completions
from funql_app.web.datasets import EXAMPLES, Dataset, read_example
from funql_app.web.schemas import Json
from funql_app.web.suggestions import list_suggestions
from funql_app.web.workspace import CurrentDataset, CurrentWorkspace, Workspace, load_content
from parser_model.linking.question import MAX_QUESTION_CHARACTERS

router = APIRouter(prefix="/api")


def _add_dataset(workspace: Workspace, name: str, content: bytes, **options: Any) -> Json:
    dataset = Dataset(name, load_content(content, name, **options))
    return workspace.datasets.get_or_load(dataset.id, lambda: dataset).describe(workspace.create_scope(dataset))


@router.get("/start")
def get_start(workspace: CurrentWorkspace) -> Json:
    """The data that the command named, the examples, and the largest upload in bytes."""
    dataset = workspace.launch and workspace.launch.dataset
    return {
        "table": dataset and dataset.describe(workspace.create_scope(dataset)),
        "examples": list(EXAMPLES),
        "largest_upload": datasets.MAX_UPLOAD_BYTES,
        "takes_follow_ups": workspace.base_configured_parser.takes_follow_ups,
    }


@router.post("/tables")
async def upload_table(
    request: Request,
    workspace: CurrentWorkspace,
    name: Annotated[str, Query(max_length=255)] = "the upload",
    sheet: str | None = None,
    dates: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    header_row: int | None = None,
    encoding: str | None = None,
    totals: TotalsMode | None = None,
    blanks: BlanksMode | None = None,
) -> Json:
    """The body is the file, which is held only in memory. Gives the table's id, and how it was read."""
    options = asdict(ReadOptions(sheet or None, dates, decimal, header_row, encoding or None, totals, blanks))
    return await run_in_threadpool(_add_dataset, workspace, name, await request.body(), **options)


@router.post("/examples/{name}")
def open_example(name: str, workspace: CurrentWorkspace) -> Json:
    """Opens one of the examples."""
    return _add_dataset(workspace, name, read_example(name))


@router.get("/tables/{id}/suggestions")
def get_suggestions(dataset: CurrentDataset, workspace: CurrentWorkspace) -> Json:
    """Some questions that suit the data, and the form of each."""
    suggestions = list_suggestions(dataset, workspace.create_scope(dataset))
    return {"questions": [item.question for item in suggestions], "forms": [item.form for item in suggestions]}


@router.get("/tables/{id}/completions")
def get_completions(dataset: CurrentDataset, text: Annotated[str, Query(max_length=MAX_QUESTION_CHARACTERS)]) -> Json:
    """The columns and values that the last words of `text` may be the start of."""
    return {"completions": list_completions(dataset.tables, text)}
