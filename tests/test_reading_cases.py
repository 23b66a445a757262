"""Small files that are easy to misread. Each gives the right answer, or the cause where its case allows that."""

import json
import math
from pathlib import Path

import pytest

DIRECTORY = Path(__file__).parent / "fixtures/reading"
CASES = [json.loads(line) for line in (DIRECTORY / "cases.jsonl").read_text(encoding="utf-8").splitlines()]


def is_equal(given, expected, is_exact):
    def match_item(text, expected_text):
        try:
            return math.isclose(float(text), float(expected_text), rel_tol=1e-5) and not is_exact
        except ValueError:
            return False

    return len(given) == len(expected) and all(a == b or match_item(a, b) for a, b in zip(given, expected, strict=True))


def run_case(cli, case, *flags):
    command = ("run", case["form"]) if "form" in case else ("ask", case["question"])
    status, out, err = cli(command[0], DIRECTORY / "tables" / case["table"], command[1], "--json", *flags)
    return status, json.loads(out) if out else {"answer": None, "notes": [], "error": err}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_the_answer_is_right_or_the_cause_is_named(cli, case):
    status, result = run_case(cli, case, *case.get("flags", []))
    if status:
        assert status == 2 and (case["answer"] is None or case.get("or_refused")), result
    elif case["answer"] is None or not is_equal(result["answer"], case["answer"], case.get("exact")):
        noted = case.get("or_noted")
        assert noted and result["notes"] and (noted is True or is_equal(result["answer"], noted, False)), result


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_the_answer_is_the_same_in_place(cli, case):
    flags = [flag for flag in case.get("flags", []) if flag != "--in-place"]
    (status, loaded), (in_place_status, in_place) = (
        run_case(cli, case, *flags, *extra) for extra in ([], ["--in-place"])
    )
    assert (in_place_status, in_place["answer"]) == (status, loaded["answer"]), in_place
    assert in_place["notes"] == loaded["notes"]
