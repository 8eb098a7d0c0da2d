"""Each recipe's rows for one synthetic study, byte for byte. Check a change to golden/ against the manual."""

from pathlib import Path

import pytest

from annotator.export.recipe import bundled_recipes
from annotator.model.reviews.review import Intervention, Label
from annotator.model.traces.trace import Part, RecordedIntervention, Step
from tests.export.exporting import contents, task_in
from tests.support import store_review, store_trace

GOLDEN = Path(__file__).parent / "golden"


def said(agent, text, **fields):
    return Step(agent, [Part("text", text)], **fields)


@pytest.fixture
def study(db):
    """A failed booking in train, which succeeded without the critic, and a sum in test."""
    feedback = "Check the size of the party first."
    steps = [
        said("user", "A table at the café, please."),
        said("planner", "Book for two.", to=("booker",)),
        said("booker", "Booking for four."),
        said("bookings", "Booked for four.", kind="tool_result"),
        said("critic", feedback, kind="system"),
        said(
            "booker",
            "Changing to two.",
            intervention=RecordedIntervention("rollback", 0.9, feedback, "Paying."),
        ),
        said("planner", "All done."),
        said("planner", "Goodbye.\nreward: 0"),
    ]
    task = {"task": "Book a table for two.", "task_id": task_in("train"), "repeat": 0}
    booking = store_trace(db, "booking", steps, "critic", success=False, **task)
    store_trace(db, "unaided", [said("booker", "Booked for two.")], "baseline", success=True, **task)
    addition = [said("solver", "4")]
    sums = store_trace(db, "sums", addition, "critic", success=True, task="2 + 2?", task_id=task_in("test"))

    mast = {"taxonomies": ("mast@3",)}
    wrong_size = Label("1.1", "mast@3", 2, note="The task says two.")
    helped = Intervention(5, "rollback", "recovered")
    # Step 2 is faulty by two to one. Step 6 is tied, as cy stopped before it.
    store_review(db, booking, "ann", [wrong_size, helped, (6, "3.1")], **mast)
    store_review(db, booking, "bob", [(2, "1.1"), helped], **mast)
    store_review(db, booking, "cy", covered=((0, 2),), whole_trace=False, **mast)
    store_review(db, sums, "ann", **mast)


@pytest.mark.parametrize("recipe", bundled_recipes())
def test_rows_are_as_expected(study, export, out, recipe):
    export(*["--baseline", "baseline"] * (recipe == "interventions"), recipe=recipe)
    written = contents(out)
    del written["README.md"]
    assert written == contents(GOLDEN / recipe)
