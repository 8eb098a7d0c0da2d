"""HyperAgent's own log, alone or as the `trajectory` of a task. It does not record what tools returned.

After a restart it writes each entry several times. Those copies become one step with `times_logged`.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from annotator.importers.contract import Fit, Format, read_each
from annotator.importers.files.source import Source
from annotator.importers.items import Item, TraceItem
from annotator.importers.logs.text import LogEntry, cut, head_lines, trim
from annotator.importers.logs.trajectories import is_dump, joined, read_dump, task_item
from annotator.importers.values import as_object
from annotator.model.traces.trace import Step

_HEADER = re.compile(
    r"(?:(?P<time>\d{4}-\d\d-\d\d \d\d:\d\d:\d\d[,.]\d{3}) - )?"
    r"HyperAgent_(?P<instance>\S{1,200}) - [A-Z]{4,8} - "
    r"(?:(?P<agent>\w[\w-]{0,59}?)(?:'s Response|->(?P<to>\w{1,60})):(?: |$))?"
)
_INTERN = re.compile(r"Intern Name:[^\n]{0,40}?(Navigator|Editor|Executor)")


def _detect(source: Source) -> Fit:
    if isinstance(lines := source.first.get("trajectory"), list):
        found = any(isinstance(line, str) and _HEADER.match(line) for line in lines[:20])
    elif is_dump(source):
        found = "\n  HyperAgent_" in source.head or (
            source.head.lstrip().startswith("instance_id:") and ("\n  base_commit:" in source.head)
        )
    else:
        # Prose may quote an entry, so a log must open with one or have the start-up line.
        opening = [line for line in head_lines(source)[:20] if line.strip()]
        started = any(_HEADER.match(line) and " - Initialized " in line for line in opening)
        found = started or any(map(_HEADER.match, opening[:1]))
    return Fit.SPECIFIC if found else Fit.NO


def _once_each(entries: Iterable[LogEntry]) -> Iterator[tuple[LogEntry, int]]:
    """A restart adds a log handler, after which every entry is written once more.

    The start-up line shows how many copies that makes; repeats beyond it are the agent's own.
    """
    copies = 1
    for _, group in groupby(entries, lambda entry: (entry["agent"], entry["to"], entry.text)):
        same = list(group)
        if not same[0]["agent"] and same[0].text.startswith("Initialized "):
            copies = len(same)
        for start in range(0, len(same), copies):
            yield same[start], min(copies, len(same) - start)


def _item(fields: dict[str, Any], lines: Iterable[str]) -> TraceItem:
    steps: list[Step] = []
    planned = None
    for entry, copies in _once_each(cut(lines, _HEADER)):
        if entry["instance"]:
            fields.setdefault("instance_id", entry["instance"])
        agent = entry["agent"]
        step = entry.step(agent or "system", trim(entry.text), "message" if agent else "event")
        if copies > 1:
            step.metadata["times_logged"] = copies
        if entry["to"]:
            step.to = (entry["to"],)
        elif agent == "Planner":
            planned = len(steps)
            if intern := _INTERN.search(entry.text):
                step.kind, step.to = "handoff", (intern[1],)
        elif agent.startswith("Inner-"):
            step.parent = planned
        steps.append(step)
    return task_item(fields, steps, "HyperAgent")


def _read_task(value: Any) -> list[Item]:
    fields = dict(as_object(value))
    return [_item(fields, joined(fields.pop("trajectory")).split("\n"))]


def _read(source: Source) -> Iterable[Item]:
    if "trajectory" in source.first:
        return read_each(source.records(), lambda record: _read_task(record.value))
    return _read_task(read_dump(source)) if is_dump(source) else [_item({}, source.lines())]


FORMAT = Format("hyperagent", "HyperAgent logs", _detect, _read)
