"""The API for threads: conversations that are stored with their data."""

import io
from collections.abc import Sequence
from contextlib import suppress
from textwrap import shorten
from typing import BinaryIO, Literal

from fastapi import APIRouter, Response, UploadFile
from pydantic import BaseModel, Field

import funql
from funql.readers import BlanksMode, DateOrder, DecimalMark, TotalsMode
from funql.syntax import Name, map_leaves
from funql_app.configured_parser import list_alternatives
from funql_app.reports.definition import READ_OPTION_TYPES, Query, Report
from funql_app.reports.page import render_page
from funql_app.reports.workbook import XLSX_MEDIA_TYPE, render_workbook
from funql_app.web.datasets import Dataset, read_example
from funql_app.web.schemas import FormRequest, Json
from funql_app.web.thread_store import Entry, Reading, Thread
from funql_app.web.workspace import CurrentWorkspace, Workspace, get_cache_key
from parser_model import Answer, Outcome
from parser_model.answers import Turn
from parser_model.linking.question import MAX_QUESTION_CHARACTERS

_MAX_TITLE_LENGTH, _MAX_PREVIEW_ROWS, _MAX_PREVIEW_LENGTH = 200, 3, 100


class ReadingOptions(BaseModel, extra="forbid"):
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None
    header_row: int | None = Field(default=None, ge=0)
    encoding: str | None = None
    totals: TotalsMode | None = None
    blanks: BlanksMode | None = None


class ThreadChange(BaseModel):
    title: str | None = Field(None, min_length=1, max_length=_MAX_TITLE_LENGTH)
    options: ReadingOptions = Field(ReadingOptions(), description="Those that are given change; null unsets one.")


class EntryRequest(BaseModel):
    question: str = Field(min_length=1, max_length=MAX_QUESTION_CHARACTERS)
    form: str = Field("", description="With it, no parser reads the question.")
    after: str | None = Field(None, description="The id of the entry that the question follows up.")
    table: str = Field("", description="Confines the question to one table of a database.")


router = APIRouter(prefix="/api/threads")


def _describe_thread(workspace: Workspace, thread: Thread) -> Json:
    """If its data cannot be opened, the thread is still given, with the `error`."""
    try:
        dataset = workspace.open_thread(thread)
        data = {"data": dataset.describe(workspace.create_scope(dataset)) | {"id": thread.id}}
    except funql.FunqlError as error:
        data = {"data": None, "error": str(error)}  # type: ignore[dict-item]
    return thread.model_dump(exclude={"location"}) | data


def _start_thread(workspace: Workspace, thread: Thread, files: Sequence[tuple[str, BinaryIO]] = ()) -> Json:
    with workspace.threads.create_thread(thread, files):
        workspace.open_thread(thread)
    return _describe_thread(workspace, thread)


def _to_database_form(form: object, table_name: str) -> str:
    """Return a form on one table as it is written on that table's database."""
    if not (form and table_name):
        return str(form or "")
    return str(map_leaves(funql.parse(str(form)), lambda leaf: Name(table_name) if leaf == Name("all") else leaf))


def _create_reading(answer: Answer, table_name: str) -> Reading:
    assert answer.result
    display = answer.result.display
    rows = "; ".join(map(" ".join, display.get_readable_rows(display.indices[:_MAX_PREVIEW_ROWS])))
    return Reading(
        form=_to_database_form(answer.form, table_name),
        explanation=answer.explanation,
        confidence=answer.confidence,
        preview=shorten(rows + "; …" * (len(display) > _MAX_PREVIEW_ROWS), _MAX_PREVIEW_LENGTH, placeholder=" …"),
        turn_form=_to_database_form(answer.turn.form if answer.turn else answer.form, table_name),
    )


def _answer_request(workspace: Workspace, dataset: Dataset, body: EntryRequest, previous: Entry | None) -> Entry:
    turn = previous and Turn(
        previous.question, funql.parse(previous.turn_form) if previous.turn_form else None, previous.turn_confidence
    )
    data = funql.Database({body.table: dataset.get_table(body.table)}) if body.table else dataset.data
    answer = workspace.configured_parser.ask(data, body.question, Answer(Outcome.ANSWERED, turn=turn) if turn else None)
    return Entry(
        question=body.question,
        form=_to_database_form(answer.form, body.table) if answer.result else "",
        outcome=answer.outcome,
        reason=answer.reason,
        confidence=answer.confidence,
        guesses=list(answer.guesses),
        alternatives=[
            _create_reading(item, body.table) for item in [answer] * bool(answer.result) + list_alternatives(answer)
        ],
        after=body.after,
        turn_form=_to_database_form(answer.turn and answer.turn.form, body.table),
        turn_confidence=answer.turn.confidence if answer.turn else 1,
    )


@router.get("")
def list_threads(workspace: CurrentWorkspace) -> Json:
    """The stored threads, the last updated first, and their directory."""
    launch_location = workspace.launch and workspace.launch.location
    threads = [
        thread.model_dump(include={"id", "title", "updated"})
        | {"entry_count": len(thread.entries), "first_question": thread.entries[0].question if thread.entries else ""}
        | {"is_of_launch": bool(launch_location) and thread.location == launch_location}
        for thread in workspace.threads.list_threads()
    ]
    return {"threads": threads, "directory": str(workspace.threads.directory)}


@router.post("")
def create_thread(
    workspace: CurrentWorkspace, files: list[UploadFile] | None = None, example: str = "", like: str = ""
) -> Json:
    """Starts a thread on `files`, an `example`, the data of the thread `like`, or else the command's data."""
    uploads: list[tuple[str, BinaryIO]] = [(file.filename or "", file.file) for file in files or ()]
    uploads += [(example, io.BytesIO(read_example(example)))] if example else []
    first_name = min((name for name, _ in uploads), default="")[:_MAX_TITLE_LENGTH]
    thread = Thread(title=first_name + f" and {len(uploads) - 1} more" * (len(uploads) > 1))
    if like:
        original = workspace.threads.read_thread(like)
        thread = Thread(title=original.title, location=original.location, options=original.options)
        uploads = [(path.name, io.BytesIO(path.read_bytes())) for path in workspace.threads.list_files(original)]
    elif not uploads:
        if not (launch := workspace.launch):
            raise funql.FunqlError("a thread needs files, since the command named no data")
        thread = Thread(title=launch.dataset.name, location=launch.location, options=launch.source.given_options)
        uploads = [(launch.dataset.name, io.BytesIO(launch.content))] if launch.content else []
    return _start_thread(workspace, thread, uploads)


@router.get("/{id}")
def get_thread(id: str, workspace: CurrentWorkspace) -> Json:
    """Its entries, its reading options, and how its data was read."""
    return _describe_thread(workspace, workspace.threads.read_thread(id))


@router.patch("/{id}")
def change_thread(id: str, body: ThreadChange, workspace: CurrentWorkspace) -> Json:
    """Renames it, or reads its data again. Options under which the data cannot be read change nothing."""
    original = workspace.threads.read_thread(id)
    options = original.options | body.options.model_dump(exclude_unset=True)
    options = {name: value for name, value in options.items() if value not in (None, "")}
    if options != original.options:
        workspace.open_thread(original.model_copy(update={"options": options}))
        workspace.datasets.discard(get_cache_key(original))
    with workspace.threads.update_thread(id) as thread:
        thread.title, thread.options = body.title or thread.title, options
    return _describe_thread(workspace, thread)


@router.delete("/{id}")
def delete_thread(id: str, workspace: CurrentWorkspace) -> Json:
    """Deletes it, with its copies of uploaded files. A file that the command named stays."""
    with suppress(funql.FunqlError):  # an unreadable one is deleted too
        workspace.datasets.discard(get_cache_key(workspace.threads.read_thread(id)))
    workspace.threads.delete_thread(id)
    return {}


@router.post("/{id}/entries")
def add_entry(id: str, body: EntryRequest, workspace: CurrentWorkspace) -> Entry:
    """Answers a question, and adds it to the thread."""
    thread = workspace.threads.read_thread(id)
    dataset = workspace.open_thread(thread)
    body.question = body.question.encode(errors="replace").decode()
    if body.form:
        dataset.run_form(body.form, workspace.create_scope(dataset))
        entry = Entry(question=body.question, form=body.form, turn_form=body.form)
    else:
        entry = _answer_request(workspace, dataset, body, thread.get_entry(body.after) if body.after else None)
    with workspace.threads.update_thread(id) as thread:
        thread.entries.append(entry)
    return entry


@router.patch("/{id}/entries/{entry_id}")
def change_entry(id: str, entry_id: str, body: FormRequest, workspace: CurrentWorkspace) -> Entry:
    """Gives an entry another form, if that runs."""
    dataset = workspace.get_dataset(id)
    dataset.run_form(form := body.form.encode(errors="replace").decode(), workspace.create_scope(dataset))
    with workspace.threads.update_thread(id) as thread:
        entry = thread.get_entry(entry_id)
        entry.turn_form = next((reading.turn_form for reading in entry.alternatives if reading.form == form), form)
        entry.form, entry.outcome, entry.reason, entry.confidence, entry.guesses = form, Outcome.ANSWERED, "", None, []
        entry.turn_confidence = 1
    return entry


@router.delete("/{id}/entries/{entry_id}")
def delete_entry(id: str, entry_id: str, workspace: CurrentWorkspace) -> Json:
    """Deletes one question and its answer."""
    with workspace.threads.update_thread(id) as thread:
        thread.entries.remove(thread.get_entry(entry_id))
    return {}


@router.get("/{id}/report")
def download_report(id: str, workspace: CurrentWorkspace, format: Literal["toml", "html", "xlsx"] = "toml") -> Response:
    """Its answered questions as a file for `funql report`, or as that command's page or workbook."""
    thread = workspace.threads.read_thread(id)
    dataset = workspace.open_thread(thread)
    if not (queries := [Query(entry.question, entry.form) for entry in thread.entries if entry.form]):
        raise funql.FunqlError("the thread has no answer yet")
    options = {name: value for name, value in thread.options.items() if name in READ_OPTION_TYPES}
    report = Report(thread.title, queries, options | ({"all_sheets": True} if len(dataset.tables) > 1 else {}))
    if format == "toml":
        return Response(report.to_toml(), media_type="application/toml")
    sections = report.run(workspace.create_scope(dataset))
    if format == "xlsx":
        return Response(render_workbook(sections), media_type=XLSX_MEDIA_TYPE)
    return Response(render_page(report.title, dataset.name, sections), media_type="application/octet-stream")
