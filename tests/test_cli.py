import csv
import io
import json
import os
import re
import signal
import subprocess
import sys

import pytest
from conftest import ROOT
from hypothesis import given
from hypothesis import strategies as st
from prompt_toolkit.document import Document

from funql_app.cli.main import app
from funql_app.exports import format_csv
from funql_app.shell import Shell


def test_a_terminal_gets_the_explanation_and_a_pipe_only_the_answer(cli, olympics_path, monkeypatch):
    arguments = "ask", olympics_path, "In which year did Greeece last host?"
    assert cli(*arguments) == (0, "2004\n", "  guess       read 'greeece' as Greece\n")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert re.findall(r"(?m)^  (\w+)", cli(*arguments)[1])[:5] == ["form", "reading", "cells", "confidence", "guess"]


def test_explain_shows_each_step_with_its_rows_and_the_sql(cli, olympics_path):
    out = cli("run", olympics_path, "year(max(year, country(greece, all)))", "--explain")[1]
    assert "1. country(greece, all)\n     2 rows: 1, 4\n  2. max(year, country(greece, all))\n     1 row: 4" in out
    assert "SELECT" in out


@given(st.text(st.sampled_from("=+-@\t\r 1.,a(")))
def test_no_csv_cell_is_a_formula(text):
    ((cell,),) = csv.reader(io.StringIO(format_csv([[text]]), newline=""))
    assert cell in (text, f"'{text}")
    assert cell.strip()[:1] not in ("=", "+", "-", "@") or re.fullmatch(r"[-+][1.,]+ ?", cell)


def test_a_file_of_questions_is_answered_line_for_line(cli, olympics_path, tmp_path):
    (path := tmp_path / "q.txt").write_text(
        "Which city hosted in 1900?\n\nWhen did Brazil host?\r\nhow many rows?", "utf-16"
    )
    assert cli("ask", olympics_path, "--questions", path)[1] == "Paris\n\n6\n"
    rows = list(csv.DictReader(io.StringIO(cli("ask", olympics_path, "--questions", path, "--csv")[1])))
    assert [row["outcome"] for row in rows] == ["answered", "no answer", "answered"]


def test_a_question_on_an_ambiguous_column_does_not_stop_the_others(cli, tmp_path):
    (table := tmp_path / "t.csv").write_text("date,qty\n01/02/2024,1\n03/04/2024,2\n05/02/2024,4\n02/02/2024,8\n")
    (path := tmp_path / "q.txt").write_text("total qty in February 2024\n> and the average?\ntotal qty\n")
    status, output, errors = cli("ask", table, "--questions", path)
    assert (status, output) == (2, "\n\n15\n")
    assert "--dates" in errors.splitlines()[-1]
    cases = [("total qty in February 2024", "13"), ("total qty", "15")]
    path.write_text("".join(json.dumps({"table": "t.csv", "question": q, "answer": [a]}) + "\n" for q, a in cases))
    figures = json.loads(cli("eval", "--examples", path, "--json")[1])
    assert (figures["accuracy"], figures["not_sure"]) == (0.5, 0.5)


def test_a_flag_makes_a_declined_question_exit_1(cli, olympics_path, tmp_path):
    (tmp_path / "q.txt").write_text("When did Brazil host?\nhow many rows?")
    arguments = (["how many rows?"], ["When did Brazil host?"], ["--questions", tmp_path / "q.txt"])
    assert [cli("ask", olympics_path, *item, "--fail-if-declined")[0] for item in arguments] == [0, 1, 1]


def test_a_terminal_gets_readable_numbers_and_a_pipe_exact_ones(cli, monkeypatch):
    arguments = "run", ROOT / "examples/orders.csv", "by(weight_g.sum / 7, first(group(country, all)))"
    assert cli(*arguments)[1] == "SE: 2842.85714285714\n"
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert cli(*arguments)[1].split("\n")[1].split() == ["SE", "2,842.86"]


def test_the_shell_takes_questions_forms_and_other_readings(cli, olympics_path, monkeypatch):
    monkeypatch.setattr(
        "sys.stdin", io.StringIO("card(all)\nyears(all)\nwhich one was best?\n:1\n:explain\n:quit\ncard(all)\n")
    )
    status, out, err = cli("shell", olympics_path)
    other = re.search(r"(?:or|perhaps) :1 .*\(0\.\d+\)  (.*)", out)[1]
    assert (status, out.split("\n")[0], "did you mean 'year'" in err) == (0, "6", True)
    assert f"  form        {other}\n" in out.partition(" :1 ")[2].partition("steps")[0]


def test_the_shell_completes_operators_and_columns(olympics):
    completions = Shell(olympics, None).create_completer().get_completions(Document("max(ci"), None)
    assert {item.text for item in completions} == {"city"}
    assert "card(" in {
        item.text for item in Shell(olympics, None).create_completer().get_completions(Document("c"), None)
    }


@pytest.mark.parametrize("interrupt", [False, True])
def test_a_closed_pipe_and_ctrl_c_end_quietly(tmp_path, interrupt):
    (path := tmp_path / "long.csv").write_text("a\n" + "words\n" * 100_000)
    command = [sys.executable, "-m", "funql_app", "run", path, "a(all)"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"words\n"
        if interrupt:
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        assert process.stderr.read().strip() == b""
        assert process.wait() == 130 * interrupt


def test_the_version_and_completion(cli):
    assert re.fullmatch(r"funql \d+\.\d+\.\d+\n", cli("--version")[1])
    assert "--install-completion" in cli("--help")[1]


@pytest.mark.parametrize("parser", ["t5", "rules", "grammar"])
def test_the_form_in_the_json_runs_to_the_same_answer(cli, olympics_path, parser):
    options = "--json", "--parser", parser, "--min-confidence", 0
    asked = json.loads(cli("ask", olympics_path, "Which city hosted in 1900?", *options)[1])
    for engine in ([], ["--engine", "duckdb"]):
        assert (
            json.loads(cli("run", olympics_path, asked["form"], "--json", *engine)[1])["answer"]
            == asked["answer"]
            == ["Paris"]
        )


def test_no_answer_is_no_error(cli, olympics_path):
    status, out, err = cli("ask", olympics_path, "In which year did Brazil host?")
    assert (status, out, err) == (0, "", "no answer: the table does not mention 'brazil'\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "{table}", "years(all)"], "did you mean 'year'"),
        (["ask", "nowhere.csv", "what?"], "cannot read nowhere.csv"),
        (["ask", "{table}", " "], "no words"),
        (["ask", "{table}", "what?", "--model", "nowhere"], "is not a model"),
        (["describe", "{table}", "--sheet", "x"], "has no sheets"),
        (["eval", "--data", "nowhere"], "funql data"),
        (["eval", "--examples", "{table}"], "line 1 of"),
        (["train", "--out", "x", "--model", "y"], "needs --examples"),
    ],
)
def test_bad_input_exits_2_with_its_cause(cli, olympics_path, arguments, message):
    status, out, err = cli(*(item.format(table=olympics_path) for item in arguments))
    assert (status, out) == (2, "")
    assert message in err


def test_a_table_on_standard_input_sends_no_escape_code_to_the_terminal(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(rb'{"name": "bell\u001b[2J"}')))
    assert cli("run", "-", "name(first(all))")[1] == "bell [2J\n"


def test_csv_sends_no_escape_code_to_a_terminal_and_an_emoji_keeps_its_joiners(cli, tmp_path, monkeypatch):
    family = "\U0001f468\u200d\U0001f469\u200d\U0001f467"
    (path := tmp_path / "a.json").write_text(json.dumps([{"name": f"\x1b[2J{family}"}]))
    assert "\x1b" in cli("run", path, "all", "--csv")[1]
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert cli("run", path, "all", "--csv")[1] == cli("run", path, "all")[1] == f"name\n [2J{family}\n"


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ('"$@" run - all <&-', "standard input is closed"),
        ('"$@" shell $TABLE <&-', "standard input is closed"),
        ('"$@" run $TABLE all >&-', "standard output is closed"),
        ('ulimit -f 1; trap "" XFSZ; PYTHONUNBUFFERED=1 "$@" run $TABLE all --csv > out.csv', "too large"),
        ('"$@" run $TABLE all --csv > /dev/full', "No space left"),
    ],
)
def test_a_closed_stream_or_a_full_disk_exits_2(tmp_path, script, message):
    (tmp_path / "a.csv").write_text("name\n" + "words\n" * 5000)
    command = ["sh", "-c", script, "sh", sys.executable, "-B", "-m", "funql_app"]
    process = subprocess.run(command, cwd=tmp_path, env=os.environ | {"TABLE": "a.csv"}, capture_output=True, text=True)
    assert (process.returncode, message in process.stderr, "Traceback" in process.stderr) == (2, True, False)


def test_no_command_overwrites_its_input(cli, olympics_path, tmp_path):
    (table_path := tmp_path / "table.csv").write_text(content := olympics_path.read_text())
    example = json.dumps({"table": "table.csv", "question": "how many rows?", "answer": ["6"]})
    (examples_path := tmp_path / "examples.jsonl").write_text(example)
    for path in (examples_path, table_path):
        assert cli("eval", "--examples", examples_path, "--predictions", path)[0] == 2
    assert cli("serve", "--examples", table_path, "--port", 0)[0] == 2
    assert (examples_path.read_text(), table_path.read_text()) == (example, content)


def test_json_has_typed_rows_and_the_readers_notes(cli, tmp_path):
    (path := tmp_path / "a.csv").write_text("Sales\n\nregion,qty\nEast,2\nWest,3.5\nTotal,5.5\n")
    result = json.loads(cli("run", path, "by(qty.sum, group(region, all))", "--json")[1])
    assert (result["headers"], result["values"]) == (["region", "total qty"], [["East", 2], ["West", 3.5]])
    assert "set aside as totals: row 3" in result["notes"]


def test_describe_and_sql(cli, olympics_path):
    assert re.search(r"nations +number +0 +5 +12 to 204", cli("describe", olympics_path)[1])
    assert "'athens'" in cli("sql", olympics_path, "card(city(athens, all))")[1]


def test_eval_scores_a_file_of_examples_by_kind(cli, olympics_path, tmp_path):
    cases = [
        ("Which city hosted in 1900?", "paris", "a"),
        ("Which city hosted in 1896?", "Rome", "b"),
        ("In which year did Brazil host?", [], "a"),
    ]
    lines = (
        json.dumps({"table": str(olympics_path), "question": q, "answer": a, "kind": kind}) for q, a, kind in cases
    )
    (tmp_path / "cases.jsonl").write_text("\n".join(lines))
    figures = json.loads(
        cli("eval", "--examples", tmp_path / "cases.jsonl", "--json", "--predictions", tmp_path / "out")[1]
    )
    assert (figures["kinds"]["a"]["accuracy"], figures["kinds"]["b"]["wrong"]) == (1, 1)
    assert (tmp_path / "out").read_text() == "cases-1\tParis\ncases-2\tAthens\ncases-3\n"


def test_search_writes_each_questions_forms(cli, synthetic_dataset, tmp_path):
    status, out, _ = cli(
        "search",
        "--data",
        synthetic_dataset,
        "--work",
        tmp_path,
        "--limit",
        5,
        "--workers",
        1,
        "--out",
        tmp_path / "forms",
    )
    assert (status, out.startswith("5 of 5")) == (0, True)
    assert "player(max(points, all))" in json.loads((tmp_path / "forms").read_text().splitlines()[0])["forms"]


def test_every_command_is_documented():
    manual = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "docs").glob("*.md"))
    names = [command.name or command.callback.__name__ for command in app.registered_commands]
    assert [name for name in names if f"funql {name}" not in manual] == []


def test_order_by_applies_to_a_chosen_sheet(cli, tmp_path):
    (path := tmp_path / "a.html").write_text("<table><tr><th>name<th>n<tr><td>a<td>9<tr><td>b<td>1</table>")
    assert cli("run", path, "--sheet", 1, "--order-by", "n", "name(first(all))")[:2] == (0, "b\n")


def test_a_table_on_standard_input_can_be_ordered(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"year,city\n2,Oslo\n1,Rome\n")))
    assert cli("run", "-", "city(first(all))", "--order-by", "year")[1] == "Rome\n"
