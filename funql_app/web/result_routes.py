"""The API that answers a question or runs a form, and pages or downloads the result."""

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

import funql
from funql.columns import Mask
from funql.results.charts import ChartKind, choose_chart
from funql.results.source_cells import list_marked_rows
from funql_app import exports
from funql_app.configured_parser import list_alternatives
from funql_app.reports.workbook import XLSX_MEDIA_TYPE, render_result_workbook
from funql_app.web.meanings import list_meanings
from funql_app.web.schemas import FormRequest, Json, QuestionRequest
from funql_app.web.workspace import CurrentDataset, CurrentWorkspace

_MAX_ITEMS, _MAX_ROWS, _MAX_CELL_CHARACTERS, _MAX_CHART_PAIRS = 200, 500, 500, 40
router = APIRouter(prefix="/api")


class DownloadRequest(FormRequest):
    with_measure: bool = Field(False, description="Whether a ranking's measure is added, as on screen.")


class PageRequest(BaseModel):
    start: int = Field(0, ge=0)
    count: int = Field(50, ge=0, le=_MAX_ROWS)


class ResultRequest(PageRequest, FormRequest):
    sort: int | None = Field(None, ge=0, description="The index of the column to sort by.")
    descending: bool = False


class RowsRequest(PageRequest):
    form: str = Field("", description="Its cells are marked.")
    index: int | None = Field(None, ge=0, description="Marks only the cells behind the result's row with this index.")
    table: str = Field("", description="Of a database, if there is no form.")
    only_marked: bool = False
    as_shown: bool = Field(False, description="Also marks a ranking's measure, and goes to aggregated related rows.")


def _format_items(result: funql.Result | None) -> Json:
    texts = result.texts if result else ()
    return {"answer": texts[:_MAX_ITEMS], "count": len(texts)}


def _list_chart_pairs(result: funql.Result | None) -> list[tuple[str, float]]:
    """Return each label with its amount, for a short result of those two columns."""
    display = result.display if result else None
    chart = display and len(display.columns) == 2 and len(display) <= _MAX_CHART_PAIRS and choose_chart(display)
    if not display or not chart or chart.kind is ChartKind.POINTS:
        return []
    pairs = zip(chart.axis.get_exact_texts(display.indices), chart.measures[0].numbers.tolist(), strict=True)
    return [(label, amount) for label, amount in pairs if amount == amount]


@router.post("/tables/{id}/ask")
def ask_question(body: QuestionRequest, dataset: CurrentDataset, workspace: CurrentWorkspace) -> Json:
    """The answer to a question, and other readings of it."""
    answer = workspace.configured_parser.ask(dataset.data, body.question)
    others = [_format_items(other.result) | exports.format_reading(other) for other in list_alternatives(answer)]
    details = {"notes": answer.notes, "chart": _list_chart_pairs(answer.result), "alternatives": others}
    return _format_items(answer.result) | exports.format_reading(answer) | details


@router.post("/tables/{id}/run")
def run_form(body: FormRequest, dataset: CurrentDataset, workspace: CurrentWorkspace) -> Json:
    """The result of a form, as a list of items."""
    result = dataset.run_form(body.form, workspace.create_scope(dataset))
    details = {"explanation": result.explanation, "notes": result.notes, "chart": _list_chart_pairs(result)}
    return _format_items(result) | {"form": body.form} | details


@router.post("/tables/{id}/result")
def get_result(body: ResultRequest, dataset: CurrentDataset, workspace: CurrentWorkspace) -> Json:
    """Some rows of a form's result as the page shows them. The first unsorted page has the figure and the notes."""
    result = dataset.run_form(body.form, workspace.create_scope(dataset))
    display, indices = result.display, result.display.indices
    if body.sort is not None and body.sort < len(display.columns):
        indices = display.columns[body.sort].sort_indices(indices, is_descending=body.descending)
    indices = indices[body.start : body.start + body.count]
    rows = zip(indices.tolist(), display.get_readable_rows(indices), display.get_exact_rows(indices), strict=True)
    reply = {
        "columns": [{"header": column.header, "is_measure": column.is_measure} for column in display.columns],
        "total": len(display),
        "rows": [
            {
                "index": index,
                "cells": [text[:_MAX_CELL_CHARACTERS] for text in cells],
                "exact": [text[:_MAX_CELL_CHARACTERS] for text in exact],
            }
            for index, cells, exact in rows
        ],
    }
    if body.start or body.sort is not None:
        return reply
    details = {"figure": result.figure, "explanation": result.explanation, "notes": result.notes}
    return (
        reply | details | {"meanings": list_meanings(body.form, result), "table": dataset.get_table_name(result.table)}
    )


@router.post("/tables/{id}/rows")
def get_rows(body: RowsRequest, dataset: CurrentDataset, workspace: CurrentWorkspace) -> Json:
    """Some stored rows, each with its index, its cells, and the indices of those that a form's result came from."""
    result = (
        dataset.run_form(body.form, workspace.create_scope(dataset)) if body.form and not dataset.is_remote else None
    )
    masks: dict[int, Mask]
    if result is None:
        table, masks = dataset.get_table(body.table or next(iter(dataset.tables))).sample, {}
    elif body.as_shown or body.index is not None:
        table, masks = result.shown.find_sources(body.index)
    else:
        table, masks = result.table, result.cell_masks
    marked = list_marked_rows(masks)
    indices = marked if body.only_marked else range(len(table))
    rows = [
        {
            "row": row,
            "cells": [column[row][:_MAX_CELL_CHARACTERS] for column in table.columns],
            "marked": [index for index, mask in masks.items() if mask[row]],
            "role": "data" if table.body[row] else "total" if table.totals[row] else "heading",
        }
        for row in map(int, indices[body.start : body.start + body.count])
    ]
    return {
        "table": dataset.get_table_name(table),
        "columns": [{"header": column.title, "is_measure": column.kind.value == "number"} for column in table.columns],
        "total": len(indices),
        "marked": len(marked),
        "first_marked": int(marked[0]) if len(marked) else None,
        "rows": rows,
    }


@router.post("/tables/{id}/csv")
def download_csv(body: DownloadRequest, dataset: CurrentDataset, workspace: CurrentWorkspace) -> Response:
    """The whole result of a form, as CSV."""
    result = dataset.run_form(body.form, workspace.create_scope(dataset))
    text = exports.format_result_csv(result.shown if body.with_measure else result)
    return Response(text.encode("utf-8-sig", "replace"), media_type="text/csv")  # the mark tells Excel the encoding


@router.post("/tables/{id}/xlsx")
def download_workbook(body: FormRequest, dataset: CurrentDataset, workspace: CurrentWorkspace) -> Response:
    """The whole result of a form as the page shows it, as an Excel workbook."""
    result = dataset.run_form(body.form, workspace.create_scope(dataset))
    return Response(render_result_workbook(result), media_type=XLSX_MEDIA_TYPE)
