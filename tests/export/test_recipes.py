"""What each training recipe's rows say."""

import json
from collections import defaultdict

import pytest

from annotator.model.reviews.review import Intervention, Label, RootCause, Ruling
from annotator.model.traces.trace import Part, RecordedIntervention, Step
from tests.export.exporting import card_of, rows_in, task_in
from tests.support import store_review, store_trace


def said(agent, text, **fields):
    return Step(agent, [Part("text", text)], **fields)


def rollback(text="retry"):
    return said("a", text, intervention=RecordedIntervention("rollback", 0.7, "Think again", "first try"))


def answer(row, column):
    return json.loads(row[column][0]["content"])


def test_outcomes_need_no_labels(db, export, out):
    outcomes = {"won": True, "lost": False, "open": None}
    names = {store_trace(db, name, 2, success=success).id: name for name, success in outcomes.items()}
    summary = export(recipe="outcome-critic").json
    found = sorted((names[row["trace"]], row["step"], row["label"]) for row in rows_in(out))
    assert found == [("lost", 0, 1), ("lost", 1, 1), ("won", 0, 0), ("won", 1, 0)]
    assert summary["left_out"]["steps"]["unknown_outcome"] == 2


@pytest.mark.parametrize(
    "ending",
    [
        ["42\nSCENARIO.PY COMPLETE !#!#\nRUN.SH COMPLETE !#!#"],
        ["42\nTraceback (most recent call last):\n  boom\nSCENARIO.PY EXITED WITH CODE: 1 !#!#"],
        ['42\n\nEvaluation\n{"success": false}'],
        ["42\nObservation 3: Answer is INCORRECT\nCorrect answer: 41"],
        ["42\nreward: 0.0"],
        ["42\n**Verdict**: FAILED"],
        ["42", said("Grader", "That is wrong.")],
        ["42", said("runner", "success=False"), said("system", "failed", kind="event")],
    ],
)
def test_the_end_of_a_log_does_not_give_the_outcome_away(db, export, out, ending):
    store_trace(db, steps=["Status: failed, so I try again", *ending], task="T", success=False)
    export(recipe="outcome-critic")
    assert rows_in(out)[-1]["text"] == "Task: T\n\n[0] planner: Status: failed, so I try again\n[1] coder: 42"


def test_a_claim_of_success_stays_where_it_is_the_evidence(db, export, out):
    store_review(db, store_trace(db, steps=["Done.\nStatus: passed"]), "ann", [(0, "3.3")])
    export()
    assert rows_in(out)[0]["text"].endswith("Status: passed")


def test_a_source_with_one_outcome_is_pointed_out(db, export):
    for name, format, success in (
        ("a", "who-and-when", False),
        ("b", "native", False),
        ("c", "native", True),
    ):
        store_trace(db, name, format=format, success=success)
    error = export(recipe="outcome-critic").err
    assert "every who-and-when run fails" in error
    assert "native" not in error


def test_sft_answers(db, export, out):
    marks = [Label("1.3", "mast@3", 1, note="Said before")]
    store_review(db, store_trace(db, steps=3), "ann", marks, root_cause=RootCause(2, note="Gave up"))
    export(recipe="sft")
    assert [answer(row, "completion") for row in rows_in(out)] == [
        {"faulty": False, "modes": [], "step": 0, "reason": None},
        {"faulty": True, "modes": ["1.3"], "step": 1, "reason": "Said before"},
        {"faulty": True, "modes": None, "step": 2, "reason": "Gave up"},
    ]
    # TRL gives these names a meaning of its own.
    assert not {"text", "label", "labels", "messages"} & rows_in(out)[0].keys()


def test_only_an_overruled_verdict_is_rejected(db, export, out):
    trace = store_trace(db, steps=5)
    store_review(db, trace, "ann", [(0, "1.3"), (1, "1.3"), (2, "1.3"), (4, "1.1")])
    store_review(db, trace, "bob", [(0, "1.3"), (2, "1.3"), (4, "1.2")])
    store_review(db, trace, "cy", [(0, "2.5"), (2, "1.3"), (4, "1.3")], covered=((0, 0), (2, 4)))
    ruling = Ruling(2, "modes", settled=True, reason="It was asked to")
    store_review(db, trace, "lead", [ruling], role="adjudication", covered=((2, 2),))
    steps = export(recipe="preference").json["left_out"]["steps"]
    pairs = [(r["step"], answer(r, "chosen")["modes"], answer(r, "rejected")["modes"]) for r in rows_in(out)]
    assert pairs == [(0, ["1.3"], ["2.5"]), (2, [], ["1.3"])]
    assert answer(rows_in(out)[1], "chosen")["reason"] == "It was asked to"
    assert (steps["ties"], steps["no_pair"]) == (1, 2)


def test_a_model_that_people_overrule_is_rejected_outside_test(db, export, out):
    for split in ("train", "test"):
        trace = store_trace(db, split, 1, task_id=task_in(split))
        store_review(db, trace, "ann")
        store_review(db, trace, "judge", [(0, "1.3")], kind="model")
    export("--include-models", recipe="preference")
    assert [(row["split"], answer(row, "rejected")["modes"]) for row in rows_in(out)] == [("train", ["1.3"])]


def test_a_retry_is_preferred_only_if_it_was_judged_better(db, export, out):
    trace = store_trace(
        db, steps=[said("critic", "Think again"), *(rollback(f"retry {n}") for n in (1, 2, 3))]
    )
    outcomes = ("recovered", "disrupted", "no-effect")
    store_review(db, trace, "ann", [Intervention(n, "rollback", each) for n, each in enumerate(outcomes, 1)])
    export(recipe="preference")
    pairs = [
        (row["pair"], row["chosen"][0]["content"], row["rejected"][0]["content"]) for row in rows_in(out)
    ]
    assert pairs == [("retry", "retry 1", "first try"), ("retry", "first try", "retry 2")]
    assert rows_in(out)[0]["prompt"][0]["content"] == "Task: Task of run-1\n\n\nYou are a. Write step 1."


def test_unpaired_is_true_for_a_good_step(db, export, out):
    store_review(db, store_trace(db, steps=["plan", "oops", " "], task="T"), "ann", [(1, "1.3")])
    export(recipe="unpaired")
    good, bad = rows_in(out)
    assert good["label"] is True
    assert bad["label"] is False
    assert bad["prompt"][0]["content"] == "Task: T\n\n[0] planner: plan\n\nYou are coder. Write step 1."
    assert bad["completion"] == [{"role": "assistant", "content": "oops"}]


def test_stepwise_ends_before_the_first_unknown_step(db, export, out):
    trace = store_trace(db, steps=[said("user", "hi"), "bad", said("tool", "7"), "ok", "?", "late"], task="T")
    store_review(db, trace, "ann", [(1, "1.3")], covered=((0, 3), (5, 5)))
    assert export(recipe="stepwise").json["left_out"]["steps"]["after_unknown"] == 1
    [row] = rows_in(out)
    assert row["prompt"] == "Task: T\n\n[0] user: hi\n"
    assert row["completions"] == ["[1] coder: bad", "[2] tool: 7\n[3] coder: ok"]
    assert (row["labels"], row["steps"]) == ([False, True], [1, 3])


def test_a_long_stepwise_run_loses_no_label(db, export, out):
    store_review(db, store_trace(db, steps=["x" * 100] * 12), "ann", [(7, "1.3")])
    assert export("--max-chars", 600, recipe="stepwise").json["longest"] <= 600
    assert len(rows_in(out)) > 1
    assert [label for row in rows_in(out) for label in row["labels"]] == [n != 7 for n in range(12)]


def test_judged_and_measured_outcomes_stay_apart(db, export, out):
    task = {"task_id": task_in("train"), "task": "T"}
    store_trace(db, "before", 1, "base", success=True, **task)
    trace = store_trace(db, "after", [rollback(), "b", "c", "d"], "critic", success=False, **task)
    marks = [Intervention(0, "rollback", "recovered"), Intervention(1, "append", proposed=True)]
    marks.append(Intervention(2, "human", "unclear"))
    store_review(db, trace, "ann", [*marks, Intervention(3, "other", proposed=True)])
    store_review(db, trace, "bob", [*marks, Intervention(2, "human", "disrupted")])

    def outcomes(*options):
        export(*options, recipe="interventions")
        return [(row["origin"], row["judged_outcome"], row["measured_outcome"]) for row in rows_in(out)]

    assert outcomes("--baseline", "base") == [
        ("recorded", "recovered", "disrupted"),
        ("proposed", None, None),
        ("marked", None, "disrupted"),
    ]
    assert [measured for *_, measured in outcomes()] == [None] * 3
    assert "the study has" in export("--baseline", "nope", recipe="interventions", code=1).err


def test_the_card_owns_up_to_assisted_and_one_sided_reviews(db, export, out):
    store_review(db, store_trace(db, "a"), "ann", [(1, "1.3")], revealed=True)
    store_review(db, store_trace(db, "b"), "published", covered=(), taxonomies=(), root_cause=RootCause(0))
    summary = export().json
    assert (summary["revealed"], summary["faulty_only"]) == (1, 1)
    assert "can only say faulty, never clean (by published)" in card_of(out)
    assert "Not independent: 1 review " in card_of(out)
    assert "only say faulty" not in export("--annotator", "ann").err


def test_tau_bench_trials_share_a_split(corpus, cli, export, out):
    cli("import", corpus / "tau_bench" / "gpt-4o-airline.json")
    export("--max-chars", 500, recipe="outcome-critic")
    splits, labels = defaultdict(set), {}
    for row in rows_in(out):
        splits[row["task_id"]].add(row["split"])
        labels[row["trace"]] = row["label"]
    assert [len(each) for each in splits.values()] == [1] * 50
    # The benchmark publishes a pass^1 of 0.42 for these 200 runs.
    assert (len(labels), sum(labels.values())) == (200, 116)
