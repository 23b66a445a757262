"""Writing the user's files."""

import os
import shutil
import tempfile
from pathlib import Path

from funql import FunqlError


def write_atomically(path: Path, content: bytes) -> None:
    """After a crash the file is the old one or the new one. A new file is private to the user."""
    if not (path := path.resolve()).parent.is_dir():
        raise FunqlError(f"cannot write {path.name}: there is no directory {path.parent}")
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name[:50]}.", delete_on_close=False) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
        file.close()
        if path.exists():
            shutil.copymode(path, file.name)
        os.replace(file.name, path)
