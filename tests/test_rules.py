import pytest

import funql
import parser_model
from funql.binding import Scope
from parser_model.answering import answer_question
from parser_model.linking import link_question
from parser_model.model_directory import get_shipped_directory
from parser_model.proposals import Provenance
from parser_model.rules.abduction import MissingOperand
from parser_model.rules.annotator import Annotations
from parser_model.rules.model import Model
from parser_model.rules.parsing import list_parses
from parser_model.rules.predictor import EMBEDDING_SIZE, Predictor
from parser_model.rules.semantics import QuestionType
from parser_model.steps.context import QuestionContext

FILMS = funql.Table.from_rows(
    ["Year", "Title", "Role", "Studio", "Awards"],
    [
        ["1999", "Glass Harbor", "Nurse", "Orbit", "1"],
        ["2002", "Paper Moths", "Producer", "Lumen", "4"],
        ["2005", "Cold Orchard", "Pilot", "Orbit", "2"],
        ["2009", "Salt Road", "Judge", "Vesta", "7"],
    ],
)

QUESTION_TYPE_CASES = {
    "SORT_DIM": ("which title won the most awards?", ["Salt Road"]),
    "SORT_MET": ("what is the highest number of awards?", ["7"]),
    "FIRST_LAST": ("what was the last title?", ["Salt Road"]),
    "BEF_AFTER": ("which title came after paper moths?", ["Cold Orchard"]),
    "SAME_VALUE": ("which title has the same studio as glass harbor?", ["Cold Orchard"]),
    "POS_BOTH": ("which studio made both glass harbor and cold orchard?", ["Orbit"]),
    "A_OR_B": ("which had fewer awards, paper moths or salt road?", ["Paper Moths"]),
    "DIFFERENCE": ("what is the difference in awards between salt road and paper moths?", ["3"]),
    "HOW_MANY": ("how many titles had more than 1 award?", ["3"]),
    "LOOKUP": ("what was the role in cold orchard?", ["Pilot"]),
    "OTHER_TYPE": ("was there a role as a judge?", ["yes"]),
}


def ask_question(question):
    return parser_model.ask(FILMS, question, parser="rules", min_confidence=0)


@pytest.mark.parametrize("question_type", QuestionType, ids=lambda question_type: question_type.name)
def test_each_question_type_is_classified_and_answered(question_type):
    question, expected_texts = QUESTION_TYPE_CASES[question_type.name]
    assert list_parses(Annotations(QuestionContext(link_question(question, FILMS))))[0].type is question_type
    assert list(ask_question(question).texts) == expected_texts


def test_plural_headword_returns_list():
    assert ask_question("which titles were made by orbit?").texts == ("Glass Harbor", "Cold Orchard")
    assert ask_question("which title was made by orbit?").texts == ("Glass Harbor",)


def test_guessed_match_reports_provenance():
    answer = ask_question("in what movie was she the prodcer?")
    assert answer.texts == ("Paper Moths",)
    assert answer.guesses == ("We think you meant: in what [title] was she the [producer]?",)
    assert {match.words: match.provenance for match in answer.matches} == {
        "prodcer": Provenance.APPROXIMATE,
        "movie": Provenance.LEARNT_GUESS,
    }
    assert not ask_question("what was the role in cold orchard?").guesses


def test_missing_operand_without_predictor_uses_leftmost_column_or_stays_missing():
    leftmost, none = (
        answer_question(
            Model(get_shipped_directory("rules"), abduction=abduction), "what movie was in 2002?", Scope(FILMS), 0
        )
        for abduction in ("leftmost", "none")
    )
    assert (leftmost.texts, leftmost.matches[-1].provenance, none.texts) == (
        ("Paper Moths",),
        Provenance.RULE_GUESS,
        (),
    )


def test_predictor_learns_term_to_column_mapping(tmp_path):
    missing_operands = [MissingOperand([term], [], [["title"], ["club"]]) for term in ("movie", "side")]
    Predictor.fit(
        [(missing_operand, label) for label, missing_operand in enumerate(missing_operands)] * 30, seed=0
    ).save(tmp_path)
    predictor = Predictor.load(tmp_path)
    assert predictor.embeddings.shape == (4, EMBEDDING_SIZE)
    assert (
        predictor.predict_probabilities(missing_operands[0])[0]
        > 0.9
        > 0.1
        > predictor.predict_probabilities(missing_operands[1])[0]
    )


def test_training_reports_unmatched_terms_and_learnt_pairs(cli, synthetic_dataset, tmp_path):
    assert (
        cli("train", "--parser", "rules", "--data", synthetic_dataset, "--out", tmp_path / "m", "--workers", 1)[0] == 0
    )
    assert "where\ttown\t" in (tmp_path / "m/learnt-pairs.tsv").read_text()
    assert (tmp_path / "m/unmatched-terms.tsv").read_text().startswith("term\tquestions\n")
