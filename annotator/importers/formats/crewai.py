"""What CrewAI writes to `output_log_file`, as text or JSON.

A step is a task handed to an agent, or its output. The log does not mark runs, so a new one begins when a
task starts again. The first task is the trace's task.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from annotator.importers.contract import Fit, Format
from annotator.importers.files.source import Source
from annotator.importers.items import Broken, Item, Notice, TraceItem
from annotator.importers.logs.text import LogEntry, cut, opening_matches, trim
from annotator.importers.values import as_text, has_keys
from annotator.model.traces.trace import Part, Step, Trace

_HEADER = re.compile(r'(?P<time>\d{4}-\d\d-\d\d \d\d:\d\d:\d\d): (?=task_name=")')
_STATUS = re.compile(r'", status="(started|completed)(?:", output="|"\s*$)')
_KEYS = ("timestamp", "task", "agent", "status")

#: An entry's line, its locator and its fields, which are None if it cannot be read.
_Logged = tuple[int | None, str, dict[str, Any] | None]


def _detect(source: Source) -> Fit:
    logged = has_keys(source.first, *_KEYS) and source.first["status"] in ("started", "completed")
    return Fit.SPECIFIC if logged or opening_matches(source, _HEADER) else Fit.NO


def _fields(entry: LogEntry) -> dict[str, Any] | None:
    """Quotes and line ends are not escaped, so values are found by the keys between them."""
    text = entry.text
    if not (status := _STATUS.search(text)):
        return None
    name, _, rest = text[: status.start()].removeprefix('task_name="').partition('", task="')
    task, found, agent = rest.rpartition('", agent="')
    fields = {
        "timestamp": entry["time"],
        "task_name": None if name == "None" else name,
        "task": task,
        "agent": agent,
        "status": status[1],
        "output": text[status.end() :].removesuffix('"'),
    }
    return fields if found else None


def _text_entries(source: Source) -> Iterator[_Logged]:
    for entry in cut(source.lines(), _HEADER):
        if entry.header:
            yield entry.line, f"line {entry.line}", _fields(entry)
        else:
            source.warn("the text before the first entry was left out", entry.line)


def _json_entries(source: Source) -> Iterator[_Logged]:
    for index, record in enumerate(source.records()):
        yield record.line, str(index), dict(record.value) if has_keys(record.value, *_KEYS) else None


def _step(fields: dict[str, Any], locator: str) -> Step:
    agent = " ".join(as_text(fields["agent"]).split()) or "assistant"
    metadata = {key: value for key, value in fields.items() if key not in (*_KEYS, "output") and value}
    metadata["time"] = as_text(fields["timestamp"]).replace(" ", "T")
    if fields["status"] == "started":
        parts = [Part("text", as_text(fields["task"]).strip())]
        return Step("system", parts, "system", (agent,), locator=locator, metadata=metadata)
    parts = [Part("text", trim(as_text(fields.get("output"))))]
    return Step(agent, parts, locator=locator, metadata=metadata)


def _run(steps: list[Step]) -> TraceItem:
    task = next((step.content for step in steps if step.kind == "system"), None)
    return TraceItem(Trace(steps, source_id=steps[0].metadata["time"], task=task, system="CrewAI"))


def _runs(entries: Iterable[_Logged]) -> Iterator[Item]:
    """Nothing marks a new run, but a crew starts each of its tasks once."""
    steps: list[Step] = []
    started: set[str] = set()
    unread: list[int | None] = []
    for line, locator, fields in entries:
        yield from (Broken("this entry lacks its task, agent or status", at) for at in unread)
        unread = [] if fields else [line]
        if not fields:
            continue
        if fields["status"] == "started":
            task = as_text(fields.get("task_name") or fields["task"])
            if task in started:
                yield _run(steps)
                steps, started = [], set()
            started.add(task)
        steps.append(_step(fields, locator))
    yield from (Notice("the last entry is cut off, so it was left out", at) for at in unread)
    if steps:
        yield _run(steps)


def _read(source: Source) -> Iterator[Item]:
    return _runs(_text_entries(source) if opening_matches(source, _HEADER) else _json_entries(source))


FORMAT = Format("crewai", "CrewAI's output_log_file, as text or JSON", _detect, _read)
