"""A task that was taken from a step is in no row before that step."""

import json

import pytest

from annotator.model.traces.trace import Part, RecordedIntervention, Step
from annotator.store.traces.listing import find_trace
from annotator.store.traces.traces import load_trace
from tests.export.exporting import rows_in
from tests.support import store_review, store_trace

LATER = "That is the wrong day, the booker failed."


def chat(request=LATER, **stated):
    said = [("planner", "Book it."), ("booker", "Booked for Sunday."), (None, request), ("booker", "Sorry.")]
    messages = [
        {"role": "assistant" if name else "user", "name": name, "content": text} for name, text in said
    ]
    return {"id": "c1", "success": False, "messages": messages, **stated}


def steps(*request, **fields):
    before, after = (Step("booker", [Part("text", text)]) for text in ("Booked for Sunday.", "Sorry."))
    return [
        before,
        Step(**{"agent": "user", **fields}, parts=[Part("text", text) for text in request]),
        after,
    ]


def with_task(out, text=LATER):
    return {row["step"]: f"Task: {text}" in row["text"] for row in rows_in(out)}


@pytest.fixture
def imported(cli, db, tmp_path):
    def store(record):
        (tmp_path / "chat.jsonl").write_text(json.dumps(record))
        cli("import", tmp_path / "chat.jsonl")
        return load_trace(db, find_trace(db, "c1").id)

    return store


def test_the_first_request_is_the_task_from_its_own_step_on(imported, export, out):
    assert imported(chat()).task == LATER
    export(recipe="outcome-critic")
    assert with_task(out) == {0: False, 1: False, 3: True}


@pytest.mark.parametrize("recipe", ["step-critic", "sft", "unpaired", "stepwise"])
def test_no_recipe_has_it_early(imported, db, export, out, recipe):
    trace = imported(chat())
    store_review(db, trace, "ann", [(1, "1.1")], covered=((0, 1),), whole_trace=False)
    export(recipe=recipe)
    assert "Book it." in json.dumps(rows_in(out))
    assert LATER not in json.dumps(rows_in(out))


@pytest.mark.parametrize("request_", [LATER, f"I said: {LATER}"])
def test_a_stated_task_stays_though_the_user_repeats_it(imported, export, out, request_):
    imported(chat(request_, task=LATER))
    export(recipe="outcome-critic")
    assert with_task(out) == {0: True, 1: True, 3: True}


@pytest.mark.parametrize(
    ("said", "facts", "early"),
    [
        (steps(f"ISSUE:\n{LATER}\nINSTRUCTIONS: be brief"), {"format": "swe-agent"}, False),
        (steps("Context", f" {LATER}\n"), {"format": "opentelemetry"}, False),
        (steps(f"[BOSS: {LATER}]", agent="system", kind="system"), {"system": "MetaGPT"}, False),
        (steps(LATER), {"format": "native"}, True),
        (steps(LATER, agent="planner"), {"format": "openai-chat"}, True),
    ],
)
def test_traces_that_are_already_stored(db, export, out, said, facts, early):
    store_trace(db, steps=said, task=LATER, success=False, **facts)
    export(recipe="outcome-critic")
    assert (with_task(out)[0], with_task(out)[2]) == (early, True)


def test_a_critics_feedback_does_not_come_back_as_the_task(db, export, out):
    said = steps(LATER)
    said[2].intervention = RecordedIntervention("append", feedback=LATER)
    store_trace(db, steps=said, task=LATER, success=False)
    export(recipe="outcome-critic")
    assert with_task(out) == {0: False, 2: False}
