"""The manual's examples run: every `funql` command in a block with no language, and every Python block."""

import re
import runpy
import shlex

import pytest
from conftest import ROOT

from funql.columns import VIEWS

PAGES = {path.name: path.read_text(encoding="utf-8") for path in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))}
BLOCKS = [block for page in PAGES.values() for block in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page)]
EXAMPLES = [
    example
    for language, code in BLOCKS
    for example in re.findall(r"(?m)^(?:\$ )?funql (.*)\n((?:(?!\$ ).*\n)*)", code)
    if not language
]


@pytest.fixture(autouse=True)
def change_to_checkout(monkeypatch):
    monkeypatch.chdir(ROOT)


def mask_confidences(output):
    """Another processor's arithmetic may move a confidence by its last digit."""
    return re.sub(r"(?<=confidence  0\.)\d\d|(?<=  \(0\.)\d\d(?=\))", "", output)


@pytest.mark.parametrize(("command", "expected"), EXAMPLES, ids=[command for command, _ in EXAMPLES])
def test_a_command_prints_what_the_page_shows(cli, monkeypatch, command, expected):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    status, out, _ = cli(*shlex.split(command))
    assert (status, mask_confidences(out)) == (0, mask_confidences(expected))


@pytest.mark.parametrize("code", [code for language, code in BLOCKS if language == "python"], ids=lambda _: "")
def test_a_python_example(code):
    assert "assert" in code
    exec(code, {})


def test_the_table_of_operators_is_the_registrys():
    assert runpy.run_path(ROOT / "experiments/operator_table.py")["render_page"]() == PAGES["operators.md"]


def test_every_view_is_documented():
    assert set(VIEWS) <= set(re.findall(r"`(\w+)`", PAGES["language.md"]))


def test_every_link_has_a_target():
    for path in (ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md")):
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]+))?\)", path.read_text(encoding="utf-8")):
            target_path = path.parent / target if target else path
            assert target_path.exists(), (path.name, target)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target_path.read_text(encoding="utf-8"))
                assert anchor in [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]
