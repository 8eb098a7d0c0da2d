"""Finding the turns of conversations among the traces of an import."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

from annotator.importers.chat.spellings import STARTED, THREAD, TURN_OF, Spellings
from annotator.importers.items import TraceItem
from annotator.importers.scratch import DiskGroups, Seen
from annotator.importers.values import as_seconds
from annotator.model.errors import DataError, arg
from annotator.model.identity import trace_id
from annotator.model.text import counted, one_line, storable, to_json
from annotator.model.traces.conversations import join_turns
from annotator.model.traces.growth import TURNS
from annotator.model.traces.trace import Trace


def _values(trace: Trace, spellings: Spellings) -> Iterator[Any]:
    for fields in (trace.metadata, trace.metadata.get("metadata")):
        if isinstance(fields, dict):
            yield from (fields[key] for key in spellings.keys(fields))


def _conversation(trace: Trace) -> str | None:
    if not trace.metadata or TURNS in trace.metadata:
        return None
    # LangSmith's session is a whole project.
    found = _values(trace, THREAD if trace.format == "langsmith" else TURN_OF)
    ids = (str(value).strip() for value in found if type(value) in (str, int))
    return next(map(storable, filter(None, ids)), None)


def _started(trace: Trace) -> float | None:
    # The last step's time serves too, and is the turn's own even where its history has times.
    for value in chain(_values(trace, STARTED), (step.metadata.get("time") for step in trace.steps[::-1])):
        with suppress(DataError, ValueError, OverflowError):
            if isinstance(value, str | int | float) and (seconds := as_seconds(value)) is not None:
                return seconds
    return None


class Conversations:
    """Holds turns back, on disk, until all are read; or, if they are not to be joined, only notices them."""

    def __init__(self, join: bool) -> None:
        self._join, self._seen, self._turns = join, Seen(), DiskGroups[tuple[TraceItem, str]]()
        self._reviewed = self._spread = 0
        self._example: str | None = None

    def holds(self, item: TraceItem, collection: str) -> bool:
        trace = item.trace
        if (conversation := _conversation(trace)) is None:
            return False
        # The same conversation in two formats is two recordings of it.
        key = storable(to_json([conversation, item.collection, trace.repeat, trace.format]))
        if not self._join:
            if self._example is None and self._seen.add(trace.id) and not self._seen.add(key):
                self._example = conversation
        elif item.reviews:
            self._reviewed += 1
        else:
            # With no id or time of its own, a turn that reads like another may well be a second one.
            started, self._example = _started(trace), conversation
            own_id = trace.source_id not in (None, conversation)
            if self._seen.add(f"{key} {trace.id} {started}") or not (own_id or started):
                self._turns.add(key, started, (item, collection))
            return True
        return False

    def joined(self) -> Iterator[tuple[TraceItem, str]]:
        """Each conversation, and the collection of its first turn. A lone turn stays as it is."""
        for size, turns in self._turns.groups():
            first, collection = next(turns)
            if size > 1:
                traces = chain([first.trace], self._later(turns, collection))
                first = replace(first, trace=join_turns(_conversation(first.trace) or "", traces))
                first.trace.id = trace_id(first.trace)
            yield first, collection

    def _later(self, turns: Iterator[tuple[TraceItem, str]], collection: str) -> Iterator[Trace]:
        for item, home in turns:
            self._spread += home != collection
            yield item.trace

    def warnings(self) -> Iterator[str]:
        flag = arg("conversations")
        if self._example and not self._join:
            yield (
                f"several traces share a conversation id, such as {one_line(self._example, 60)!r}."
                f" Each is a run of its own; to join a conversation's turns, import with {flag}"
            )
        if self._reviewed:
            yield f"{counted(self._reviewed, 'turn')} came with labels, and so stayed apart"
        elif self._join and self._example is None:
            yield f"{flag} joined nothing: no trace has a conversation id, such as a session_id"
        if self._spread:
            yield (
                f"{counted(self._spread, 'turn')} joined a conversation from another path, and its"
                " collection; if the paths are arms of an experiment, import each by itself"
            )

    def close(self) -> None:
        self._turns.close()
