"""Synthetic studies for the interface. Each step starts with words that say which one it is."""

import random
from pathlib import Path

from annotator.model.identity import stable_id
from annotator.model.reviews.history import HistoryRecord, difference
from annotator.model.reviews.review import Label, Review
from annotator.model.traces.trace import Part, Run, Step, Trace
from annotator.store.database import Database
from annotator.store.reviews.history import append_records
from annotator.store.taxonomies import load_catalog
from annotator.store.traces.runs import add_run
from annotator.store.traces.traces import add_trace

COLLECTION = "bulk"
RETURNING = "ann1"
READ_STEPS = 60
_WORDS = [
    "the",
    "plan",
    "needs",
    "a",
    "check",
    "of",
    "each",
    "result",
    "before",
    "any",
    "agent",
    "reports",
    "that",
    "this",
    "task",
    "is",
    "done",
]
_AGENTS = ("planner", "coder", "tester")


def _prose(rng: random.Random, words: int) -> str:
    return " ".join(rng.choices(_WORDS, k=words))


def _step(rng: random.Random, name: str, number: int) -> Step:
    """In turn: paragraphs of prose, a tool call, and its result."""
    mark, call = f"{name}s{number}!", f"call{number - number % 3}"
    if number % 3 == 0:
        paragraphs = "\n\n".join(_prose(rng, rng.randint(10, 70)) for _ in range(rng.randint(1, 4)))
        return Step(rng.choice(_AGENTS), [Part("text", f"{mark} {paragraphs}")], metadata={"seconds": 1.5})
    if number % 3 == 1:
        arguments = f'{{"id": "{mark}", "query": "{_prose(rng, 8)}", "limit": 10}}'
        return Step(rng.choice(_AGENTS), [Part("tool_call", arguments, "search", call)], "tool_call")
    result = "\n".join([mark, *(_prose(rng, 12) for _ in range(rng.randint(1, 12)))])
    return Step("tool", [Part("tool_result", result, "search", call)], "tool_result")


def _steps(rng: random.Random, name: str, count: int) -> list[Step]:
    return [_step(rng, name, number) for number in range(count)]


def _add(db: Database, name: str, steps: list[Step]) -> str:
    trace = Trace(steps, name, task=f"Task of {name}.", success=False, id=stable_id(name))
    add_trace(db, trace)
    add_run(db, Run(COLLECTION, name, trace=trace.id, id=stable_id("run", name)))
    return trace.id


def many_traces(path: Path, count: int, finished: int, read: int) -> None:
    """`RETURNING` has finished the first traces. The `read` that follow are of a usual length."""
    rng = random.Random(7)
    brief = _steps(rng, "brief", 1)
    with Database(path, create=True) as db, db.write():
        db.rows("PRAGMA cache_size = -200000")
        ids = [
            _add(db, f"t{n}", _steps(rng, f"t{n}", READ_STEPS) if 0 <= n - finished < read else brief)
            for n in range(count)
        ]
        keys = load_catalog(db).active_keys
        reviews = (Review(trace, RETURNING, status="complete", taxonomies=keys) for trace in ids[:finished])
        append_records(
            db, (HistoryRecord(each.id, RETURNING, "complete", difference(None, each)) for each in reviews)
        )


def long_trace(path: Path, steps: int, large_bytes: int) -> None:
    """The trace "short", and then the trace "long", whose step 1 is the large one."""
    rng = random.Random(7)
    long = _steps(rng, "long", max(steps, READ_STEPS))
    long[1] = Step("coder", [Part("text", f"longs1! {_prose(rng, large_bytes // 4)}"[:large_bytes])])
    with Database(path, create=True) as db, db.write():
        _add(db, "short", _steps(rng, "short", READ_STEPS))
        _add(db, "long", long)


def labelled(path: Path, traces: int, steps: int, people: int) -> None:
    """Everyone has completed every trace. They mostly agree, and each task has a failed and a passing run."""
    rng = random.Random(7)
    with Database(path, create=True) as db, db.write():
        catalog, reviews = load_catalog(db), []
        modes = catalog.active_modes
        for n in range(traces):
            name, facts = f"t{n}", {"task_id": f"k{n // 2}", "success": n % 2 == 1}
            trace = Trace(_steps(rng, name, steps), name, id=stable_id(name), **facts)
            add_trace(db, trace)
            add_run(db, Run(COLLECTION, trace=trace.id, id=stable_id("run", name), **facts))
            faults = {step: rng.choice(modes) for step in range(steps) if rng.random() < 0.05}
            for person in range(people):
                review = Review(trace.id, f"ann{person}", status="complete", taxonomies=catalog.active_keys)
                review.covered = ((0, steps - 1),)
                for step, mode in faults.items():
                    if rng.random() < 0.8:
                        review.add(Label(mode.code, mode.taxonomy, step, step, note=_prose(rng, 6)))
                reviews.append(review)
        append_records(
            db,
            (HistoryRecord(each.id, each.annotator, "complete", difference(None, each)) for each in reviews),
        )
