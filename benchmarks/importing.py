"""Importing: time against a plain parse, the study's size, and peak memory."""

import json
import random
import sqlite3
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import cycle
from pathlib import Path
from typing import Any

from benchmarks.harness import ANNOTATOR, Bench, Result, Usage, run
from benchmarks.import_shapes import SHAPES, write_shape

Fields = dict[str, Any]
Shape = Callable[[list[Fields]], Fields]

_DISTINCT_CHATS = 200
_ROUNDS = 2
_VOCABULARY = """the your a to of for is and with flight reservation passenger cabin economy refund payment
please confirm change cancel baggage insurance certificate would like can help number date total"""
_WORDS = _VOCABULARY.split()
_TOOLS = ("get_user_details", "get_reservation_details", "search_direct_flight", "calculate")
# Only the loop is timed, so the floor has no start-up in it.
_FLOOR = """
import csv, json, pathlib, sys, time
started = time.perf_counter()
with open(sys.argv[1], encoding="utf-8") as lines:
    for _ in csv.reader(lines) if sys.argv[1].endswith(".csv") else map(json.loads, lines):
        pass
pathlib.Path(sys.argv[2]).write_text(str(time.perf_counter() - started))
"""
_LAYOUTS = {
    "JSON Lines": ("", "\n", "\n"),
    "one array": ("[\n", ",\n", "\n]\n"),
    "one array on one line": ("[", ",", "]"),
}


def _prose(rng: random.Random, characters: int) -> str:
    words = rng.choices(_WORDS, k=max(round(characters * rng.uniform(0.3, 1.7) / 6.6), 1))
    lines = [" ".join(words[at : at + 16]) + "." for at in range(0, len(words), 16)]
    return "\n".join(lines) + (" That’s all." if rng.random() < 0.02 else "")


def _record(rng: random.Random, fields: int) -> str:
    return json.dumps({f"{rng.choice(_WORDS)}_{at}": f"HAT{rng.randrange(999)}" for at in range(fields)})


def _chat(rng: random.Random) -> list[Fields]:
    """A synthetic chat, with about as many messages of each role as in tau-bench, and about as long."""
    messages: list[Fields] = [{"role": "system", "content": _prose(rng, 6200)}]
    for _ in range(rng.randint(3, 11)):
        messages.append({"role": "user", "content": _prose(rng, 105)})
        for _ in range(rng.choice((0, 0, 0, 1, 1, 3))):
            tool, call_id = rng.choice(_TOOLS), f"call_{rng.getrandbits(96):024x}"
            function = {"arguments": _record(rng, rng.randint(1, 8)), "name": tool}
            call = {"function": function, "id": call_id, "type": "function"}
            result = _record(rng, rng.randint(1, 55))
            messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
            messages.append({"role": "tool", "tool_call_id": call_id, "name": tool, "content": result})
        messages.append({"role": "assistant", "content": _prose(rng, 310)})
    return messages


def as_chat(messages: list[Fields]) -> Fields:
    return {"messages": messages}


def _native_step(message: Fields) -> Fields:
    text = message["content"]
    if message["role"] == "tool":
        tool = message["name"]
        part = {"type": "tool_result", "text": text, "name": tool, "call_id": message["tool_call_id"]}
        return {"agent": tool, "kind": "tool_result", "content": text, "parts": [part]}
    if text is None:
        [call] = message["tool_calls"]
        tool, text = call["function"]["name"], call["function"]["arguments"]
        part = {"type": "tool_call", "text": text, "name": tool, "call_id": call["id"]}
        return {"agent": "assistant", "kind": "tool_call", "content": f"{tool}({text})", "parts": [part]}
    kind = "system" if message["role"] == "system" else "message"
    return {"agent": message["role"], "kind": kind, "content": text}


def _as_native(messages: list[Fields]) -> Fields:
    return {"steps": list(map(_native_step, messages))}


def write_traces(path: Path, size: int, shape: Shape, layout: str = "JSON Lines") -> tuple[int, int]:
    """Write about `size` bytes of traces, each with an id of its own. Returns the traces and steps."""
    rng = random.Random(7)
    chats = [_chat(rng) for _ in range(_DISTINCT_CHATS)]
    bodies = cycle([(json.dumps(shape(chat)).removeprefix("{"), len(chat)) for chat in chats])
    opening, between, closing_text = _LAYOUTS[layout]
    traces = steps = written = 0
    with path.open("w", encoding="utf-8") as file:
        while written < size:
            body, length = next(bodies)
            head = f'{{"id": "run-{traces}", "task_id": "{traces // 4}", "repeat": {traces % 4}, '
            outcome = f'"success": {json.dumps(rng.random() < 0.4)}, '
            written += file.write((between if traces else opening) + head + outcome + body)
            traces, steps = traces + 1, steps + length
        file.write(closing_text)
    return traces, steps


def _import(source: Path, expected: tuple[int, int], *options: str) -> tuple[Usage, int]:
    """Import into a new study, check that everything arrived, and give the cost and the study's size."""
    study = source.with_suffix(".db")
    usage = run(*ANNOTATOR, "import", source, "--db", study, *options)
    with closing(sqlite3.connect(study)) as connection:
        stored = connection.execute("SELECT (SELECT count(*) FROM runs), count(*) FROM steps").fetchone()
    if stored != expected:
        raise RuntimeError(f"the study has {stored} runs and steps, not {expected}")
    size = study.stat().st_size
    study.unlink()
    return usage, size


def _floor(source: Path) -> float:
    answer = source.with_suffix(".seconds")
    run(sys.executable, "-c", _FLOOR, source, answer)
    return float(answer.read_text())


def measure_shapes(folder: Path, megabytes: int) -> Iterator[Result]:
    """Memory is counted beyond that of importing the same shape at a few kilobytes."""
    for name, shape in SHAPES.items():
        source = folder / f"shape{shape.suffix}"
        start_up, _ = _import(source, write_shape(source, 10_000, shape), *shape.options)
        expected = write_shape(source, megabytes * 10**6, shape)
        floor, (usage, _) = _floor(source), _import(source, expected, *shape.options)
        work, size = f"{megabytes:,} MB of {name}", source.stat().st_size / 1e6
        yield Result(f"Import {work}", usage.seconds, "s", floor, 20)
        yield Result(f"Memory to import {work}", usage.megabytes - start_up.megabytes, "MB", size, 2)
        source.unlink()


def measure_traces(bench: Bench, name: str, shape: Shape) -> Iterator[Result]:
    source, megabytes = bench.folder / "traces.json", bench.size(200)
    expected = write_traces(source, megabytes * 10**6, shape)
    rounds = [(_floor(source), *_import(source, expected)) for _ in range(_ROUNDS)]
    floors, usages, sizes = zip(*rounds, strict=True)
    work = f"{megabytes:,} MB of {name} traces"
    yield Result(f"Import {work}", min(usage.seconds for usage in usages), "s", min(floors), 8)
    yield Result(f"Study of {work}", sizes[0] / 1e6, "MB", source.stat().st_size / 1e6, 1.3)


def measure(bench: Bench) -> Iterator[Result]:
    for full in (30, 300):
        yield from measure_shapes(bench.folder, bench.size(full))
    yield from measure_traces(bench, "native", _as_native)
    source, megabytes = bench.folder / "traces.json", bench.size(1000)
    for layout in _LAYOUTS:
        usage, _ = _import(source, write_traces(source, megabytes * 10**6, as_chat, layout))
        yield Result(f"Memory to import {megabytes:,} MB as {layout}", usage.megabytes, "MB", limit=300)
