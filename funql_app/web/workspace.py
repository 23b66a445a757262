"""The state of one server: its data, its threads, and the glossary and examples that the page adds to."""

import hashlib
import io
import os
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request

import funql
from funql.binding import Scope
from funql.readers import ReadOptions
from funql.sources.files import load_files
from funql.sources.kinds import is_database
from funql_app.configured_parser import ConfiguredParser
from funql_app.sources import Data, Source, get_standard_input
from funql_app.web.datasets import Dataset, DatasetCache
from funql_app.web.errors import NotFoundError
from funql_app.web.thread_store import Thread, ThreadStore
from parser_model.corrections import load_examples


def load_content(content: bytes, name: str, **options: Any) -> funql.Table:
    file = io.BytesIO(content)
    file.name = name
    return funql.Table.load(file, **options)


def _load_source(source: Source) -> Data:
    """A workbook is a database of its sheets, unless it has only one."""
    data = source.with_all_sheets().load()
    is_one_sheet = isinstance(data, funql.Database) and len(data.tables) == 1 and not is_database(source.location)
    return next(iter(data.tables.values())) if is_one_sheet and isinstance(data, funql.Database) else data


def _load_uploads(paths: list[Path], options: dict[str, Any]) -> Data:
    try:
        if len(paths) == 1:
            return _load_source(Source(str(paths[0]), **options))
        if database := next(filter(is_database, paths), None):
            raise funql.TableError(f"{database.name} is a database, which opens only by itself")
        tables, _ = load_files(paths, ReadOptions(**options))
        return funql.Database(tables)
    except funql.TableError as error:  # the user knows the files by their own names
        raise funql.TableError(error.message.replace(f"{paths[0].parent}{os.sep}", ""), hint=error.hint) from error


@dataclass(frozen=True)
class StartupSource:
    """The data that the command named."""

    source: Source
    dataset: Dataset
    content: bytes = b""
    """Of standard input."""

    @classmethod
    def load(cls, source: Source) -> StartupSource:
        if source.location != "-":
            return cls(source, Dataset(source.name, _load_source(source)))
        content = get_standard_input().buffer.read()
        table = load_content(content, source.name, sheet=source.sheet, **source.read_options)
        return cls(source, Dataset(source.name, table), content)

    @property
    def location(self) -> str:
        """What a thread stores of it. Of a URL that is a slow digest, since the URL may hold a password."""
        if os.path.exists(location := self.source.location):
            return os.path.abspath(location)
        return "" if location == "-" else _digest_url(location)


@lru_cache(maxsize=1)
def _digest_url(url: str) -> str:
    return hashlib.scrypt(url.encode(), salt=b"funql", n=1 << 14, r=8, p=1, dklen=8).hex()


@lru_cache(maxsize=4)
def _read_saved_files(glossary: Path | None, examples: Path | None, _versions: object) -> dict[str, Any]:
    return {"glossary": funql.Glossary.load(glossary) if glossary else None, "examples": load_examples(examples)}


@dataclass(frozen=True)
class Workspace:
    base_configured_parser: ConfiguredParser
    threads: ThreadStore
    glossary_path: Path
    examples_path: Path
    launch: StartupSource | None = None
    datasets: DatasetCache = field(default_factory=DatasetCache)

    @property
    def configured_parser(self) -> ConfiguredParser:
        """It has the glossary and the examples as they are on disk now."""
        paths = [
            path if path.exists() and path.stat().st_size else None for path in (self.glossary_path, self.examples_path)
        ]
        versions = tuple(path and (path.stat().st_mtime_ns, path.stat().st_size) for path in paths)
        return replace(self.base_configured_parser, **_read_saved_files(*paths, versions))

    def create_scope(self, dataset: Dataset) -> Scope:
        return self.configured_parser.create_scope(dataset.data)

    def _load_dataset(self, thread: Thread) -> Dataset:
        if self.launch and thread.location and thread.location == self.launch.location:
            if thread.options == self.launch.source.given_options:
                return self.launch.dataset
            source = Source(self.launch.source.location, **thread.options)
        elif os.path.isabs(thread.location):
            source = Source(thread.location, **thread.options)
        elif paths := self.threads.list_files(thread):
            return Dataset(", ".join(path.name for path in paths), _load_uploads(paths, thread.options))
        else:
            raise funql.FunqlError("to open this thread, name its database again: funql serve URL")
        return Dataset(source.name, _load_source(source))

    def open_thread(self, thread: Thread) -> Dataset:
        return self.datasets.get_or_load(get_cache_key(thread), lambda: self._load_dataset(thread))

    def get_dataset(self, dataset_id: str) -> Dataset:
        """`dataset_id` is that of an upload, of the command's data, or of a thread."""
        if self.launch and dataset_id == self.launch.dataset.id:
            return self.launch.dataset
        if dataset := self.datasets.get(dataset_id):
            return dataset
        if thread := self.threads.find_thread(dataset_id):
            return self.open_thread(thread)
        raise NotFoundError("the server no longer holds this table: open it again")


def get_cache_key(thread: Thread) -> tuple[object, ...]:
    return thread.id, *sorted(thread.options.items())


def _get_workspace(request: Request) -> Workspace:
    return request.app.state.workspace


CurrentWorkspace = Annotated[Workspace, Depends(_get_workspace)]


def _get_dataset(id: str, workspace: CurrentWorkspace) -> Dataset:
    return workspace.get_dataset(id)


CurrentDataset = Annotated[Dataset, Depends(_get_dataset)]
