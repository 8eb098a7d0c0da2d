"""Trace figures under partial reviews and adjudication, and the arrays against `Verdicts`."""

import random
from dataclasses import replace
from types import SimpleNamespace

import pytest

from annotator.model.reviews.review import WHOLE_TRACE, Label, RootCause, Ruling
from annotator.model.traces.step_ranges import ranges_of
from annotator.reports.agreement.ratings import RatingTable
from annotator.store.reviews.reviews import load_review, load_reviews
from annotator.store.taxonomies import load_catalog
from tests.support import make_review, make_trace, store_review, store_trace

PARTIAL = {"whole_trace": False, "covered": ((0, 1),)}
WARNING = "did not judge a whole trace"
STATES = {None: -1, False: 0, True: 1}


def said(result):
    return " ".join(result.out.split())


def rule(db, trace, marks):
    """An adjudication of step 1."""
    store_review(db, trace, "lead", marks, role="adjudication", whole_trace=False, covered=((1, 1),))


def test_partial_reviews_are_counted_where_they_reach_a_figure(db, cli):
    first, second, third, alone = (store_trace(db, name) for name in "abcd")
    for trace in (first, second, third):
        store_review(db, trace, "ann1", [(1, "1.3")])
    store_review(db, first, "ann2")
    for command in ("agree", "stats"):
        assert cli(command, "--json").json["partial_reviews"] == 0
        assert WARNING not in said(cli(command))
    store_review(db, second, "ann2", [(1, "1.3"), (0, "2.6")], **PARTIAL)
    store_review(db, third, "ann2", **PARTIAL)
    store_review(db, alone, "ann2", [(1, "1.3")], **PARTIAL)
    assert cli("agree", "--json").json["partial_reviews"] == 1
    assert cli("stats", "--json").json["partial_reviews"] == 2
    for flags in ((), ("--full",), ("--markdown",)):
        assert f"1 review {WARNING}" in said(cli("agree", *flags))
    assert f"2 reviews {WARNING}" in said(cli("stats"))


def test_a_partial_review_by_a_model_gives_no_score_by_trace(db, cli):
    trace = store_trace(db)
    store_review(db, trace, "ann1", [(1, "1.3")])
    store_review(db, trace, "judge", [(1, "1.3")], kind="model", **PARTIAL)
    report = cli("agree", "--json").json
    assert (report["partial_reviews"], report["models"]["judge"]["partial_reviews"]) == (0, 1)
    assert report["models"]["judge"]["overall"]["trace"]["any_fault"]["units"] == 0
    assert "needs a whole review on each side" in said(cli("agree"))
    # The person's answer stands, so the model's is in no figure.
    assert cli("stats", "--json", "--include-models").json["partial_reviews"] == 0


@pytest.mark.parametrize(("fields", "marks_only"), [({}, 0), (PARTIAL, 1)])
def test_an_upheld_mark_is_too_high_only_if_no_review_could_clear_it(db, cli, fields, marks_only):
    trace = store_trace(db)
    store_review(db, trace, "ann1", [(1, "1.3")], **fields)
    store_review(db, trace, "ann2", **fields)
    rule(db, trace, [(1, "1.3")])
    store_review(db, store_trace(db, "clean"), "ann1")
    report = cli("stats", "--json").json
    for figure in (report["modes"]["1.3"], report["categories"]["1"]):
        assert (figure["prevalence"], figure["marks_only"]) == (0.5, marks_only)
    assert any("May be too high" in each for each in report["warnings"]) == bool(marks_only)


@pytest.mark.parametrize("markers", [1, 2])
@pytest.mark.parametrize("step", [1, None])
def test_an_overruled_mark_is_in_no_share(db, cli, markers, step):
    trace = store_trace(db)
    for number in range(markers):
        store_review(db, trace, f"ann{number}", [(step, "1.3")])
    store_review(db, trace, "other")
    rule(db, trace, [] if step else [Ruling(None, WHOLE_TRACE, "1.3", settled=True)])
    report = cli("stats", "--json").json
    agents = [each["modes"]["1.3"] for each in report["by"]["agent"]]
    assert len(agents) == 2
    for figure in (report["modes"]["1.3"], report["categories"]["1"], *agents):
        assert (figure["count"], figure["known"], figure["ties"]) == (0, 1, 0)


def test_the_arrays_say_what_verdicts_say(db):
    rng, modes, reviews = random.Random(3), ["1.1", "1.3", "2.6"], []
    traces = sorted((make_trace(f"r{number}", 6) for number in range(60)), key=lambda trace: trace.id)
    for trace in traces:
        for name in "abc":
            places = [
                rng.choice([(None, None), (0, 0), (1, 3), (2, 2), (5, 5)]) for _ in range(rng.randrange(4))
            ]
            fields = {
                "covered": ranges_of(rng.sample(range(6), rng.randrange(7))),
                "whole_trace": rng.random() < 0.5,
                "unsure": tuple(rng.sample(modes, rng.randrange(2))),
                "taxonomies": rng.choice([("mast@3",), ("silent@1",)]),
            }
            marks = [Label(rng.choice(modes), "mast@3", *place) for place in places]
            reviews.append(make_review(trace, name, marks, **fields))
    table = RatingTable(
        reviews, {trace.id: SimpleNamespace(steps=6, task=trace.id) for trace in traces}, load_catalog(db)
    )
    for mode in modes:
        by_trace, by_step = table.by_trace(mode), table.by_step(mode)
        for column in range(len(traces)):
            own = table.verdicts[3 * column : 3 * column + 3]
            assert by_trace.values[:, column].tolist() == [STATES[each.trace(mode)] for each in own]
            here = by_step.traces == column
            units = by_step.values[:, here].repeat(by_step.weights[here], axis=1).T.tolist()
            assert sorted(units) == sorted([STATES[each.step(mode, at)] for each in own] for at in range(6))


def test_every_field_of_a_review_is_read_back(db):
    fields = {
        "kind": "model",
        "round": 'é\x00"\\',
        "skip_reason": "[1]",
        "unsure": ("1.1",),
        "seen": ((0, 0), (2, 3)),
        "selection": "random",
        "hints": True,
        "source": "A paper",
        "seconds": 0.1 + 0.2,
        "root_cause": RootCause(1, "coder"),
        "metadata": {"a": [1]},
    }
    review = store_review(db, store_trace(db), "ann1", [(1, "1.3")], **fields)
    for loaded in (*load_reviews(db), load_review(db, review.id)):
        assert repr(replace(loaded, updated=0, completed=0)) == repr(review)
