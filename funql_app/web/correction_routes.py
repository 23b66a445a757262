"""The API that saves an example or a glossary term."""

from fastapi import APIRouter
from pydantic import Field

import funql
from funql_app.web.example_store import save_example
from funql_app.web.glossary_store import save_term
from funql_app.web.meanings import Meaning
from funql_app.web.schemas import FormRequest, Json, QuestionRequest
from funql_app.web.workspace import CurrentDataset, CurrentWorkspace
from parser_model.linking.question import Question

_MAX_EXAMPLE_ITEMS = 1000
router = APIRouter(prefix="/api")


class PreviousTurn(QuestionRequest, FormRequest):
    pass


class ExampleRequest(QuestionRequest):
    form: str = Field("", description="The form that gives the right answer.")
    answer: list[str] | None = Field(None, description="Or the right answer itself; empty if the table holds none.")
    table: str = Field("", description="Of a database, if there is no form.")
    previous: PreviousTurn | None = Field(None, description="What the question follows up.")


class TermRequest(Meaning):
    term: str = Field(max_length=200)


@router.post("/tables/{id}/keep")
def add_example(body: ExampleRequest, dataset: CurrentDataset, workspace: CurrentWorkspace) -> Json:
    """Adds a question and its right answer to the examples file."""
    Question.read(body.question)
    if bool(body.form) == (body.answer is not None):
        raise funql.FunqlError("exactly one of form and answer is required")
    scope = workspace.create_scope(dataset)
    results = [dataset.run_form(item.form, scope) for item in (body, body.previous) if item and item.form]
    answer = results[0].texts if body.form else body.answer or []
    if len(answer) > _MAX_EXAMPLE_ITEMS:
        raise funql.FunqlError(
            f"an example's answer has up to {_MAX_EXAMPLE_ITEMS:,} rows, and this has {len(answer):,}"
        )
    fields: Json = {"question": body.question, "answer": answer, "form": body.form}
    fields |= {"previous": body.previous.model_dump()} if body.previous else {}
    count = save_example(workspace.examples_path, dataset, scope, fields, results, body.table)
    applies = bool(body.form or not body.answer or workspace.configured_parser.ask(dataset.data, body.question).result)
    return {"file": str(workspace.examples_path), "examples": count, "applies": applies}


@router.post("/terms")
def add_term(body: TermRequest, workspace: CurrentWorkspace) -> Json:
    """Adds a term to the glossary file."""
    save_term(workspace.glossary_path, " ".join(body.term.split()), body)
    return {"file": str(workspace.glossary_path)}
