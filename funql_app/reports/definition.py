"""A report's file, which is TOML, and running it."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

import funql
from funql.binding import Scope

FORMAT_VERSION = 1
READ_OPTION_TYPES: dict[str, type] = {"all_sheets": bool, "header_row": int} | dict.fromkeys(
    ("sheet", "table", "schema", "order_by", "dates", "decimal", "encoding", "totals", "blanks"), str
)
_HINT = 'A report has a section [[answers]] for each question, with the lines question = "..." and form = "...".'


class Query(NamedTuple):
    question: str
    form: str


class Section(NamedTuple):
    question: str
    form: str
    result: funql.Result


@dataclass(frozen=True)
class Report:
    title: str
    queries: list[Query]
    read_options: dict[str, Any] = field(default_factory=dict)

    def to_toml(self) -> str:
        document = {"format_version": FORMAT_VERSION, "title": self.title}
        document |= {"read": self.read_options} if self.read_options else {}
        document |= {"answers": [query._asdict() for query in self.queries]}
        return f"# Run this on new data with: funql report FILE DATA\n{tomlkit.dumps(document)}"

    def run(self, scope: Scope) -> list[Section]:
        """Raise one error that names every question whose form no longer runs."""
        sections, failures = [], []
        for number, query in enumerate(self.queries, 1):
            try:
                sections.append(Section(*query, funql.run(query.form, scope)))
            except funql.FunqlError as error:
                failures.append(f"question {number} ({query.question}): {error}")
        if failures:
            raise funql.FunqlError("the report does not run on this data\n" + "\n".join(failures))
        return sections


def read_report(path: Path) -> Report:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise funql.FunqlError(f"cannot read the report {path}: {error}", hint=_HINT) from error
    if (version := document.get("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise funql.FunqlError(f"{path} has format_version {version!r}, and this funql reads {FORMAT_VERSION}")
    answers, options = document.get("answers"), document.get("read", {})
    if not isinstance(answers, list) or not answers or not isinstance(options, dict):
        raise funql.FunqlError(f"{path} is not a report", hint=_HINT)
    for name, value in options.items():
        if type(value) is not READ_OPTION_TYPES.get(name):
            hint = f"The options are: {', '.join(READ_OPTION_TYPES)}"
            raise funql.FunqlError(f"{path} has the invalid option {name} = {value!r} under [read]", hint=hint)
    queries = []
    for number, answer in enumerate(answers, 1):
        match answer:
            case {"question": str(question), "form": str(form)}:
                queries.append(Query(question, form))
            case _:
                raise funql.FunqlError(f"answer {number} of {path} lacks its question or its form", hint=_HINT)
    return Report(str(document.get("title", path.stem)), queries, options)
