"""The traces that someone works through, in order."""

from abc import ABC, abstractmethod
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace

from annotator.model.reviews.review import Review
from annotator.model.traces.filters import TraceFilter
from annotator.model.traces.trace import TraceSummary
from annotator.queries.rounds import counted_rounds, find_round
from annotator.store.database import Database
from annotator.store.reviews.names import current_name
from annotator.store.reviews.rounds import (
    load_rounds,
    own_statuses,
)
from annotator.store.traces.listing import (
    count_traces,
    find_trace,
    finished_ids,
    first_trace,
    list_traces,
    trace_ids,
)


class Queue(ABC):
    """`selection` is recorded in the reviews started from it. With no `round`, work in any round counts."""

    def __init__(
        self, db: Database, wanted: TraceFilter, *, title: str, selection: str, round: str | None = None
    ) -> None:
        self.db = db
        self.wanted = wanted
        self.title = title
        self.selection = selection
        self.round = round

    @abstractmethod
    def walk(self, start: TraceSummary | None, direction: int) -> Iterator[TraceSummary]:
        """The traces after `start` (or before it, for -1), nearest first. None starts at the beginning."""

    @abstractmethod
    def first(self, after: TraceSummary | None, skipping: Container[str]) -> TraceSummary | None:
        """The nearest trace after one, or from the beginning, whose id is not in `skipping`."""

    @abstractmethod
    def __contains__(self, trace: str) -> bool: ...

    def __len__(self) -> int:
        return count_traces(self.db, self.wanted)

    def part(self, ids: Sequence[str], *, title: str, selection: str) -> "Queue":
        """Some of its traces, to be reviewed in the same round."""
        return ListQueue(self.db, ids, title=title, selection=selection, round=self.round)

    def round_for(self, trace: str, own: Sequence[Review]) -> str:
        """The round of the review to open on a trace, given the annotator's reviews of it."""
        # Opening a blank review beside the one that counts would let it replace that one.
        annotations = [review for review in own if review.role == "annotation"]
        ranked = sorted(
            annotations, key=lambda each: (each.status == "complete", each.completed, each.updated)
        )
        return ranked[-1].round if ranked else self.round or ""

    def finished(self, annotator: str) -> set[str]:
        """The ids of the traces in it that an annotator has completed or skipped."""
        ids = finished_ids(self.db, annotator, self.round)
        if self.wanted == TraceFilter() or not ids:
            return ids
        return ids & trace_ids(self.db, self.wanted)

    def progress(self, annotator: str) -> tuple[set[str], int]:
        """What an annotator has finished, and out of how many."""
        return self.finished(annotator), len(self)


class FilterQueue(Queue):
    """The traces that pass a filter, in the order of import."""

    def __init__(
        self, db: Database, wanted: TraceFilter | None = None, *, title: str = "", selection: str = "order"
    ) -> None:
        super().__init__(db, wanted or TraceFilter(), title=title, selection=selection)

    def walk(self, start: TraceSummary | None, direction: int) -> Iterator[TraceSummary]:
        position, limit = start.position if start else 0, 1
        while True:
            if direction > 0:
                page = list_traces(self.db, self.wanted, limit=limit, after=position)
            else:
                page = list_traces(self.db, self.wanted, limit=limit, before=position)[::-1]
            if not page:
                return
            yield from page
            # Most callers want one trace; those that go on get larger pages.
            position, limit = page[-1].position, min(limit * 8, 512)

    def first(self, after: TraceSummary | None, skipping: Container[str]) -> TraceSummary | None:
        return first_trace(self.db, self.wanted, after=after.position if after else 0, skipping=skipping)

    def progress(self, annotator: str) -> tuple[set[str], int]:
        if self.wanted == TraceFilter():
            return super().progress(annotator)
        ids = trace_ids(self.db, self.wanted)
        return ids & finished_ids(self.db, annotator, self.round), len(ids)

    def __contains__(self, trace: str) -> bool:
        return count_traces(self.db, replace(self.wanted, ids=(trace,))) > 0


class ListQueue(Queue):
    """The given traces, in the given order."""

    def __init__(
        self, db: Database, ids: Sequence[str], *, title: str, selection: str, round: str | None = None
    ) -> None:
        self._ids = tuple(dict.fromkeys(ids))
        self._places = {trace: place for place, trace in enumerate(self._ids)}
        super().__init__(db, TraceFilter(ids=self._ids), title=title, selection=selection, round=round)

    def _ids_from(self, start: TraceSummary | None, direction: int) -> Iterator[str]:
        place = (self._places.get(start.id, -1) if start else -1) + direction
        while 0 <= place < len(self._ids):
            yield self._ids[place]
            place += direction

    def walk(self, start: TraceSummary | None, direction: int) -> Iterator[TraceSummary]:
        return (find_trace(self.db, trace) for trace in self._ids_from(start, direction))

    def first(self, after: TraceSummary | None, skipping: Container[str]) -> TraceSummary | None:
        waiting = (trace for trace in self._ids_from(after, 1) if trace not in skipping)
        return next((find_trace(self.db, trace) for trace in waiting), None)

    def __contains__(self, trace: str) -> bool:
        return trace in self._places


class AssignedQueue(ListQueue):
    """Someone's share of a round. `sources` has its traces, each with the round of the review that counts."""

    def __init__(self, db: Database, sources: Mapping[str, str], *, round: str) -> None:
        super().__init__(db, list(sources), title=f"round {round}", selection="random", round=round)
        self._sources = sources

    def part(self, ids: Sequence[str], *, title: str, selection: str) -> Queue:
        wanted = set(ids)
        sources = {trace: source for trace, source in self._sources.items() if trace in wanted}
        part = AssignedQueue(self.db, sources, round=self.round or "")
        part.title = f"{self.title}, {title}"
        return part

    def round_for(self, trace: str, own: Sequence[Review]) -> str:
        return self._sources[trace] if trace in self._sources else super().round_for(trace, own)

    def finished(self, annotator: str) -> set[str]:
        outside = finished_ids(self.db, annotator, "")
        return super().finished(annotator) | {trace for trace in outside if self._sources.get(trace) == ""}


def queue_for(db: Database, annotator: str, round: str | None = None) -> Queue | None:
    """Someone's queue in the named round; else in their earliest with work left; else in their latest."""
    annotator, rounds = current_name(db, annotator), load_rounds(db)
    if round is not None:
        find_round(rounds, round)
    if not rounds:
        return None
    queues = [
        AssignedQueue(db, sources, round=name)
        for name, sources in counted_rounds(rounds, annotator, own_statuses(db, annotator)).items()
        if sources and round in (None, name)
    ]
    unfinished = (queue for queue in queues if len(queue.finished(annotator)) < len(queue))
    return next(unfinished, queues[-1] if queues else None)
