"""Synthetic studies in which a few words give the faulty steps away."""

import random

from annotator.model.reviews.review import RootCause
from annotator.model.traces.trace import Part, Step
from tests.support import store_review, store_trace

TELLS = {"1.3": "again and again", "3.2": "nothing was checked"}
_WORDS = [f"word{number}" for number in range(40)]


def chat(rng, faults, turns=5):
    """The user asks, and then the assistant and the user take turns. `faults` has a mode by step."""
    said = [" ".join(rng.sample(_WORDS, 8)) for _ in range(2 * turns)]
    said = [f"{text} {TELLS[faults[step]]}" if step in faults else text for step, text in enumerate(said)]
    return [{"role": ("user", "assistant")[step % 2], "content": text} for step, text in enumerate(said)]


def steps_of(messages):
    return [Step(each["role"], [Part("text", each["content"])]) for each in messages]


def fill(db, numbers=range(30), *, honest=True, annotator="ann", **review):
    """Two runs in three have a fault, and fail. Unless `honest`, the labels are on steps drawn afresh."""
    for number in numbers:
        rng = random.Random(number)
        faults = {rng.randrange(1, 10, 2): list(TELLS)[number % 2]} if number % 3 else {}
        messages = chat(rng, faults)
        fields = {"task": messages[0]["content"], "success": not faults, "metadata": {"half": number % 2}}
        trace = store_trace(db, f"run-{number}", steps_of(messages), **fields)
        marks = [(step if honest else rng.randrange(1, 10, 2), mode) for step, mode in faults.items()]
        cause = RootCause(marks[0][0]) if marks else None
        store_review(db, trace, annotator, marks, root_cause=cause, **review)
