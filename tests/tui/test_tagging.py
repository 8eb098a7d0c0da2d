import pytest

from annotator.model.reviews.review import Intervention, Label, Note, RootCause
from annotator.model.traces.trace import Part, RecordedIntervention, Step
from annotator.store.reviews.reviews import find_review
from tests.support import store_trace
from tests.tui.driving import drive


def mast(mode, *where, **details):
    return Label(mode, "mast@3", *where, **details)


@pytest.mark.parametrize(
    ("keys", "marks"),
    [
        ("j13", [mast("1.3", 1)]),
        ("1313", []),
        ("1326", [mast("1.3", 0), mast("2.6", 0)]),
        ("43", [Label("silent:fabricated-result", "silent@1", 0)]),
        ("19j31", [mast("3.1", 1)]),
        ("1<escape>j31", [mast("3.1", 1)]),
        ("tderail<enter>", [mast("2.3", 0)]),
        ("trepitition<enter>", [mast("1.3", 0)]),
        ("t3.2<enter>", [mast("3.2", 0)]),
        ("t999<enter>11", [mast("1.1", 0)]),
        ("jvjj13", [mast("1.3", 1, 3)]),
        ("Gvkkk13j13", [mast("1.3", 0), mast("1.3", 2, 3)]),
        ("w22!hj11", [mast("2.2", None, severity="high"), mast("1.1", 1)]),
        (
            "13!lbcod<enter>mjust quit 13<enter>",
            [mast("1.3", 0, severity="low", agent="coder", note="just quit 13")],
        ),
        ("1326jk!2h", [mast("1.3", 0), mast("2.6", 0, severity="high")]),
        ("!m13", [mast("1.3", 0)]),
        ("jird", [Intervention(1, "rollback", "disrupted")]),
        ("irdian", [Intervention(0, "append", "no-effect")]),
        ("irdird", []),
        ("pa", [Intervention(0, "append", proposed=True)]),
        ("mhm<enter>wmall<enter>", [Note(0, "hm"), Note(None, "all")]),
        ("13irrj11kx", [mast("1.1", 1)]),
        ("13j26u", [mast("1.3", 0)]),
        ("13j26uuU", [mast("1.3", 0)]),
        ("#3<enter>13", [mast("1.3", 3)]),
        ("/thing 2<enter>13", [mast("1.3", 2)]),
        ("a13g}26", [mast("1.3", 2), mast("2.6", 2)]),
        (":last step<enter>13", [mast("1.3", 3)]),
        ("?13", [mast("1.3", 0)]),
    ],
)
def test_keys_in_one_burst(db, keys, marks):
    trace = store_trace(db)
    drive(db, keys)
    assert set(find_review(db, trace.id, "ann").marks.values()) == set(marks)


def test_root_cause_moves_and_takes_a_blamed_agent(db):
    trace = store_trace(db)
    drive(db, "rjjrbcoder<enter>mwhy<enter>")
    assert find_review(db, trace.id, "ann").root_cause == RootCause(2, "coder", "why")


def test_first_digit_shows_the_meanings_at_80_columns(db):
    from annotator.model.taxonomies.taxonomy import bundled_taxonomy

    store_trace(db)
    [screen] = drive(db, "2", size=(80, 24))
    for mode in bundled_taxonomy("mast").groups[1].modes:
        assert mode.name in screen
        assert mode.definition[:68] in screen


@pytest.mark.parametrize(
    ("mechanism", "keys", "outcome"),
    [
        ("append", "id", "disrupted"),
        ("append", "iad", "disrupted"),
        ("append", "ir", "recovered"),
        ("rollback", "in", "no-effect"),
        ("rollback", "ir", "recovered"),
        ("rollback", "irr", "recovered"),
        ("rollback", "ird", "disrupted"),
    ],
)
def test_a_recorded_intervention_needs_only_its_outcome(db, mechanism, keys, outcome):
    step = Step("bot", [Part("text", "again")], intervention=RecordedIntervention(mechanism))
    trace = store_trace(db, steps=["first", step, "last"])
    drive(db, "}" + keys + "j13")
    review = find_review(db, trace.id, "ann")
    assert set(review.marks.values()) == {Intervention(1, mechanism, outcome), mast("1.3", 2)}
    assert review.root_cause is None
