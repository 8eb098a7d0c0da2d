"""What only a simulated user knew is in no row, unless it is asked for."""

import json

import pytest

from annotator.export.recipe import bundled_recipes
from annotator.model.reviews.review import Intervention
from annotator.model.traces.trace import Part, Step
from tests.export.exporting import card_of, rows_in, task_in
from tests.support import store_review, store_trace

SECRETS = ("Refuse any fee", "check_status", "Flight mode: on")


@pytest.fixture
def study(db):
    steps = [
        Step("user", [Part("text", "My phone is offline.")]),
        Step("user", [Part("tool_call", "{}", "check_status")], "tool_call"),
        Step("check_status", [Part("tool_result", "Flight mode: on")], "tool_result", ("user",)),
        Step("assistant", [Part("text", "Buy a new one.")]),
    ]
    facts = {"task": "Refuse any fee.", "task_id": task_in("train"), "format": "tau2-bench", "success": False}
    trace = store_trace(db, steps=steps, **facts)
    for name in ("ann", "bob"):
        store_review(db, trace, name, [(3, "1.1"), Intervention(3, "append", "recovered")])
    store_review(db, trace, "cy")


@pytest.mark.parametrize("recipe", bundled_recipes())
@pytest.mark.parametrize("kept", [False, True])
def test_every_recipe(study, export, out, recipe, kept):
    export(*["--include-private"] * kept, recipe=recipe)
    rows = json.dumps(rows_in(out))
    assert "My phone is offline." in rows
    assert [secret in rows for secret in SECRETS] == [kept] * 3
    assert f"its own tool calls, is {'kept' if kept else 'left out'}" in card_of(out)


def test_a_dump_keeps_everything_so_it_takes_no_such_flag(study, export):
    assert "takes no --include-private" in export("--include-private", recipe="dump", code=2).err
