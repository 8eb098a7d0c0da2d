"""A log held in a string of another file, read as if it were a file of its own."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import IO

from annotator.importers.contract import MALFORMED, Format, cause_of, detect
from annotator.importers.files.source import Source
from annotator.importers.items import Broken, Item, Notice, TraceItem
from annotator.model.text import storable
from annotator.model.traces.trace import Part, Step, Trace

_NAME = "log"


class _Memory:
    """A tree of one file."""

    def __init__(self, text: str) -> None:
        self._data = storable(text).encode()

    def names(self, folder: str = "", *, deep: bool = True) -> list[str]:
        return [] if folder else [_NAME]

    def has(self, name: str) -> bool:
        return name == _NAME

    def open(self, name: str) -> IO[bytes]:
        return io.BytesIO(self._data)

    def size(self, name: str) -> int:
        return len(self._data)

    def where(self, name: str) -> str:
        return name


def _as_one(items: list[TraceItem]) -> TraceItem:
    """Several runs end to end. No one run's outcome is that of the whole."""
    first, *later = items
    trace = first.trace
    for other in (item.trace for item in later):
        offset = len(trace.steps)
        trace.steps += [
            step if step.parent is None else replace(step, parent=step.parent + offset)
            for step in other.steps
        ]
        facts = {"first_step": offset, "task": other.task, "success": other.success, **other.metadata}
        trace.metadata.setdefault("later_runs", []).append(facts)
    if later and trace.success is not None:
        trace.metadata["first_run_success"], trace.success = trace.success, None
    return TraceItem(trace, [review for item in items for review in item.reviews])


def _items(text: str, candidates: Iterable[Format], expected: Format | None) -> Iterator[Item]:
    problems: list[Notice | Broken] = []
    source = Source(_Memory(text), _NAME, problems.append)
    try:
        if chosen := detect(source, candidates) or expected:
            yield from chosen.read(source)
    except MALFORMED as error:
        yield Broken(cause_of(error))
    yield from problems


def read_embedded(
    text: str, candidates: Iterable[Format], expected: Format | None
) -> tuple[TraceItem, list[str]]:
    """Exactly one trace, and warnings. `expected` is tried if detection finds nothing.

    Text that cannot all be read is kept whole, as one step.
    """
    items = list(_items(text, candidates, expected))
    traces = [item for item in items if isinstance(item, TraceItem) and item.trace.steps]
    faults = [item.message for item in items if isinstance(item, Broken)]
    if traces and not faults:
        return _as_one(traces), [item.message for item in items if isinstance(item, Notice)]
    cause = faults[0] if faults else "it is in no known layout"
    whole = Trace([Step("log", [Part("text", text)])])
    return TraceItem(whole), [f"its log is kept as one step, since it could not be cut into steps: {cause}"]
