"""An indexed `find` against a scan of every step in SQL, and what the index costs."""

import random
import time
import timeit
from collections.abc import Iterator
from functools import partial
from itertools import accumulate
from pathlib import Path
from string import ascii_lowercase

from annotator import Study
from annotator.model.identity import stable_id
from annotator.model.traces.trace import Part, Step, Trace
from annotator.store.database import Database
from annotator.store.traces.finding import index
from annotator.store.traces.traces import add_trace
from benchmarks.harness import Bench, Result
from benchmarks.reports import require

STEPS, WORDS, LIMIT = 50, 50, 50
COMMON = "result"
SOUGHT = {
    "a rare word": "deadlock",
    "a common word": COMMON,
    "an absent word": "unicorn",
    "two CJK characters": "库存",
}
#: How `traces --search` finds traces in the first release: the floor.
SCAN = """SELECT t.id FROM traces t WHERE EXISTS (SELECT 1 FROM steps s WHERE s.position = t.position AND (
    instr({0}(s.content), ?1) OR s.parts IS NOT NULL AND EXISTS (
        SELECT 1 FROM json_each(s.parts) part WHERE instr({0}(json_extract(part.value, '$[2]')), ?1))))
    ORDER BY t.position"""


def build_study(path: Path, traces: int) -> None:
    """Words follow Zipf's law. Every third step has an id of its own, and every tenth trace is in Chinese."""
    rng = random.Random(7)
    latin = ["".join(rng.choices(ascii_lowercase, k=rng.randint(2, 9))) for _ in range(50_000)]
    chinese = [chr(0x6000 + rng.randrange(3_000)) + chr(0x6000 + rng.randrange(3_000)) for _ in latin]
    chinese[:2] = "仓库", "保存"
    weights = list(accumulate(1 / rank for rank in range(1, len(latin) + 1)))
    latin[20] = COMMON

    def step(number: int, at: int) -> Step:
        words, space = (chinese, "，") if number % 10 == 9 else (latin, " ")
        text = space.join(rng.choices(words, cum_weights=weights, k=WORDS))
        if number % 1_000 == 0 and at == STEPS // 2:
            text += " deadlock 库存"
        if at % 3 == 1:
            arguments = f'{{"id": "{rng.getrandbits(48):x}", "query": "{text}\\n"}}'
            return Step("coder", [Part("tool_call", arguments, "search")], "tool_call")
        return Step("planner", [Part("text", text)])

    with Database(path, create=True) as db, db.write():
        for number in range(traces):
            add_trace(
                db, Trace([step(number, at) for at in range(STEPS)], f"run-{number}", id=stable_id(number))
            )


def find(path: Path, text: str = "", like: str | None = None) -> list[str]:
    with Study(path, actor="ann") as study:
        return [hit["trace"] for hit in study.find(text, like=like, limit=LIMIT)]


def scan(path: Path, text: str) -> list[str]:
    with Database(path) as db:
        db.connection.create_function("casefold", 1, lambda one: one and one.casefold())
        return [trace for (trace,) in db.rows(SCAN.format("lower" if text.isascii() else "casefold"), [text])]


def measure(bench: Bench) -> Iterator[Result]:
    """Inside this process, as starting one takes longer than the search."""
    path, traces = bench.folder / "study.db", bench.size(20_000)
    build_study(path, traces)
    size, index.LEAST_BYTES = f"{traces * STEPS:,} steps", 0
    with Database(path) as db:
        started = time.perf_counter()
        index.update_index(db)
        yield Result(f"Building the search index, {size}", time.perf_counter() - started, "s")
        megabytes = [each.stat().st_size / 1e6 for each in (index.index_path(db), path)]
    yield Result("The index's size, against the study's", megabytes[0], "MB", megabytes[1], 1)
    for name, text in SOUGHT.items():
        hits = list(dict.fromkeys(find(path, text)))
        require(hits == scan(path, text)[: len(hits) if text == COMMON else LIMIT], f"find {text}")
        quick, slow = (
            min(timeit.repeat(partial(way, path, text), number=1, repeat=3)) for way in (find, scan)
        )
        yield Result(f"`find`, {name}, {size}", quick * 1000, "ms", slow * 1000, 1 / 20)
    yield Result(f"`find --like`, {size}", timeit.timeit(partial(find, path, like="run-0:0"), number=1), "s")
