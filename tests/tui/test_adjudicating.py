import pytest

from annotator.model.reviews.review import Intervention, Label, Note, RootCause
from annotator.model.rules.consensus import Consensus
from annotator.store.reviews.reviews import find_review, load_reviews
from annotator.store.taxonomies import load_catalog
from annotator.tui.launch import open_dashboard
from annotator.tui.views.adjudicate import AdjudicateView
from annotator.workflows.labelling.adjudication import cases_for
from tests.support import store_review, store_trace
from tests.tui.driving import drive


def adjudicate(db, *bursts, annotator="lead", **options):
    return drive(
        db,
        *bursts,
        annotator=annotator,
        **options,
        view=lambda shell: AdjudicateView(shell, cases_for(shell.session)[0]),
    )


def consensus(db):
    return Consensus(load_reviews(db), load_catalog(db))


def marked(db, steps=8):
    agreed = consensus(db)
    verdicts = {
        (step, mode): agreed.step(mode, step) for step in range(steps) for mode in load_catalog(db).modes
    }
    assert None not in verdicts.values()
    return {key for key, verdict in verdicts.items() if verdict}


@pytest.fixture
def trace(db):
    """A near miss on 1.3 beside an agreed 2.6, and a lone 3.2."""
    trace = store_trace(db, steps=8)
    store_review(db, trace, "ann1", [Label("1.3", "mast@3", 1, note="second time"), (1, "2.6"), (6, "3.2")])
    store_review(db, trace, "ann2", [(2, "1.3"), (1, "2.6")])
    return trace


@pytest.mark.parametrize(
    ("keys", "labels"),
    [
        ("aa", {(1, "1.3"), (6, "3.2")}),
        ("bb", {(2, "1.3")}),
        ("xx", set()),
        ("ab[b", {(2, "1.3")}),
        ("aubb", {(2, "1.3")}),
        ("j15]33", {(2, "1.5"), (6, "3.3")}),
        ("cab", {(1, "1.3")}),
    ],
)
def test_decisions_become_the_consensus(db, trace, keys, labels):
    adjudicate(db, keys)
    assert marked(db) == labels | {(1, "2.6")}
    assert consensus(db).trace("3.2") is ((6, "3.2") in labels)


def test_a_near_miss_is_shown_together_with_the_notes(db, trace):
    [screen] = adjudicate(db, "")
    [row] = [line for line in screen.splitlines() if "│ 1.3 on step 1" in line]
    assert "1 of 2" in screen
    assert "second" in row
    assert "1.3 on step 2" in screen


def test_originals_and_agreement_do_not_change(cli, db, trace):
    reviews, report = load_reviews(db), cli("agree", "--json").json
    adjudicate(db, "mthe first repeat<enter>Fab")
    assert [review for review in load_reviews(db) if review.role == "annotation"] == reviews
    assert cli("agree", "--json").json == report
    first, second = cli("adjudicate", "--json").json
    assert (first["side"], first["reason"], first["guideline"]) == ("ann1", "the first repeat", True)
    assert (second["settled_by"], second["side"], second["guideline"]) == ("lead", "ann2", False)


@pytest.mark.parametrize(
    ("keys", "present", "cause"), [("aaa", True, 1), ("bbb", False, 3), ("xxx", False, None)]
)
def test_whole_trace_labels_root_causes_and_interventions(cli, db, keys, present, cause):
    trace = store_trace(db)
    store_review(
        db, trace, "ann1", [(None, "2.2"), Intervention(2, "append", "recovered")], root_cause=RootCause(1)
    )
    store_review(db, trace, "ann2", [Intervention(2, "append", "disrupted")], root_cause=RootCause(3))
    adjudicate(db, keys)
    assert consensus(db).trace("2.2") is present
    assert consensus(db).root_cause() == cause
    outcomes = [each.outcome for each in find_review(db, trace.id, "lead", role="adjudication").interventions]
    assert outcomes == {"a": ["recovered"], "b": ["disrupted"], "x": []}[keys[0]]
    assert all(case["settled_by"] for case in cli("adjudicate", "--json").json)


def test_an_adjudicator_is_no_longer_blind(db, trace):
    adjudicate(db, "", annotator="ann1")
    assert find_review(db, trace.id, "ann1").revealed
    adjudicate(db, "")
    drive(db, "13", annotator="lead")
    assert find_review(db, trace.id, "lead").revealed


def test_a_trace_that_the_adjudicator_is_still_labelling_is_held_back(cli, db, trace):
    store_review(db, trace, "lead", status="draft")
    assert "Held back: 2 disagreements" in cli("adjudicate", "--as", "lead").err


def test_from_a_weak_mode_straight_to_its_disagreements(db, trace):
    screens = drive(
        db,
        "<tab>",
        "j<enter>",
        "al",
        annotator="lead",
        view=open_dashboard,
    )
    assert "Step Repetition" in screens[0]
    assert "1 of 1 · 3.2" in screens[1]
    assert "Dashboard" in screens[2]
    assert consensus(db).step("3.2", 6) is True


def test_one_dissenter_among_thirty_has_a_column_and_a_key(db):
    trace = store_trace(db, steps=8)
    for number in range(30):
        marks = {23: [(0, "1.3")], 7: [Note(0, "fine by me")]}.get(number, [])
        store_review(db, trace, f"ann{number:02}", marks)
    screen, _ = adjudicate(db, "", "b")
    assert " a  29: ann00" in screen
    assert " b  ann23" in screen
    assert "b:1.3" in screen
    assert "ann07: note: fine by me" in screen
    assert marked(db) == {(0, "1.3")}


def test_a_few_people_who_agree_keep_their_own_letters(db, trace):
    store_review(db, trace, "ann3", [Label("1.3", "mast@3", 1, note="again"), (1, "2.6")])
    screen, _ = adjudicate(db, "", "c")
    assert " a   c  ann1, ann3" in screen
    assert {label.note for label in find_review(db, trace.id, "lead", role="adjudication").labels} == {
        "again",
        None,
    }


MODES = ["1.1", "1.2", "1.3", "1.4", "1.5", "2.1", "2.2", "2.3"]


@pytest.mark.parametrize(("keys", "mode"), [("f", "2.1"), ("<tab>b", "2.3"), ("<tab><tab>a", "1.1")])
def test_more_than_six_positions_can_all_be_taken(db, keys, mode):
    trace = store_trace(db, steps=8)
    for number, each in enumerate(MODES):
        store_review(db, trace, f"ann{number}", [(0, each)])
    screen, before, _ = adjudicate(db, "", keys[:-1], keys[-1], size=(80, 24))
    assert all(f"{each} on step 0" in screen for each in MODES[:6])
    assert "tab shows 2 other positions" in screen
    assert "Your decision" in screen
    assert f"{keys[-1]}:{mode}" in before
    assert marked(db) == {(0, mode)}


@pytest.fixture
def majorities(db):
    """Two clear majorities, around a near miss."""
    trace = store_trace(db, steps=8)
    store_review(db, trace, "ann1", [(1, "3.2"), (3, "1.3"), (7, "2.6")])
    store_review(db, trace, "ann2", [(1, "3.2"), (3, "1.3")])
    store_review(db, trace, "ann3", [(1, "3.3"), (4, "1.3")])


def accepted(db):
    rulings = find_review(db, load_reviews(db)[0].trace, "lead", role="adjudication", round="").rulings
    return {each.step: each.in_bulk for each in rulings if each.majority}


def test_the_majority_and_the_guidance_fit_a_small_screen(db, majorities):
    first, second, refused = adjudicate(db, "", "y", "y", size=(80, 24))
    modes = load_catalog(db).modes
    assert "Majority: 3.2 on step 1" in first
    assert f"3.2 or 3.3? {modes['3.3'].differs['3.2'][:40]}" in first
    assert all(modes[code].definition[:20] in first for code in ("3.2", "3.3"))
    assert "No clear majority: others found 1.3 too" in second
    assert "2 of 3" in refused
    assert accepted(db) == {1: False}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (["Yy"], {1: True, 7: True}),
        (["Yn"], {}),
        (["Yy", "u"], {}),
        (["yu"], {}),
        (["yYy", "a", "Yu"], {1: False}),
        (["Yy", "au"], {1: True, 7: True}),
        (["Yy", "[y"], {1: False, 7: True}),
        (["Yy", "[c"], {7: True}),
    ],
)
def test_accepting_all_and_taking_it_back(db, majorities, keys, expected):
    adjudicate(db, *keys)
    assert accepted(db) == expected


def test_accepting_all_asks_with_the_count(db, majorities):
    asked, done = adjudicate(db, "Y", "y", size=(80, 24))
    assert "2 of the 3 open have a clear majority" in asked
    assert "2/3 settled" in done
    assert "2 of 3 · 1.3" in done
