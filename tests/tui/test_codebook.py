import pytest

from annotator.model.reviews.review import Note
from annotator.store.reviews.reviews import load_reviews
from annotator.store.taxonomies import load_catalog
from annotator.store.traces.listing import find_trace
from annotator.tui.views.adjudicate import AdjudicateView
from annotator.workflows.codebook.modes import make_mode, merge_modes
from annotator.workflows.labelling.adjudication import cases_for
from annotator.workflows.labelling.session import Session
from tests.support import store_review, store_trace
from tests.tui.driving import drive

DEPOT = "ours:wrong-depot"


def tags(db, who="ann"):
    catalog = load_catalog(db)
    return {
        (find_trace(db, review.trace).name, label.step, label.mode)
        for review in load_reviews(db, annotator=who)
        for label in catalog.current(review).labels
    }


def unchecked(db):
    return {
        find_trace(db, each.trace).name
        for each in load_reviews(db, annotator="ann")
        if load_catalog(db).unchecked(each)
    }


def test_a_mode_is_made_in_the_picker_and_has_keys_at_once(db):
    store_trace(db, "a")
    drive(db, "jtwrong depot<enter>Names the wrong one.<enter>j51")
    assert load_catalog(db).modes[DEPOT].definition == "Names the wrong one."
    assert tags(db) == {("a", 1, DEPOT), ("a", 2, DEPOT)}


def test_nothing_is_made_by_a_slip(db):
    store_trace(db, "a")
    [screen] = drive(db, "tzzwrong depot<enter>")
    assert "When does “Zzwrong depot” apply?" in screen
    assert not load_catalog(db).made_modes


def test_a_mode_that_fits_comes_before_a_new_one(db):
    store_trace(db, "a")
    drive(db, "trepetiton<enter>")
    assert tags(db) == {("a", 0, "1.3")}


def test_undo_reaches_back_past_the_making_of_a_mode(db):
    store_trace(db, "a")
    drive(db, "13jtzzfirst<enter><enter>jtqqsecond<enter><enter>uuu")
    assert len(load_catalog(db).made_modes) == 2
    assert tags(db) == set()


def test_a_colleagues_mode_arrives_with_the_next_trace_and_is_named_until_a_review_is_complete(db):
    for name in "abc":
        store_trace(db, name)

    async def colleague(pilot):
        make_mode(db, "Wrong depot", "", actor="bob")

    _, second, third = drive(db, colleague, "c", "c")
    assert "new mode: Wrong depot" in second
    assert "new mode" not in third
    assert unchecked(db) == {"a"}


def test_a_merge_made_elsewhere_reaches_the_open_review(db):
    store_trace(db, "a")
    for name in ("Wrong depot", "Wrong place"):
        make_mode(db, name, "", actor="bob")

    async def colleague(pilot):
        merge_modes(db, ["Wrong place"], "Wrong depot", actor="bob")

    drive(db, "52j52", colleague, "l<escape>51")
    assert tags(db) == {("a", 0, DEPOT)}


@pytest.fixture
def noted(db):
    """Synthetic. Ann has noted two wrong depots and passed over a third."""
    texts = {
        "weather": ("Rain is forecast for Tuesday.", "quotes a stale forecast"),
        "north": ("Parcel 7 is at the north depot.", "names the wrong depot"),
        "recipe": ("Add two eggs and whisk.", None),
        "east": ("Parcel 9 is at the east depot.", "the depot is wrong again"),
        "missed": ("Parcel 4 is at the west depot.", None),
    }
    for name, (text, note) in texts.items():
        trace = store_trace(db, name, ["Hello", "One moment", text])
        store_review(db, trace, "ann", [Note(2, note)] * bool(note))
        store_review(db, trace, "bob", [Note(1, "bob saw a wrong depot")])
    store_trace(db, "fresh")


def test_like_notes_are_together_and_only_ones_own(db, noted):
    [screen] = drive(db, "B")
    rows = [line.strip("│▸ ") for line in screen.splitlines()[3:6]]
    assert rows == ["╭  names the wrong depot", "╰  the depot is wrong again", "quotes a stale forecast"]
    assert "bob" not in screen


def test_notes_become_a_mode_and_the_recheck_starts_with_the_likest_step(db, noted):
    offer, first, _, back = drive(db, "Batwrong depot<enter><enter>", "y", "51c", "cccc")
    assert "your 5 completed reviews" in offer
    assert first.split()[0] == "missed"
    assert "step 2 of" in first
    assert tags(db) == {(name, 2, DEPOT) for name in ("north", "east", "missed")}
    assert unchecked(db) == set()
    assert back.split()[0] == "fresh"


@pytest.mark.parametrize("answer", ["r", "y", "c13y", "cr"])
def test_keys_typed_at_the_offer_of_a_recheck_edit_no_trace(db, noted, answer):
    _, first = drive(db, "Batwrong depot<enter><enter>", answer)
    assert first.split()[0] == "missed"
    assert tags(db) == {(name, 2, DEPOT) for name in ("north", "east")}
    assert len(unchecked(db)) == 5


def test_tagging_from_notes_is_undone_as_a_whole_and_confirms_nothing(db, noted):
    drive(db, "Batwrong depot<enter><enter>nu")
    assert tags(db) == set()
    assert len(unchecked(db)) == 5


def test_a_tag_from_the_notes_is_in_the_open_review(db):
    store_trace(db, "a")
    [screen] = drive(db, "jmrepeats itself<enter>Bt1.3<enter><escape>13")
    assert "Removed from step 1" in screen
    assert tags(db) == set()


def test_there_may_be_nothing_to_recheck(db, noted, cli):
    assert "has looked for every mode" in cli("label", "--recheck", "--as", "ann", code=1).err


@pytest.mark.parametrize("name", ["Hallucination", "Code error", "Half"])
def test_a_new_mode_comes_before_any_that_fits_only_a_little(db, name):
    store_trace(db, "a")
    drive(db, f"t{name}<enter><enter>")
    assert [mode.name for mode in load_catalog(db).made_modes] == [name]


def test_a_mode_can_be_made_while_adjudicating(db):
    trace, mode = store_trace(db, "a"), make_mode(db, "Wrong depot", "", actor="bob")
    for who, marks in (("ann", [(1, "1.3")]), ("bob", [])):
        store_review(db, trace, who, marks, taxonomies=("mast@3", mode.taxonomy))
    cases, _ = cases_for(session := Session(db, "lead"))
    drive(db, "tlate answer<enter><enter>", session=session, view=lambda shell: AdjudicateView(shell, cases))
    assert tags(db, "lead") == {("a", 1, "ours:late-answer")}
