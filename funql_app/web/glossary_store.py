"""The glossary file, to which the page adds the terms that a user defines from a chosen reading."""

from pathlib import Path

import tomlkit
from filelock import FileLock

import funql
from funql_app.files import write_atomically
from funql_app.web.meanings import Meaning


def save_term(path: Path, term: str, meaning: Meaning) -> None:
    """Define or redefine `term`. The rest of the file keeps its layout and its comments."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock"), mode=0o600):
        if path.exists():
            funql.Glossary.load(path)
        document = tomlkit.parse(path.read_text(encoding="utf-8-sig") if path.exists() else "")
        sections = {title.lower(): title for title in document}
        for name in ("columns", "values", "measures", "conditions"):
            document.get(sections.get(name, name), {}).pop(term, None)
        definition: object = meaning.definition
        if isinstance(meaning.definition, dict):
            (definition := tomlkit.inline_table()).update(meaning.definition)
        document.setdefault(sections.get(meaning.section, meaning.section), tomlkit.table())[term] = definition
        funql.Glossary.load(document.unwrap())
        write_atomically(path, tomlkit.dumps(document).encode())
