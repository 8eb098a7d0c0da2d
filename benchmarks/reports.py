"""`agree` against plain alpha calls, and how every command grows with the study."""

import gc
import io
import json
import math
import os
import random
import sys
import time
from collections.abc import Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import krippendorff
import numpy as np

from annotator.cli.main import main
from annotator.model.identity import stable_id, trace_id
from annotator.model.reviews.review import Label, Review, RootCause
from annotator.model.taxonomies.taxonomy import bundled_taxonomy
from annotator.model.traces.step_ranges import all_steps
from annotator.model.traces.trace import Part, Run, Step, Trace
from annotator.store.database import Database
from annotator.store.reviews.reviews import save_review
from annotator.store.traces.runs import add_run
from annotator.store.traces.traces import add_trace
from benchmarks.harness import ANNOTATOR, Bench, Result, Usage, run

MAST = bundled_taxonomy("mast")
MODES = [mode.code for mode in MAST.modes]
PEOPLE = ("ann1", "ann2", "ann3")
#: The share of steps with a fault, of faults that an annotator finds, and of steps that they mark wrongly.
FAULTY, FOUND, MISTAKEN = 0.05, 0.8, 0.01
USUAL = {"traces": 300, "steps": 20, "annotators": 3}
#: Ten times the people have several times the disagreements, each with ten times the positions.
LIMITS = {(f"adjudicate {flag}", "annotators"): 40 for flag in ("--list", "--accept-majorities")}
#: A shorter time is mostly noise.
LEAST_SECONDS = 0.02
#: Rows are cut short, or an export itself would grow with the square of the steps.
_EXPORT = "export {} --out data --max-chars 1000".format
#: In an order in which each has something to do. `record` and `pilot` have benchmarks of their own.
COMMANDS = (
    *("import base.jsonl treat.jsonl", "labels import labels.csv", "labels list --csv", "labels carry"),
    *("traces", "traces --search absent", "show t1", "history t1", "find w1", "find --mode 1.3"),
    *("find --like t1:1", "taxonomy guide", "status", "agree", "adjudicate --list", "stats"),
    *("compare base treat", "reliability base", "critic scores.csv", "train --out critic.json"),
    *("score critic.json", "judge --model m --dry-run"),
    *map(_EXPORT, ("step-critic", "preference", "stepwise")),
    *(f"export {name} --out data" for name in ("who-and-when", "mast-data", "dump")),
    *("check", "merge annotator.db --db merged.db", "assign new1 new2 --out handouts"),
    *("adjudicate --accept-majorities", "rename ann0 other"),
    *("remove --collection treat", "restore --collection treat"),
)


def synthetic_trace(number: int, steps: int, words: int) -> Trace:
    text = "check the plan " * (words // 3)
    parts = [
        Step(("planner", "coder", "tester")[at % 3], [Part("text", f"{text}{at}")]) for at in range(steps)
    ]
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


def build_study(path: Path, traces: int, steps: int, *, words: int = 0) -> np.ndarray:
    """Returns the marks, by mode, annotator and step."""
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


def write_inputs(traces: int, steps: int, people: int) -> None:
    """In the current folder: two paired collections with repeats, their labels, and a critic's scores."""
    rng = random.Random(0)
    words = [f"w{rng.getrandbits(20):x}" for _ in range(3000)]
    files = {"base.jsonl": [], "treat.jsonl": [], "scores.csv": ["trace,step,score"]}
    files |= {"labels.csv": ["annotator,trace,step,mode,root_cause,note"]}

    def draw(share: float) -> dict[int, str]:
        return {step: rng.choice(MODES) for step in range(steps) if rng.random() < share}

    for number in range(traces):
        name, task, treated = f"t{number}", f"task {number // 4}", number % 2
        said = [
            {"agent": f"agent{at % 3}", "content": " ".join(rng.choices(words, k=42))} for at in range(steps)
        ]
        for step in said[5::20] * treated:
            step["intervention"] = {"mechanism": "append", "feedback": "Check that again."}
        run = {"name": name, "task": task, "task_id": task, "repeat": number // 2 % 2, "steps": said}
        run["success"] = rng.random() < 0.5
        files["treat.jsonl" if treated else "base.jsonl"].append(json.dumps(run))
        files["scores.csv"] += [f"{name},{step},{rng.random():.4f}" for step in range(steps)]
        faults = draw(FAULTY)
        for person in range(people):
            marks = {step: mode for step, mode in faults.items() if rng.random() < FOUND} | draw(MISTAKEN)
            rows = [f"{step},{mode},{step == min(marks)},why" for step, mode in marks.items()]
            files["labels.csv"] += [f"ann{person},{name},{row}" for row in rows or [",none,,"]]
    for name, lines in files.items():
        Path(name).write_text("\n".join(lines) + "\n", encoding="utf-8")


def cpu_seconds(command: str) -> float:
    """Of a command run in this process, whose libraries stay loaded."""
    sys.argv, said = ["annotator", *command.split()], io.StringIO()
    gc.collect()
    with Path("output").open("w", encoding="utf-8") as output, redirect_stdout(output), redirect_stderr(said):
        started = time.process_time()
        try:
            main()
        except SystemExit as stop:
            if stop.code:
                raise RuntimeError(f"{command} failed:\n{said.getvalue()}") from None
        return time.process_time() - started


def costs(folder: Path, size: dict[str, int]) -> dict[str, float]:
    """Each command in turn, on one new study."""
    with TemporaryDirectory(dir=folder) as scratch, chdir(scratch):
        write_inputs(*size.values())
        return {command: cpu_seconds(command) for command in COMMANDS}


def growth(bench: Bench) -> Iterator[Result]:
    """Start-up is left out, so that it cannot hide growth: a first pass loads what each command needs."""
    usual, fewer = (USUAL | {"traces": max(bench.size(traces), 60)} for traces in (300, 100))
    environment = patch.dict(os.environ, ANNOTATOR_DB="annotator.db", ANNOTATOR_USER="lead")
    # Only a large study is indexed, which would be taken for growth.
    with environment, patch("annotator.store.traces.finding.index.LEAST_BYTES", 0):
        costs(bench.folder, fewer)
        for size, axes in ((usual, ["traces"]), (fewer, ["steps", "annotators"])):
            floors = costs(bench.folder, size)
            for axis in axes:
                for command, seconds in costs(bench.folder, size | {axis: 10 * size[axis]}).items():
                    name = f"`{command}`, {10 * size[axis]:,} {axis} against {size[axis]:,}"
                    limit = LIMITS.get((command, axis), 15)
                    yield Result(name, seconds, "s", max(floors[command], LEAST_SECONDS), limit)


def export_memory(bench: Bench) -> Result:
    few, peaks = max(bench.size(800), 200), []
    for traces in (few, 10 * few):
        study, out = bench.folder / f"{traces}.db", bench.folder / "out"
        build_study(study, traces, 20, words=30)
        usage, summary = timed(bench.folder, "export", "step-critic", "--json", "--out", out, "--db", study)
        rows = 0
        for path in out.glob("*.jsonl"):
            with path.open("rb") as lines:
                rows += sum(1 for _ in lines)
        require(rows + json.loads(summary)["left_out"]["steps"]["near_misses"] == traces * 20, "export")
        peaks.append(usage.megabytes)
    name = f"`export step-critic` peak memory, {10 * few:,} traces against {few:,}"
    return Result(name, peaks[1], "MB", peaks[0], 1.25)


def measure(bench: Bench) -> Iterator[Result]:
    yield export_memory(bench)
    yield from agreement(bench, bench.size(10_000), 100)
    yield from agreement(bench, bench.size(50_000), 20)
    # Last, as the commands change how this process collects garbage.
    yield from growth(bench)
