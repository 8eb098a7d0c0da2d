"""Truth tables for the three states and the consensus. A review is written as in `said`."""

import pytest

from annotator.model.reviews.review import Label, RootCause, Ruling
from annotator.model.rules.consensus import Consensus
from annotator.model.rules.verdicts import Verdicts
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.taxonomies.taxonomy import DEFAULT_TAXONOMIES, bundled_taxonomy
from tests.support import make_review, make_trace

CATALOG = Catalog(map(bundled_taxonomy, DEFAULT_TAXONOMIES), DEFAULT_TAXONOMIES)
TRACE = make_trace(steps=5)
STATES = {True: "x", False: ".", None: "?"}


def said(text, who="ann", **fields):
    """A character for each step: x is 1.3, o another mode, * the root cause, . clean and ? not looked at.

    A sixth character, +, puts 1.3 on the whole trace.
    """
    marks = [(step, {"x": "1.3", "o": "2.6"}[mark]) for step, mark in enumerate(text) if mark in "xo"]
    marks += [Label("1.3", "mast@3")] * text.endswith("+")
    covered = tuple((step, step) for step, mark in enumerate(text[:5]) if mark != "?")
    cause = RootCause(text.index("*")) if "*" in text else None
    return make_review(
        TRACE, who, marks, covered=covered, whole_trace="?" not in text, root_cause=cause, **fields
    )


def ruled(text, *rulings):
    review = said(text, "lead", role="adjudication")
    for step, mark in enumerate(text[:5]):
        if mark != "?":
            review.add(Ruling(step, "modes", settled=True))
    for ruling in rulings:
        review.add(ruling)
    return review


def row(ask):
    return "".join(STATES[ask(step)] for step in range(5))


@pytest.mark.parametrize(
    ("review", "by_step", "faulty", "by_trace"),
    [
        (said("....."), ".....", ".....", False),
        (said(".x.o."), ".x...", ".x.x.", True),
        (said(".*..."), ".....", ".x...", False),
        (said("..???"), "..???", "..???", None),
        (said(".x???"), ".x???", ".x???", True),
        (said(".....+"), "?????", "?????", True),
        (said(".x...+"), "?x???", "?x???", True),
        (said("...o.", unsure=("1.3",)), "?????", "???x?", None),
        (said(".....", taxonomies=("silent@1",)), "?????", ".....", None),
        (said(".*...", taxonomies=()), "?????", "?x???", None),
    ],
)
def test_one_review(review, by_step, faulty, by_trace):
    verdicts = Verdicts(review, CATALOG)
    assert row(lambda step: verdicts.step("1.3", step)) == by_step
    assert row(verdicts.faulty) == faulty
    assert verdicts.trace("1.3") is by_trace


WHOLE, CAUSE = Ruling(None, "whole-trace", "1.3", settled=True), Ruling(None, "root-cause", settled=True)
TABLE = {
    "one review is a majority": ([".x..."], None, ".x...", True),
    "a tie is unknown": ([".x...", "....."], None, ".?...", None),
    "two of three": ([".x...", ".x...", "....."], None, ".x...", True),
    "one of three": ([".x...", ".....", "....."], None, ".....", False),
    "who did not look has no vote": ([".x...", ".????"], None, ".x...", True),
    "different modes are both faults": ([".x...", ".o..."], None, ".x...", None),
    "a ruling beats the majority": ([".x...", ".x...", "....."], ruled("?.???"), ".....", False),
    "a ruling settles a tie": ([".x...", "....."], ruled("?x???"), ".x...", True),
    "a step apart": ([".x...", "..x..", "...x."], None, ".???.", True),
    "a step from the majority": ([".x...", ".x...", "..x.."], None, ".x?..", True),
    "far from the majority": ([".x...", ".x...", "....x"], None, ".x...", True),
    "a step apart, and outvoted": ([".x...", "..x..", *["....."] * 3], None, ".??..", False),
    "everyone found it, far apart": (["x....", "..x..", "....x"], None, "?.?.?", True),
    "other modes a step apart": ([".x...", "..o..", "....."], None, ".....", False),
    "near misses that were ruled on": ([".x...", "..x..", "...x."], ruled("?.x.?"), "..x..", True),
    "root causes a step apart": ([".*...", "..*..", "....."], None, ".??..", False),
    "root causes that were ruled on": ([".*...", "..*..", "....."], ruled("?????", CAUSE), ".....", False),
    "a majority on the whole trace": ([".....+", ".....+", "....."], None, "?????", True),
    "a tie on the whole trace": ([".....+", "....."], None, "?????", None),
    "upheld on the whole trace": ([".....+", "....."], ruled("?????+", WHOLE), "?????", True),
    "rejected on the whole trace": ([".....+", "....."], ruled("?????", WHOLE), ".....", False),
    "outvoted on the whole trace": ([".....+", ".....", "....."], None, ".....", False),
    "on the whole trace, and placed": ([".....+", ".x..."], None, ".x...", True),
    "a ruling on another mode": ([".o...+", ".....+", "....."], ruled("?.???"), "?????", True),
}


@pytest.mark.parametrize(("people", "ruling", "faulty", "by_trace"), TABLE.values(), ids=TABLE)
def test_several_reviews(people, ruling, faulty, by_trace):
    reviews = [said(text, f"ann{number}") for number, text in enumerate(people)]
    consensus = Consensus([*reviews, *filter(None, [ruling])], CATALOG)
    assert row(consensus.faulty) == faulty
    assert consensus.trace("1.3") is by_trace


@pytest.mark.parametrize(("person", "faulty"), [(".....", "....."), ("..???", "...x."), (None, ".x.x.")])
def test_a_model_votes_only_where_no_person_does(person, faulty):
    people = [said(person)] if person else []
    assert row(Consensus([*people, said(".x.x.", "bot", kind="model")], CATALOG).faulty) == faulty


def test_a_model_does_not_clear_the_steps_of_a_fault_that_people_left_unplaced():
    assert row(Consensus([said(".....+"), said("...o.", "bot", kind="model")], CATALOG).faulty) == "???x?"


def test_only_people_adjudicate():
    ruling = said(".x...", "bot", kind="model", role="adjudication")
    assert row(Consensus([said("....."), ruling], CATALOG).faulty) == "....."
