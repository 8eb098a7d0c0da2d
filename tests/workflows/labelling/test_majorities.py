"""Accepting majorities settles disagreements, and changes nothing else."""

import json
import random

import pytest

from annotator import Study
from annotator.model.reviews.review import MODES, Intervention, Label, RootCause
from annotator.model.rules.findings import root_cause_agent
from annotator.model.rules.interventions import InterventionVotes
from annotator.model.traces.step_ranges import ranges_of
from annotator.queries.disagreements import study_cases
from annotator.queries.reviews import Purpose, Scope, select_reviews
from annotator.queries.sight import done_with
from annotator.store.reviews.reviews import load_reviews
from annotator.workflows.labelling.adjudication import cases_for, open_adjudication
from annotator.workflows.labelling.session import Session
from tests.support import adjudicate, store_review, store_trace

ACCEPT = ("adjudicate", "--accept-majorities", "--as", "lead", "--json")
CODES = ("1.1", "1.3", "2.6")
TEAM = ("--annotator", "ann0", "--annotator", "ann1", "--annotator", "ann2")


def reviewed(db, *reviews, name="run-1"):
    """Each review is its marks, or its fields."""
    trace = store_trace(db, name, steps=6)
    for number, each in enumerate(reviews):
        store_review(db, trace, f"ann{number}", **(each if isinstance(each, dict) else {"marks": each}))
    return trace


def listed(cli, *options):
    return cli("adjudicate", "--list", "--json", *options).json


def test_a_rounds_list_says_what_was_accepted_where_other_reviews_decided(db, cli):
    in_round = [{"marks": marks, "round": "r"} for marks in ([(1, "1.1")], [(1, "1.1")], [])]
    reviewed(db, *in_round, [], [])
    cli(*ACCEPT)
    [accepted] = {each["accepted"] for each in listed(cli)}
    assert f"in bulk ({accepted}, with other reviews)" in cli("adjudicate", "--round", "r", "--csv").out
    assert "with other reviews" not in cli("adjudicate", "--csv").out


def cause(step, agent=None):
    return {"root_cause": RootCause(step, agent)}


def judged(outcome):
    return [Intervention(1, "append", outcome)]


ONE, WHOLE = [(1, "1.1")], [(None, "1.1")]
ELSEWHERE = {"covered": ((4, 5),), "whole_trace": False}
LONG, SHORT = [Label("1.1", "mast@3", 1, 2)], [Label("1.1", "mast@3", 1, 1)]


@pytest.mark.parametrize(
    ("reviews", "expected"),
    [
        ([ONE, ONE, []], "1.1 on step 1"),
        ([ONE, [], []], "no tag"),
        ([ONE, [*ONE, (1, "1.3")], [(1, "1.3")]], "1.1 on step 1, 1.3 on step 1"),
        ([LONG, LONG, SHORT], "1.1 on step 2"),
        ([LONG, LONG, []], "1.1 on steps 1-2"),
        ([WHOLE, WHOLE, []], "present"),
        ([WHOLE, [], []], "absent"),
        ([cause(1), cause(1), cause(4)], "step 1"),
        ([cause(1, "coder"), cause(1, "coder"), cause(1, "planner")], "step 1, blaming coder"),
        ([judged("recovered"), judged("recovered"), judged("disrupted")], "recovered"),
        ([{"success": "no"}, {"success": "no"}, {"success": "yes"}, []], "failed"),
    ],
)
def test_what_a_clear_majority_says(db, reviews, expected):
    reviewed(db, *reviews)
    [case] = study_cases(db)
    assert case.majority.says == expected


@pytest.mark.parametrize(
    ("reviews", "reason"),
    [
        ([ONE, []], "a tie over 1.1 on step 1"),
        ([ONE, [], ELSEWHERE], "a tie over 1.1 on step 1"),
        ([ONE, [], {"unsure": ("1.1",)}], "a tie over 1.1 on step 1"),
        ([ONE, ONE, [(2, "1.1")]], "not on step 2"),
        ([LONG, SHORT, SHORT], "not on step 2"),
        ([ONE, [(1, "1.3")], []], "not the same one"),
        ([WHOLE, []], "a tie"),
        ([cause(1), [], []], "most find no fault on step 1"),
        ([cause(1), cause(4), []], "no step"),
        ([cause(1), cause(1), cause(2)], "near miss"),
        ([cause(1, "coder"), cause(1, "planner")], "no agent"),
        ([judged("recovered"), judged("disrupted"), []], "a tie"),
        ([{"success": "no"}, {"success": "yes"}, []], "a tie"),
    ],
)
def test_why_there_is_none(db, reviews, reason):
    reviewed(db, *reviews)
    [case] = study_cases(db)
    assert case.majority.says is None
    assert reason in case.majority.refusal


def random_review(dice):
    marks = [
        Label(dice.choice(CODES), "mast@3", *dice.choice([(None,), (1,), (1,), (1, 2), (4,), (4,)]))
        for _ in range(dice.randrange(3))
    ]
    whole = dice.random() < 0.8
    return {
        "marks": marks + judged(dice.choice(["recovered", "disrupted"])) * (dice.random() < 0.5),
        "covered": ranges_of(range(6) if whole else [1, *(step for each in marks for step in each.steps)]),
        "whole_trace": whole,
        "unsure": dice.choice([(), (), (), ("2.6",)]),
        "success": dice.choice([None, "yes", "no"]),
        "revealed": dice.random() < 0.1,
        "root_cause": dice.choice([None, RootCause(1), RootCause(1, "planner"), RootCause(4)]),
    }


def every_answer(db):
    answers = {}
    for purpose in Purpose:
        for trace in select_reviews(db, purpose):
            agreed = trace.consensus
            votes = InterventionVotes(agreed)
            answers[purpose, trace.facts.id] = (
                [agreed.step(mode, step) for mode in (*CODES, "3.1") for step in range(6)],
                [*map(agreed.trace, CODES), *map(agreed.faulty, range(6)), agreed.faulty_trace()],
                [agreed.root_cause(), root_cause_agent(agreed, "abcdef")],
                [votes.outcome(1).answer, votes.presence(1).answer],
                agreed.decide(lambda each: each.review.success),
            )
    return answers


@pytest.mark.parametrize("way", ["in bulk", "one by one"])
@pytest.mark.parametrize("seed", range(2))
def test_accepting_never_changes_the_consensus(db, seed, way):
    dice, traces = random.Random(seed), {}
    for number in range(40):
        trace = reviewed(db, *(random_review(dice) for _ in range(dice.randint(3, 5))), name=f"run-{number}")
        traces[trace.id] = trace
    for trace in list(dict.fromkeys(case.summary.id for case in study_cases(db)))[::5]:
        # Two adjudicators who may contradict each other: the later must stay the later.
        for who, mode in (("lead", "1.1"), ("second", "1.3")):
            fields = {"role": "adjudication", "covered": ((1, 1),), "whole_trace": False, "revealed": True}
            store_review(db, traces[trace], who, [(1, mode)], **fields)
    before = every_answer(db)
    clear = [case for case in study_cases(db) if case.majority.says]
    assert len({case.disagreement.question for case in clear}) == 5
    for case in (each for each in clear if each.disagreement.question == MODES):
        about = case.disagreement
        marked = [(mode, step) for each in case.people for mode in each.marked for step in each.marked[mode]]
        assert None not in [case.consensus.step(*place) for place in marked if place[1] in about.steps]
    if way == "in bulk":
        with Study(db.path, actor="lead") as study:
            assert study.accept_majorities()["accepted"] == len(clear)
    else:
        with Session(db, "lead") as session:
            for case in clear:
                open_adjudication(session, traces[case.summary.id], case).accept(case.majority.says)
    assert every_answer(db) == before
    assert all(case.settled_by for case in study_cases(db) if case.majority.says)


@pytest.fixture
def trace(db):
    """A majority on step 1, and a near miss around step 4."""
    return reviewed(db, [*ONE, (4, "2.6")], [*ONE, (5, "2.6")], [(4, "2.6")])


def test_it_is_recorded_as_in_bulk_once_and_can_be_taken_back(cli, db, trace):
    untouched = listed(cli)
    assert cli(*ACCEPT).json == {"accepted": 1, "open": 1, "held_back": 0}
    history = cli("history", "run-1").out
    assert "accept the majority in bulk" in " ".join(history.split())
    first, _ = listed(cli)
    assert [first[key] for key in ("settled_by", "side", "accepted", "in_bulk")] == [
        *("lead", None, "1.1 on step 1", True)
    ]
    assert "1 settled (1 by accepting majorities in bulk)" in cli("adjudicate", "--list").out
    assert "the majority, in bulk: 1.1 on step 1" in cli("labels", "list", "--csv").out
    assert cli(*ACCEPT).json["accepted"] == 0
    assert cli("history", "run-1").out == history
    assert cli(*ACCEPT, "--undo").json == {"taken_back": 1, "open": 2, "held_back": 0}
    assert listed(cli) == untouched
    cli("check")


def test_no_report_or_card_counts_it_as_an_adjudication(cli, db, trace, tmp_path):
    def published(folder):
        cli("export", "step-critic", "--out", tmp_path / folder)
        files = {each.name: each.read_text() for each in (tmp_path / folder).rglob("*.*")}
        texts = [cli("stats", "--json").out, cli("agree", "--full").out, cli("status", "--json").out]
        return texts, {name: text.replace(folder, "") for name, text in files.items()}

    before = published("first-out")
    cli(*ACCEPT)
    assert published("other-out") == before
    [selected] = select_reviews(db, Purpose.CONSENSUS)
    assert selected.consensus.adjudications == []


def test_it_leaves_the_adjudicator_blind(cli, db, trace):
    cli(*ACCEPT)
    assert done_with(db, "lead") == set()
    with Session(db, "lead") as session:
        session.review("run-1").complete()
    [rated] = select_reviews(db, Purpose.RATINGS)
    assert "lead" in {each.annotator for each in rated.reviews}


def test_it_skips_what_the_adjudicator_is_still_labelling(cli, db, trace):
    store_review(db, trace, "lead", status="draft")
    assert cli(*ACCEPT).json == {"accepted": 0, "open": 0, "held_back": 2}


def test_it_overwrites_no_ruling(cli, db, trace):
    adjudicate(db, "second", trace, "ann2")
    assert cli(*ACCEPT).json["accepted"] == 0
    assert listed(cli)[0]["side"] == "ann2"


def test_an_annotator_may_have_any_name(cli, db):
    name = "the majority, in bulk: 1.1 on step 1"
    trace = reviewed(db, ONE, [])
    store_review(db, trace, name, ONE)
    adjudicate(db, "lead", trace, name)
    [case] = listed(cli)
    assert (case["side"], case["accepted"], case["in_bulk"]) == (name, None, False)


@pytest.mark.parametrize("looked", [False, True])
def test_a_changed_majority_opens_it_again(cli, db, looked):
    trace = reviewed(db, ONE, ONE, [])
    with Session(db, "lead") as session:
        if looked:
            open_adjudication(session, trace, cases_for(session)[0][0]).accept("1.1 on step 1")
    cli(*ACCEPT)
    store_review(db, trace, "late0", ONE)
    assert listed(cli)[0]["settled_by"] == "lead"
    for number in range(1, 4):
        store_review(db, trace, f"late{number}")
    [case] = listed(cli)
    assert (case["settled_by"], case["accepted"], case["majority"]) == (None, "1.1 on step 1", "no tag")
    assert cli("stats", "--json").json["modes"]["1.1"]["count"] == 0
    assert cli(*ACCEPT).json["accepted"] == (not looked)


def test_it_brings_no_lapsed_ruling_back(cli, db, trace):
    adjudicate(db, "lead", trace, "ann2")
    for number, marks in enumerate([ONE, ONE, []]):
        store_review(db, trace, f"ann{number}", marks, round="again")
    assert cli(*ACCEPT).json["accepted"] == 1
    for _ in ("as accepted", "once the trace has been opened"):
        assert cli("stats", "--json").json["modes"]["1.1"]["count"] == 1
        assert listed(cli)[0]["in_bulk"]
        with Session(db, "lead") as session:
            open_adjudication(session, trace, cases_for(session)[0][0])


def test_a_majority_must_hold_with_those_left_out(cli, db):
    trace = reviewed(db, ONE, ONE, [])
    store_review(db, trace, "published", [(4, "3.1")], source="A paper")
    assert len(listed(cli)) == 2
    [case] = study_cases(db, Scope(annotators=["ann0", "ann1", "ann2"]))
    assert "left out" in case.majority.refusal
    assert cli(*ACCEPT, *TEAM).json["accepted"] == 0


def test_a_narrowed_ruling_is_the_studys_and_keeps_what_it_could_not_judge(cli, db):
    mast = {"taxonomies": ("mast@3",)}
    trace = reviewed(db, {"marks": [(2, "1.1")], **mast}, mast, mast)
    silent = "silent:fabricated-result"
    store_review(db, trace, "published", [Label("1.1", "mast@3", 1, 2), (2, silent), (2, "1.3")])
    with Session(db, "lead") as session:
        [case], _ = cases_for(session, Scope(annotators=["ann0", "ann1", "ann2"]))
        assert case.disagreement.modes == ("1.1",)
        open_adjudication(session, trace, case).settle(case.people[0])
    [selected] = select_reviews(db, Purpose.CONSENSUS)
    assert selected.consensus.marked == {"1.1": [2], silent: [2]}
    assert [each["side"] for each in (*listed(cli), *listed(cli, *TEAM))] == ["ann0", "ann0"]


def test_narrowing_shows_a_ruling_against_those_on_show(cli, db):
    adjudicate(db, "lead", reviewed(db, ONE, ONE, []), "ann2")
    [case] = listed(cli, *TEAM[:4])
    assert (case["settled_by"], list(case["positions"])) == ("lead", ["ann0", "ann1"])


def test_narrowing_by_round_and_where(cli, db):
    reviewed(db, {"marks": ONE, "round": "r"}, {"round": "r"}, [(4, "3.1")])
    other = store_trace(db, "run-2", collection="other")
    for name, marks in (("ann0", ONE), ("ann1", [])):
        store_review(db, other, name, marks)
    assert [list(each["positions"]) for each in listed(cli, "--round", "r")] == [["ann0", "ann1"]]
    assert [each["name"] for each in listed(cli, "--where", "collection!=main")] == ["run-2"]
    assert "their rounds are: r" in cli("adjudicate", "--list", "--round", "x", code=1).err
    assert "no annotator is called 'x'" in cli("adjudicate", "--list", "--annotator", "x", code=1).err
    narrowed = ("agree", "--where", "collection=other")
    assert cli(*narrowed, "--json").json == cli("agree", "--collection", "other", "--json").json
    assert " ".join(cli(*narrowed, "--full").out.split()).count("where collection=other") >= 2


@pytest.mark.parametrize("form", ["--json", "--csv"])
@pytest.mark.parametrize("side", ["ann0", None])
def test_a_ruling_on_the_root_cause_survives_a_round_trip(cli, db, tmp_path, form, side):
    adjudicate(db, "lead", reviewed(db, cause(1), cause(4)), side)
    text = cli("labels", "list", form).out
    file = tmp_path / f"labels.{form[2:]}"
    file.write_text(text)
    with Study(tmp_path / "copy.db", create=True) as copy:
        store_trace(copy._db, steps=6)
        copy.import_labels(file)
        assert json.loads(json.dumps(copy.disagreements().as_json())) == listed(cli)
        [ruling] = load_reviews(copy._db, annotator="lead")
    assert ruling.root_cause == (RootCause(1) if side else None)


def test_narrowing_hides_no_acceptance_and_taking_back_misses_none(cli, db):
    trace = reviewed(db, ONE, [], ONE)
    cli(*ACCEPT)
    [case] = listed(cli, *TEAM[:4])
    assert (case["settled_by"], case["majority"]) == ("lead", None)
    assert "cannot be narrowed" in cli(*ACCEPT, "--undo", *TEAM, code=2).err
    store_review(db, trace, "lead", status="draft")
    assert cli(*ACCEPT, "--undo").json["taken_back"] == 1


def test_three_tags_on_an_agreed_root_cause_are_no_majority_for_none(db, cli):
    reviewed(db, *({"marks": [(1, code)], **cause(1)} for code in CODES))
    assert cli(*ACCEPT).json["accepted"] == 0


@pytest.mark.parametrize(("naming", "faulty"), [(3, True), (1, False)])
def test_rejecting_a_tag_does_not_clear_a_step_that_most_call_the_root_cause(db, naming, faulty):
    trace = reviewed(
        db, *({"marks": ONE * (at == 0), **(cause(1) if at < naming else {})} for at in range(3))
    )
    session = Session(db, "lead")
    [case] = [each for each in cases_for(session)[0] if each.disagreement.question == MODES]
    open_adjudication(session, trace, case).settle(case.people[2])
    session.close()
    [consensus] = [each.consensus for each in select_reviews(db, Purpose.CONSENSUS)]
    assert (consensus.step("1.1", 1), consensus.faulty(1)) == (False, faulty)


def test_a_rounds_figures_take_only_the_rulings_on_that_round(db, cli):
    def count(round, mode):
        return cli("stats", "--round", round, "--json").json["modes"][mode]["count"]

    def round_of(name, trace, *marks):
        for number, own in enumerate(marks):
            store_review(db, trace, f"ann{number}", own, round=name)

    ruled_late, ruled_early = store_trace(db, "late"), store_trace(db, "early")
    round_of("pilot", ruled_late, ONE, ONE)
    round_of("pilot", ruled_early, [(1, "1.3")], [])
    adjudicate(db, "lead", ruled_early, "ann0")
    round_of("main", ruled_late, [(1, "2.6")], [])
    round_of("main", ruled_early, [], [])
    adjudicate(db, "lead", ruled_late, "ann0")
    assert [[count(round, code) for code in CODES] for round in ("pilot", "main")] == [[1, 1, 0], [0, 0, 1]]
