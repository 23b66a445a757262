"""Threads on disk: for each, a directory with `thread.json` and, in `data`, the files that were uploaded."""

import re
import secrets
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, Literal

from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError

from funql import FunqlError
from funql_app.files import write_atomically
from funql_app.web.errors import NotFoundError

_THREAD_FILE, _MAX_NAME_BYTES = "thread.json", 200
_THREAD_ID = re.compile(r"[0-9a-f]{20}")


class Reading(BaseModel):
    form: str
    explanation: str
    confidence: float
    preview: str
    turn_form: str


class Entry(BaseModel):
    """A question and its form. The result is computed from the data whenever it is shown."""

    id: str = Field(default_factory=lambda: secrets.token_hex(4))
    question: str
    form: str = ""
    outcome: str = "answered"
    reason: str = ""
    confidence: float | None = None
    """None if the user chose the form."""
    guesses: list[str] = []
    alternatives: list[Reading] = []
    after: str | None = None
    """The id of the entry that it follows."""
    turn_form: str = ""
    """What a follow-up is given."""
    turn_confidence: float = 1


class Thread(BaseModel):
    format_version: Literal[1] = 1
    id: str = Field(default_factory=lambda: secrets.token_hex(10))
    title: str
    location: str = ""
    """The path that the command named, or a digest of its URL. Empty for uploads."""
    options: dict[str, Any] = {}
    updated: float = Field(default_factory=time.time)
    entries: list[Entry] = []

    def get_entry(self, entry_id: str) -> Entry:
        if entry := next((entry for entry in self.entries if entry.id == entry_id), None):
            return entry
        raise NotFoundError("there is no such answer; it may have been deleted")


def _to_file_name(name: str) -> str:
    """Return the last part of a client's path, without what a file system refuses."""
    name = re.sub(r'[\x00-\x1f<>:"|?*]', "_", re.split(r"[/\\]", name)[-1]).strip(". ")
    return name.encode(errors="replace")[-_MAX_NAME_BYTES:].decode(errors="ignore") or "upload"


class ThreadStore:
    """It creates nothing until a thread is saved."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory / "threads"

    def list_files(self, thread: Thread) -> list[Path]:
        return sorted((self.directory / thread.id / "data").glob("*"))

    def find_thread(self, thread_id: str) -> Thread | None:
        if not _THREAD_ID.fullmatch(thread_id) or not (path := self.directory / thread_id / _THREAD_FILE).exists():
            return None
        try:
            return Thread.model_validate_json(path.read_bytes())
        except ValidationError as error:
            raise FunqlError(f"{path} is damaged, or was written by a later funql") from error

    def read_thread(self, thread_id: str) -> Thread:
        if thread := self.find_thread(thread_id):
            return thread
        raise NotFoundError("there is no such thread; it may have been deleted")

    def list_threads(self) -> list[Thread]:
        """The last updated comes first. One that cannot be read is listed, so that it can be deleted."""
        threads: list[Thread] = []
        for path in self.directory.glob(f"*/{_THREAD_FILE}"):
            try:
                threads += filter(None, [self.find_thread(path.parent.name)])
            except FunqlError:
                threads.append(Thread(id=path.parent.name, title="(unreadable)", updated=0))
        return sorted(threads, key=lambda thread: -thread.updated)

    def _write_thread(self, thread: Thread) -> None:
        write_atomically(self.directory / thread.id / _THREAD_FILE, thread.model_dump_json(indent=1).encode())

    @contextmanager
    def create_thread(self, thread: Thread, files: Iterable[tuple[str, BinaryIO]] = ()) -> Iterator[None]:
        """Store `files` for the block. The thread is saved if the block succeeds, and otherwise they are removed."""
        data_directory = self.directory / thread.id / "data"
        for directory in (self.directory.parent, self.directory, data_directory.parent, data_directory):
            directory.mkdir(0o700, parents=True, exist_ok=True)
        try:
            for name, file in files:
                if (path := data_directory / _to_file_name(name)).exists():
                    raise FunqlError(f"two of the files are named {path.name}")
                write_atomically(path, file.read())
            yield
            self._write_thread(thread)
        except BaseException:
            shutil.rmtree(data_directory.parent)
            raise

    @contextmanager
    def update_thread(self, thread_id: str) -> Iterator[Thread]:
        """Save the block's changes to the thread if it succeeds. Several servers may share the directory."""
        self.read_thread(thread_id)
        with FileLock(self.directory / ".lock", mode=0o600):
            yield (thread := self.read_thread(thread_id))
            thread.updated = time.time()
            self._write_thread(thread)

    def delete_thread(self, thread_id: str) -> None:
        if _THREAD_ID.fullmatch(thread_id) and self.directory.exists():
            with FileLock(self.directory / ".lock", mode=0o600), suppress(FileNotFoundError):
                shutil.rmtree(self.directory / thread_id)
