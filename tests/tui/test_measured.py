"""What a live critic and a test of proposals leave on a step."""

import pytest

from annotator.model.identity import run_of
from annotator.model.reviews.review import Intervention
from annotator.model.traces.trace import Part, Step
from annotator.queries.reruns import RERUN, Proposal
from annotator.store.settings import change_settings
from tests.support import store_review, store_trace
from tests.tui.driving import drive

MEASURED = "4 of 5 recovered, 38% to 96%; plain reruns 1 of 5"
WIDE = (160, 40)


@pytest.fixture
def tested(db):
    trace = store_trace(db, success=False)
    review = store_review(
        db, trace, "ann", [Intervention(1, "rollback", proposed=True, note="Look.")], status="draft"
    )
    [proposal] = Proposal.all_in(review)
    for number in range(10):
        rerun = store_trace(db, f"rerun-{number}", collection="again", success=0 < number < 6)
        key = f"{RERUN}{trace.id} {proposal.key} {run_of(rerun, 'again').id}"
        change_settings(db, {key: {"with_note": number < 5}}, actor="ann", action="test a proposal")


def test_the_measurement_follows_the_note(db, tested):
    screens = drive(db, "j", "m Twice.<enter>", "u", size=WIDE)
    assert [MEASURED in each for each in screens] == [True, False, True]


def test_it_is_hidden_from_others_until_they_reveal(db, tested):
    blind, revealed = drive(db, "j", "Ry", annotator="bob", size=WIDE)
    assert "measured" not in blind
    assert f"ann's proposal: {MEASURED}" in revealed


def test_a_step_shows_the_critics_score_or_its_failure(db, cli):
    notes = {"critic_score": 0.123456}, {"critic_error": "it timed out"}, {"critic_score": "high"}
    store_trace(db, steps=[Step("solver", [Part("text", "Hm.")], metadata=each) for each in notes])
    for text in (*drive(db, "", size=WIDE), cli("show", "run-1").out):
        assert "critic 0.123" in text
        assert "without the critic: it timed out" in text
