"""`funql shell`: a conversation of questions and forms at a prompt."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.history import FileHistory, InMemoryHistory

import funql
from funql.binding import build_column_name
from funql.operators import FUNCTIONS, OPERATORS
from funql_app import printing
from funql_app.configured_parser import ConfiguredParser, list_alternatives
from funql_app.files import write_atomically
from funql_app.reports.definition import READ_OPTION_TYPES, Query, Report
from funql_app.sources import Data, get_standard_input, list_named_tables
from parser_model import Answer
from parser_model.answers import create_form_answer

_HELP = """Type a question, or a form such as card(all). A question may follow up the last answer. Tab completes.
  :1, :2, :3   take that other reading of the last question
  :new         forget the last answer
  :explain     the last answer step by step, and its SQL
  :columns     how the data was read
  :save FILE   save the answers so far, for funql report
  :quit        or Ctrl-D"""
_FORM = re.compile(r"\(*(?:[\w.]+|`[^`]+`[\w.]*)\(|(?:all|totals)$")
_MAX_ROWS = 40


@dataclass
class Shell:
    data: Data
    configured_parser: ConfiguredParser
    history: Path | None = None
    read_options: dict[str, Any] = field(default_factory=dict)
    last_question: str = ""
    last_answer: Answer | None = None
    alternatives: list[Answer] = field(default_factory=list)
    queries: list[Query] = field(default_factory=list)

    def create_completer(self) -> WordCompleter:
        tables = list_named_tables(self.data)
        meanings = {
            str(build_column_name(column)): column.kind.value
            for table in tables.values()
            for column in table.sample.columns
        }
        meanings |= {
            f"{name}(": overloads[0].usage for name, overloads in (FUNCTIONS | OPERATORS).items() if name.isidentifier()
        }
        words = [*meanings, *tables, "totals", ":help", *re.findall(r":[a-z]+", _HELP)]
        return WordCompleter(words, ignore_case=True, meta_dict=meanings, pattern=re.compile(r"[:`]?\w*"))

    def _iter_lines(self) -> Iterator[str]:
        if not get_standard_input().isatty():
            yield from sys.stdin
            return
        for name, table in list_named_tables(self.data).items():
            title = "Columns" if name == "all" else name
            print(printing.replace_controls(f"{title}: {', '.join(table.columns_by_name)}"))
        print(_HELP)
        if self.history:
            self.history.touch(mode=0o600)
        history = FileHistory(self.history) if self.history else InMemoryHistory()
        session = PromptSession[str](
            "funql> ", history=history, completer=self.create_completer(), complete_while_typing=False
        )
        while True:
            try:
                yield session.prompt()
            except KeyboardInterrupt:
                continue
            except EOFError:
                return

    def run_loop(self) -> None:
        for line in filter(None, map(str.strip, self._iter_lines())):
            if line in (":quit", ":q", "quit", "exit"):
                return
            try:
                self._handle_line(line)
            except BrokenPipeError:
                raise
            except (funql.FunqlError, OSError) as error:
                printing.print_error(error)
            except KeyboardInterrupt:
                print("stopped")

    def _handle_line(self, line: str) -> None:
        scope = self.configured_parser.create_scope(self.data)
        if line in (":help", "help", "?"):
            print(_HELP)
        elif line == ":new":
            self.last_answer, self.alternatives = None, []
        elif line == ":columns":
            printing.print_description(funql.describe(scope))
        elif line == ":explain":
            if not (self.last_answer and self.last_answer.result):
                raise funql.FunqlError("there is no answer to explain yet")
            printing.print_steps(self.last_answer.form, scope)
        elif line.split()[0] == ":save":
            self._save_report(line.removeprefix(":save").strip())
        elif line.startswith(":"):
            self._take_alternative(line[1:])
        elif _FORM.match(line) or line in list_named_tables(self.data):
            printing.print_result(result := funql.run(line, scope), _MAX_ROWS)
            printing.print_notes(result)
            self._record_answer(result.explanation, create_form_answer("", line, result))
        else:
            answer = self.configured_parser.ask(
                scope, line, self.last_answer if self.configured_parser.takes_follow_ups else None
            )
            self._record_answer(line, answer)
            printing.print_answer(answer, _MAX_ROWS, numbers_alternatives=True)

    def _record_answer(self, question: str, answer: Answer) -> None:
        self.last_question, self.last_answer, self.alternatives = question, answer, list_alternatives(answer)
        if answer.result:
            self.queries.append(Query(question, answer.form))

    def _take_alternative(self, number: str) -> None:
        others = {str(index): other for index, other in enumerate(self.alternatives, 1)}
        if number not in others:
            noun = "reading" if number.isdigit() else "command"
            raise funql.FunqlError(f"there is no {noun} :{number}", hint="Try :help.")
        if self.last_answer and self.last_answer.result:
            self.queries.pop()
        self.last_answer = others[number]
        self.queries.append(Query(self.last_question, self.last_answer.form))
        printing.print_answer(self.last_answer, _MAX_ROWS)

    def _save_report(self, name: str) -> None:
        path = Path(name).expanduser()
        if not self.queries:
            raise funql.FunqlError("there is no answer to save yet")
        if path.exists():
            raise funql.FunqlError(f"{path} already exists", hint="Name a new file after :save.")
        options = {name: value for name, value in self.read_options.items() if name in READ_OPTION_TYPES}
        write_atomically(path, Report(path.stem, self.queries, options).to_toml().encode(errors="replace"))
        print(f"the report is in {path}")
