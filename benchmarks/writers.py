"""Sixteen annotators tagging while a bulk import runs: how long does a label wait to be saved?"""

import json
import multiprocessing
import random
import statistics
import time
from collections.abc import Iterator
from multiprocessing.queues import SimpleQueue
from multiprocessing.synchronize import Barrier, Event
from pathlib import Path

from annotator.store.database import Database
from annotator.store.reviews.reviews import load_reviews
from annotator.store.traces.listing import count_traces, find_trace
from annotator.workflows.labelling.session import Session
from benchmarks.harness import ANNOTATOR, Bench, Result, run

WRITERS = 16
_STEPS = 100
_PATIENCE_SECONDS = 120
#: An annotator, how long each of their tags took to be saved, and any error.
_Report = tuple[str, list[float], str | None]


def _write_traces(path: Path, name: str, count: int, steps: int) -> Path:
    chance = random.Random(7)
    with path.open("w") as file:
        for number in range(count):
            texts = [{"agent": "bot", "content": chance.randbytes(500).hex()} for _ in range(steps)]
            print(json.dumps({"name": f"{name}-{number}", "steps": texts}), file=file)
    return path


def _annotate(
    study: Path, name: str, pause: float, ready: Barrier, done: Event, reports: "SimpleQueue[_Report]"
) -> None:
    waits, error, chance = [], None, random.Random(name)
    try:
        with Database(study) as db:
            session = Session(db, name)
            editor = session.open(find_trace(db, "shared-0")).editor
            ready.wait(_PATIENCE_SECONDS)
            for mode, step in ((mode, step) for mode in session.catalog.modes for step in range(_STEPS)):
                started = time.perf_counter()
                editor.toggle(mode, step)
                if not session.saver.wait(_PATIENCE_SECONDS):
                    error = session.saver.error or "not saved"
                waits.append(time.perf_counter() - started)
                if error or done.wait(chance.uniform(0, 2 * pause)):
                    break
            session.saver.close()
    except Exception as failure:
        error = repr(failure)
    reports.put((name, waits, error))


def contend(folder: Path, *, traces: int, pause: float) -> list[float]:
    """Every tag's wait, once all are known to be in the study. Each writer is a process of its own."""
    study = folder / "study.db"
    run(*ANNOTATOR, "import", _write_traces(folder / "shared.jsonl", "shared", 1, _STEPS), "--db", study)
    bulk = _write_traces(folder / "bulk.jsonl", "bulk", traces, 20)
    context = multiprocessing.get_context("fork")
    ready, done, queue = context.Barrier(WRITERS + 1), context.Event(), context.SimpleQueue()
    writers = [
        context.Process(
            target=_annotate, args=(study, f"ann{number}", pause, ready, done, queue), daemon=True
        )
        for number in range(WRITERS)
    ]
    for writer in writers:
        writer.start()
    try:
        ready.wait(_PATIENCE_SECONDS)
        run(*ANNOTATOR, "import", bulk, "--db", study)
    finally:
        done.set()
        reports: list[_Report] = [queue.get() for _ in writers]
        for writer in writers:
            writer.join()
    if errors := [error for _, _, error in reports if error]:
        raise RuntimeError(f"{len(errors)} writers failed: {errors[0]}")
    with Database(study) as db:
        stored = {review.annotator: len(review.labels) for review in load_reviews(db)}
        if stored != {name: len(waits) for name, waits, _ in reports} or count_traces(db) != traces + 1:
            raise RuntimeError("the study lacks labels or traces")
    return [wait for _, waits, _ in reports for wait in waits]


def measure(bench: Bench) -> Iterator[Result]:
    waits = contend(bench.folder, traces=bench.size(10_000), pause=0.25)
    work = f"tag to saved, {WRITERS} annotators beside an import of {bench.size(200)} MB"
    yield Result(f"Median {work}", statistics.median(waits), "s")
    yield Result(f"Worst {work}", max(waits), "s", limit=1)
