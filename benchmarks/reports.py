"""`agree` against plain alpha calls, and how export, merge, stats and search grow with the study."""

import json
import math
import random
import time
import timeit
from collections.abc import Iterator
from pathlib import Path

import krippendorff
import numpy as np

from annotator.model.identity import stable_id, trace_id
from annotator.model.reviews.history import HistoryRecord, difference
from annotator.model.reviews.review import Label, Review, RootCause
from annotator.model.taxonomies.taxonomy import bundled_taxonomy
from annotator.model.traces.filters import TraceFilter
from annotator.model.traces.step_ranges import all_steps
from annotator.model.traces.trace import Part, Run, Step, Trace
from annotator.store.database import Database
from annotator.store.reviews.history import append_records
from annotator.store.reviews.reviews import save_review
from annotator.store.traces.listing import iter_traces
from annotator.store.traces.runs import add_run
from annotator.store.traces.traces import add_trace
from benchmarks.harness import ANNOTATOR, Bench, Result, Usage, run

MAST = bundled_taxonomy("mast")
MODES = [mode.code for mode in MAST.modes]
PEOPLE = ("ann1", "ann2", "ann3")
#: The share of steps with a fault, of faults that an annotator finds, and of steps that they mark wrongly.
FAULTY, FOUND, MISTAKEN = 0.05, 0.8, 0.01
#: A step of every tenth trace says this.
NEEDLE = "deadlock"


def synthetic_trace(number: int, steps: int, words: int) -> Trace:
    text = "check the plan " * (words // 3)
    parts = [
        Step(("planner", "coder", "tester")[at % 3], [Part("text", f"{text}{at}")]) for at in range(steps)
    ]
    if number % 10 == 0:
        parts[-1].parts = [Part("text", NEEDLE)]
    name = f"run-{number}"
    trace = Trace(parts, name, task=f"Task {number}", task_id=f"task-{number}")
    trace.id = trace_id(trace)
    return trace


def synthetic_reviews(trace: Trace, rng: random.Random) -> Iterator[Review]:
    """One label in five has a severity, and one faulty trace in three a root cause."""
    steps = len(trace.steps)

    def draw(share: float) -> list[tuple[int, str]]:
        return [(step, rng.choice(MODES)) for step in range(steps) if rng.random() < share]

    faults, diagnosed = draw(FAULTY), rng.random() < 1 / 3
    for person in PEOPLE:
        marks = [fault for fault in faults if rng.random() < FOUND] + draw(MISTAKEN)
        review = Review(trace.id, person, status="complete", taxonomies=(MAST.key,), whole_trace=True)
        review.seen = review.covered = all_steps(steps)
        review.root_cause = RootCause(min(marks)[0]) if marks and diagnosed else None
        for step, mode in marks:
            severity = rng.choice(("low", "medium", "high")) if rng.random() < 0.2 else None
            review.add(Label(mode, MAST.key, step, severity=severity))
        yield review


def build_study(path: Path, traces: int, steps: int, *, words: int = 0, history: bool = False) -> np.ndarray:
    """Returns the marks, by mode, annotator and step. Only `merge` reads history, which is slow to write."""
    rng = random.Random(7)
    marks = np.zeros((len(MODES), len(PEOPLE), traces * steps), bool)
    with Database(path, create=True) as db:
        db.rows("PRAGMA cache_size = -400000")
        with db.write() as connection:
            for number in range(traces):
                trace = synthetic_trace(number, steps, words)
                add_trace(db, trace)
                add_run(db, Run("main", trace.task_id, trace=trace.id, id=stable_id("run", trace.id)))
                for row, review in enumerate(synthetic_reviews(trace, rng)):
                    if history:
                        changes = difference(None, review)
                        append_records(db, [HistoryRecord(review.id, review.annotator, "import", changes)])
                    else:
                        save_review(connection, review)
                    for label in review.labels:
                        marks[MODES.index(label.mode), row, number * steps + label.step] = True
    return marks


def timed(folder: Path, *arguments: object) -> tuple[Usage, str]:
    """A whole `annotator` process, and what it printed."""
    output = folder / "output"
    command = ["sh", "-c", 'exec "$@" > "$0"', output, *ANNOTATOR, *arguments]
    usage = run(*command)
    return usage, output.read_text(encoding="utf-8")


def require(holds: bool, work: str) -> None:
    if not holds:
        raise RuntimeError(f"{work} gave a wrong result")


def plain_alphas(marks: np.ndarray) -> tuple[list[float], float]:
    """Each mode's alpha, and the time of the calls alone."""
    alphas, seconds = [], 0.0
    for mode in marks:
        ratings = mode.astype(float)
        started = time.perf_counter()
        alphas.append(krippendorff.alpha(ratings, level_of_measurement="nominal"))
        seconds += time.perf_counter() - started
    return alphas, seconds


def agreement(bench: Bench, traces: int, steps: int) -> Iterator[Result]:
    study = bench.folder / "agree.db"
    alphas, floor = plain_alphas(build_study(study, traces, steps))
    size = f"{traces:,} traces of {steps} steps"
    usage, output = timed(bench.folder, "agree", "--json", "--db", study)
    figures = json.loads(output)["step"]
    for mode, alpha in zip(MODES, alphas, strict=True):
        figure = figures[mode]
        require(math.isclose(figure["alpha"], alpha, abs_tol=1e-9) and figure["interval"], "agree --json")
    yield Result(f"`agree --json`, {size}", usage.seconds, "s", floor, 2)
    usage, output = timed(bench.folder, "agree", "--db", study)
    require(all(f"{alpha:.2f}" in output for alpha in alphas), "agree")
    yield Result(f"`agree`, {size}", usage.seconds, "s", floor, 2)
    study.unlink()


def growing_work(folder: Path, traces: int) -> dict[str, Usage]:
    folder.mkdir()
    study, merged, out, steps = folder / "study.db", folder / "merged.db", folder / "out", 20
    build_study(study, traces, steps, words=30, history=True)
    export, summary = timed(folder, "export", "step-critic", "--json", "--out", out, "--db", study)
    rows = 0
    for path in out.glob("*.jsonl"):
        with path.open("rb") as lines:
            rows += sum(1 for _ in lines)
    require(rows + json.loads(summary)["left_out"]["steps"]["near_misses"] == traces * steps, "export")
    merge, _ = timed(folder, "merge", study, "--db", merged)
    stats, output = timed(folder, "stats", "--json", "--db", merged)
    require(json.loads(output)["traces"] == traces, "merge, then stats")
    return {"export step-critic": export, "merge": merge, "stats": stats}


def search_seconds(study: Path, traces: int) -> float:
    """Inside this process, as starting one takes longer than the search."""

    def search() -> None:
        with Database(study) as db:
            found = sum(1 for _ in iter_traces(db, TraceFilter(text=NEEDLE)))
        require(found == math.ceil(traces / 10), "search")

    return min(timeit.repeat(search, number=1, repeat=5))


def growth(bench: Bench) -> Iterator[Result]:
    """Each command's time on a tiny study is taken off, so that start-up cannot hide growth."""
    few = max(bench.size(800), 200)
    counts, sizes = (few, 10 * few), f"{10 * few:,} traces against {few:,}"
    small, large = (growing_work(bench.folder / str(traces), traces) for traces in counts)
    # Enough traces for intervals, whose library is slow to load.
    tiny = [growing_work(bench.folder / f"tiny-{attempt}", 20) for attempt in range(2)]
    for name, usage in large.items():
        start = min(each[name].seconds for each in tiny)
        yield Result(f"`{name}`, {sizes}", usage.seconds - start, "s", small[name].seconds - start, 12)
    quick, slow = (search_seconds(bench.folder / str(traces) / "study.db", traces) for traces in counts)
    yield Result(f"The search of `traces --search`, {sizes}", slow, "s", quick, 12)
    name = "export step-critic"
    yield Result(f"`{name}` peak memory, {sizes}", large[name].megabytes, "MB", small[name].megabytes, 1.25)


def measure(bench: Bench) -> Iterator[Result]:
    yield from growth(bench)
    yield from agreement(bench, bench.size(10_000), 100)
    yield from agreement(bench, bench.size(50_000), 20)
