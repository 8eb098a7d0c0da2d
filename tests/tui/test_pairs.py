import pytest

from annotator.model.traces.trace import Part, Step
from annotator.store.reviews.reviews import find_review, load_reviews
from annotator.tui.views.pair import PairView
from annotator.workflows.labelling.pairs import common_prefix, pair_session, readable_pairs
from tests.support import make_trace, store_trace
from tests.tui.driving import drive, screen_text


def side_by_side(db, *bursts, arms=("base", "arm"), only=None):
    pairs = readable_pairs(db, *arms, only)
    session = pair_session(db, "ann", pairs, "pairs")
    return drive(db, *bursts, session=session, view=lambda shell: PairView(shell, pairs, session.resume()))


@pytest.fixture
def traces(db):
    """Task a is recovered and task b disrupted; each pair parts at step 2."""
    return {
        (task, arm): store_trace(
            db, f"{task}-{arm}", ["ask", "plan", f"{arm} acts", "end"], arm, task_id=task, success=success
        )
        for task, arm, success in [
            ("a", "base", False),
            ("a", "arm", True),
            ("b", "base", True),
            ("b", "arm", False),
        ]
    }


def labels(db, trace):
    return {(label.step, label.mode) for label in find_review(db, trace.id, "ann").labels}


def test_tagging_either_side_at_the_first_difference(db, traces):
    [screen] = side_by_side(db, "dtanswer disr<enter>j<tab>13", only="disrupted")
    assert labels(db, traces["b", "arm"]) == {(2, "harm:answer-disrupted")}
    assert labels(db, traces["b", "base"]) == {(2, "1.3")}
    assert any("base acts" in line for line in screen.splitlines())
    assert screen.count("first difference") == 2


def test_the_sides_move_together_on_the_common_prefix(db, traces):
    side_by_side(db, "j<tab>11]26")
    assert labels(db, traces["a", "base"]) == {(1, "1.1")}
    assert labels(db, traces["b", "arm"]) == {(0, "2.6")}


def test_completing_goes_through_both_sides_then_the_next_pair(db, traces):
    [screen] = side_by_side(db, "cccu")
    statuses = {review.trace: review.status for review in load_reviews(db)}
    assert statuses == {
        traces["a", "arm"].id: "complete",
        traces["a", "base"].id: "complete",
        traces["b", "arm"].id: "draft",
    }
    assert "pair 2/2" in screen


def test_an_empty_cell_says_so(cli, traces):
    assert "no pair is both-fail" in cli("pairs", "base", "arm", "--only", "both-fail", code=1).err


def test_the_tau2_pairs_open(cli, db, corpus):
    arms = ("airline_gemini2_5_flash_10tasks_2t", "airline_gemini2_5_flash_10tasks_2t_retry_agent")
    cli("import", *(corpus / "tau2_bench" / f"{arm}.json" for arm in arms))
    screens = side_by_side(db, "d", "]d", arms=arms, only="disrupted")
    assert [f"pair {number}/2" in screen for number, screen in enumerate(screens, 1)] == [True, True]
    assert all(screen.count("first difference") == 2 for screen in screens)


def test_reordered_arguments_are_no_difference():
    def trace(*calls):
        return make_trace(steps=[Step("bot", [Part("tool_call", text, "search")]) for text in calls])

    assert common_prefix(trace('{"a": 1, "b": 2}', '{"a": 1}'), trace('{"b":2,"a":1}', '{"a": 2}')) == 1


def test_a_note_stays_with_its_side_when_the_mouse_moves_the_other(db, traces):
    async def click_baseline(pilot):
        rows = screen_text(pilot.app).split("\n")
        await pilot.click(offset=(10, next(y for y, row in enumerate(rows) if " end " in row[:50])))

    _, clicked, _ = side_by_side(db, "G13mwhy", click_baseline, "<enter>")
    assert clicked.count("step 3 of 0-3") == 2
    [review] = load_reviews(db)
    assert review.trace == traces["a", "arm"].id
    assert [(label.step, label.note) for label in review.labels] == [(3, "why")]
