import numpy as np
import pytest

import funql
from parser_model.evaluation.scoring import Target
from parser_model.linking import link_question
from parser_model.search import find_consistent_paths
from parser_model.steps import Machine
from parser_model.steps.lookahead import RESULT_FEATURES
from parser_model.t5.beam import BeamConfig, decode_beam
from parser_model.t5.verifier import UNTRAINED_WEIGHTS, RerankerInput


@pytest.mark.parametrize(
    ("question", "answer", "form"),
    [
        ("how many games were in athens?", ["2"], "card(city(athens, all))"),
        ("which year did greece last host?", ["2004"], "year(max(year, country(greece, all)))"),
        ("which city hosted after the french?", ["St Louis"], "city(next(country(france, all)))"),
        ("which country hosted most often?", ["Greece"], "country(max(count, group(country, all)))"),
        ("total nations before 1904?", ["38"], "sum(nations(lt(year, 1904, all)))"),
        (
            "how many more nations were in bejing than in paris?",
            ["180"],
            "abs(nations(city(beijing, all)) - nations(city(paris, all)))",
        ),
    ],
)
def test_the_search_finds_the_intended_form_and_only_consistent_ones(olympics, question, answer, form):
    machine, target = Machine(link_question(question, olympics)), Target(answer)
    forms = [str(machine.build_form(scored_path.path)) for scored_path in find_consistent_paths(machine, target, 64)]
    assert form in forms[:3]
    assert all(target.accepts(funql.run(text, olympics).texts) for text in forms)


def create_scripted_scorer(machine, script):
    """Return a scorer whose logit for a step is `script[depth][template]`, or -30 by default."""

    def score_steps(prefixes, arrivals):
        scripted_logits = [script[len(prefix)] if len(prefix) < len(script) else {} for prefix in prefixes]
        logits = np.array(
            [
                [logit_by_template.get(str(step.template), -30) for step in machine.steps]
                for logit_by_template in scripted_logits
            ],
            np.float32,
        )
        return (
            logits,
            np.zeros((len(prefixes), len(RESULT_FEATURES)), np.float32),
            np.zeros((len(machine.steps), len(RESULT_FEATURES)), np.float32),
        )

    return score_steps


def propose_scripted(table, question, script):
    machine = Machine(link_question(question, table))
    return RerankerInput.from_beam(
        machine, decode_beam(machine, create_scripted_scorer(machine, script), BeamConfig())
    ).build_proposal(UNTRAINED_WEIGHTS | {"none": -30})


def test_forms_with_one_answer_pool_their_probability(olympics):
    first = {"first($0)": np.log(0.4), "last($0)": np.log(0.35), "max(year, $0)": np.log(0.25)}
    best, second, *_ = propose_scripted(olympics, "which city was last?", [first, {"city($0)": 0}]).candidates
    assert (str(best.form), best.probability) == ("city(last(all))", pytest.approx(0.6))
    assert (str(second.form), second.probability) == ("city(first(all))", pytest.approx(0.4))


def test_a_step_that_fails_to_run_is_skipped(olympics):
    script = [{"city(london, $0)": 0}, {"next($0)": 5, "prev($0)": 0}, {"city($0)": 0}]
    best = propose_scripted(olympics, "which city is next to london?", script).candidates[0]
    assert (str(best.form), best.probability) == ("city(prev(city(london, all)))", pytest.approx(1))


def test_a_condition_that_matches_no_row_gives_an_empty_candidate(olympics):
    script = [{"country(china, $0)": 0}, {"year(1900, $0)": 3, "city($0)": 0}, {"$0": 0}]
    assert (
        str(propose_scripted(olympics, "which city in china hosted in 1900?", script).empty_candidate.form)
        == "year(1900, country(china, all))"
    )
