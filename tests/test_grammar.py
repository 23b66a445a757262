from itertools import islice, pairwise

import pytest

import funql
import parser_model
from parser_model.evaluation.wtq import read_split
from parser_model.grammar import training
from parser_model.grammar.estimation import iter_estimates
from parser_model.grammar.graph import Derivations, ExplanationGraph
from parser_model.linking import link_question
from parser_model.parsers import load_parser
from parser_model.steps import Machine


def build_derivations(value, clause):
    """For `s(X,p) :- p(X), p(X).` and `s(X,q) :- q(X).` The first clause fails where its two draws differ."""
    graph, leaves = Derivations(), {}
    first, second = (graph.add_edge(0, ("s", name)) for name in "pq")
    for x in "ab":
        leaves[x, "p"] = graph.add_edge(graph.add_edge(first, ("p", x)), ("p", x))
        leaves[x, "q"] = graph.add_edge(second, ("q", x))
    graph.add_explanation(leaves[value, clause])
    return graph.pack_arrays()


def fit_probabilities(method):
    observations = [("a", "p")] * 4 + [("a", "q")] * 3 + [("b", "p")] * 2 + [("b", "q")] * 3
    graph = ExplanationGraph([build_derivations(*observation) for observation in observations])
    probabilities = dict(
        zip(graph.choices, next(islice(iter_estimates(graph, method, 0), 200, None)).probabilities, strict=True)
    )
    return [probabilities[choice] for choice in (("s", "p"), ("p", "a"), ("q", "a"))]


def test_fam_converges_to_known_estimate_and_plain_em_does_not():
    assert fit_probabilities("fam") == pytest.approx([0.6602, 0.5858, 0.5], abs=1e-4)
    assert fit_probabilities("em") == pytest.approx([0.5, 2 / 3, 0.5])


def test_objective_is_non_decreasing(synthetic_dataset):
    graph = training.build_graph(read_split(synthetic_dataset, "train"), 1)
    objectives = [estimate.objective for estimate in islice(iter_estimates(graph, "fam", 0.01), 30)]
    assert all(current >= previous - 1e-6 for previous, current in pairwise(objectives))
    assert objectives[-1] > objectives[0] + 100


def test_learnt_words_generalize_to_unseen_columns(cli, synthetic_dataset, tmp_path):
    assert (
        cli("train", "--parser", "grammar", "--data", synthetic_dataset, "--out", tmp_path / "m", "--workers", 1)[0]
        == 0
    )
    table = funql.Table.from_rows(
        ["Ship", "Tonnage"], [["Ayla", "50"], ["Brisa", "70"], ["Coral", "20"], ["Dune", "30"]]
    )
    for word, ship in (("zorp", "Brisa"), ("blim", "Coral")):
        question = f"which ship has the {word} tonnage?"
        assert parser_model.ask(table, question, parser="grammar", model=tmp_path / "m", min_confidence=0).texts == (
            ship,
        )


def test_question_words_select_lookup_or_count(olympics):
    def predict_form(question):
        return parser_model.ask(olympics, question, parser="grammar", min_confidence=0).form

    assert predict_form("how many nations were in paris?") == "nations(city(paris, all))"
    assert predict_form("how many times was athens the city?") == "card(city(athens, all))"


def test_viterbi_returns_n_best_forms_by_descending_probability(olympics):
    n_best = load_parser("grammar").decode_viterbi(Machine(link_question("which city hosted first?", olympics)), 5)
    probabilities = [probability for _, probability in n_best]
    assert (len({state.path for state, _ in n_best}), probabilities) == (5, sorted(probabilities, reverse=True))
    assert n_best[0][0].answer.format_items() == ["Athens"]
