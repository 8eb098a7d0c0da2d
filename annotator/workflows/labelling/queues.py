"""The traces that someone works through, in order."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import ClassVar

from annotator.model.matching import Phrase, searchable
from annotator.model.reviews.review import Review
from annotator.model.traces.filters import TraceFilter
from annotator.model.traces.trace import Trace, TraceSummary
from annotator.queries.rounds import counted_rounds, find_round, owner_of
from annotator.queries.sight import still_labelling
from annotator.store.database import Database
from annotator.store.reviews.names import current_name
from annotator.store.reviews.rounds import load_rounds, own_statuses, practice_rounds
from annotator.store.traces import listing


@dataclass(eq=False)
class Queue:
    """The traces that pass a filter, in the order of import. `selection` is recorded in their reviews."""

    db: Database
    wanted: TraceFilter = field(default_factory=TraceFilter)
    title: str = ""
    selection: str = "order"
    #: With none, work in any round counts.
    round: str | None = None
    #: The filter that it was made with in the list of traces.
    sought: TraceFilter = field(default_factory=TraceFilter)
    #: For a detour, the trace to go back to when it is done.
    origin: TraceSummary | None = None
    #: What to say as work on it begins.
    greeting: ClassVar[str] = ""
    #: Whether its round is for practice, and what to label after that.
    practice: bool = False
    sequel: "Queue | None" = None

    def __len__(self) -> int:
        return listing.count_traces(self.db, self.wanted)

    def __contains__(self, trace: str) -> bool:
        return listing.count_traces(self.db, replace(self.wanted, ids=(trace,))) > 0

    def walk(self, start: TraceSummary | None, direction: int) -> Iterator[TraceSummary]:
        """The traces after `start` (or before it, for -1), nearest first. None starts at the beginning."""
        at, side = start.position if start else 0, "after" if direction > 0 else "before"
        while found := listing.list_traces(self.db, self.wanted, limit=1, **{side: at}):
            yield found[0]
            at = found[0].position

    def first(self, after: TraceSummary | None, skipping: Container[str]) -> TraceSummary | None:
        """The nearest trace after one, or from the beginning, whose id is not in `skipping`."""
        position = after.position if after else 0
        return listing.first_trace(self.db, self.wanted, after=position, skipping=skipping)

    def part(self, ids: Sequence[str], *, title: str, selection: str) -> "Queue":
        """Some of its traces, to be reviewed in the same round."""
        return ListQueue(self.db, ids, title=title, selection=selection)

    def first_hit(self, trace: Trace, own: Review) -> int | None:
        """The step that put a trace in it: the first with the mode that was sought, else with the text."""
        steps = [each.step for each in own.labels if each.mode == self.sought.mode and each.step is not None]
        if steps or not self.sought.text:
            return min(steps, default=None)
        phrase = Phrase(self.sought.text)
        return next((at for at, step in enumerate(trace.steps) if phrase.is_in(searchable(step))), None)

    def round_for(self, trace: str, own: Sequence[Review]) -> str:
        """The round of the review to open on a trace, given the annotator's reviews of it."""
        # Opening a blank review beside the one that counts would let it replace that one.
        practice = practice_rounds(self.db) - {self.round} if own else set()
        annotations = [each for each in own if each.role == "annotation" and each.round not in practice]
        ranked = sorted(
            annotations, key=lambda each: (each.status == "complete", each.completed, each.updated)
        )
        return ranked[-1].round if ranked else self.round or ""

    def opening(self, own: Iterable[Review]) -> dict[str, Review]:
        """Of an annotator's reviews, in order of trace, the one that would open on each trace."""
        found: dict[str, Review] = {}
        for trace, group in groupby((each for each in own if each.role == "annotation"), attrgetter("trace")):
            round = self.round_for(trace, reviews := list(group))
            found |= {review.trace: review for review in reviews if review.round == round}
        return found

    def for_annotator(self, wanted: TraceFilter, annotator: str) -> TraceFilter:
        """The filter, with its status and mode looked up in one annotator's reviews alone."""
        return replace(wanted, annotator=annotator)

    def _finished(self, annotator: str) -> set[str]:
        return listing.finished_ids(self.db, annotator, None)

    def progress(self, annotator: str) -> tuple[set[str], int]:
        """The ids of the traces in it that an annotator has completed or skipped, and out of how many."""
        if self.wanted == TraceFilter():
            return self._finished(annotator), len(self)
        ids = listing.trace_ids(self.db, self.wanted)
        return ids & self._finished(annotator), len(ids)


class ListQueue(Queue):
    """The given traces, in the given order."""

    def __init__(self, db: Database, ids: Sequence[str], *, title: str, selection: str) -> None:
        self._ids = tuple(dict.fromkeys(ids))
        self._places = {trace: place for place, trace in enumerate(self._ids)}
        super().__init__(db, TraceFilter(ids=self._ids), title, selection)

    def __contains__(self, trace: str) -> bool:
        return trace in self._places

    def _ids_from(self, start: TraceSummary | None, direction: int) -> Sequence[str]:
        place = (self._places.get(start.id, -1) if start else -1) + direction
        return self._ids[place::direction] if place >= 0 else ()

    def walk(self, start: TraceSummary | None, direction: int) -> Iterator[TraceSummary]:
        return (listing.find_trace(self.db, trace) for trace in self._ids_from(start, direction))

    def first(self, after: TraceSummary | None, skipping: Container[str]) -> TraceSummary | None:
        waiting = (trace for trace in self._ids_from(after, 1) if trace not in skipping)
        return next((listing.find_trace(self.db, trace) for trace in waiting), None)


class AssignedQueue(ListQueue):
    """Someone's share of a round. `sources` has its traces, each with the round of the review that counts."""

    def __init__(
        self, db: Database, sources: Mapping[str, str], *, round: str, practice: bool = False
    ) -> None:
        super().__init__(
            db, list(sources), title=f"round {round}", selection="practice" if practice else "random"
        )
        self.round, self._sources, self.practice = round, sources, practice

    def part(self, ids: Sequence[str], *, title: str, selection: str) -> Queue:
        wanted = set(ids)
        sources = {trace: source for trace, source in self._sources.items() if trace in wanted}
        part = AssignedQueue(self.db, sources, round=self.round or "", practice=self.practice)
        part.title = f"{self.title}, {title}"
        return part

    def round_for(self, trace: str, own: Sequence[Review]) -> str:
        return self._sources[trace] if trace in self._sources else super().round_for(trace, own)

    def _counting(self, found_in: Callable[[str], set[str]]) -> set[str]:
        """The traces that a search of one round finds, each in the round that counts for it."""
        found = {round: found_in(round) for round in set(self._sources.values())}
        return {trace for trace, round in self._sources.items() if trace in found[round]}

    def for_annotator(self, wanted: TraceFilter, annotator: str) -> TraceFilter:
        own = super().for_annotator(replace(wanted, round=self.round) if self.practice else wanted, annotator)
        if not own.status:
            return own
        ids = self._counting(lambda round: listing.trace_ids(self.db, replace(own, round=round)))
        return TraceFilter(ids=tuple(ids))

    def _finished(self, annotator: str) -> set[str]:
        return self._counting(partial(listing.finished_ids, self.db, annotator))

    def waiting(self, annotator: str) -> set[str]:
        return listing.trace_ids(self.db, self.wanted) - self._finished(annotator)


def queue_for(db: Database, annotator: str, round: str | None = None) -> AssignedQueue | None:
    """Someone's queue in the named round; else in their earliest with work left; else in their latest.

    Practice comes first. Once it is finished it holds nobody, except in a handout with nothing else to label.
    """
    annotator, rounds = current_name(db, annotator), load_rounds(db)
    if round is not None:
        find_round(rounds, round)
    if not rounds:
        return None
    practice, queues = practice_rounds(db), []
    for name, sources in counted_rounds(rounds, annotator, own_statuses(db, annotator)).items():
        # Feedback would spoil a real review that was begun since the round was made.
        spoilt = still_labelling(db, annotator, practice=False) if name in practice else set()
        if (kept := {key: sources[key] for key in sources if key not in spoilt}) and round in (None, name):
            queues.append(AssignedQueue(db, kept, round=name, practice=name in practice))
    queues.sort(key=lambda queue: not queue.practice)
    held = [queue for queue in queues if not queue.practice or round or owner_of(db)]
    return next((queue for queue in queues if queue.waiting(annotator)), held[-1] if held else None)
