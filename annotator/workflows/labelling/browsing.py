"""A filtered page of the traces, with this annotator's own reviews of them and nobody else's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, get_args

from annotator.model.text import one_line
from annotator.model.traces.filters import OutcomeFilter, ReviewFilter, TraceFilter
from annotator.model.traces.trace import TraceSummary
from annotator.store.database import Database
from annotator.store.reviews.reviews import load_reviews
from annotator.store.traces.listing import count_traces, iter_traces, list_traces, trace_ids
from annotator.store.traces.runs import collection_sizes
from annotator.workflows.labelling.jobs import Job
from annotator.workflows.labelling.queues import Queue
from annotator.workflows.labelling.session import Session

END = 2**62
_FILTERS = ("collection", "outcome", "status", "mode", "title", "text")
_Ids = tuple[str, ...] | None


class Filtered(NamedTuple):
    wanted: TraceFilter
    where: Sequence[str]
    before_where: _Ids
    #: The traces that have the text and meet the conditions.
    held: _Ids


class Browser:
    """A method that finds the study busy has changed nothing. `size` is the length of a page."""

    def __init__(self, session: Session, here: TraceSummary, size: int) -> None:
        self._session = session
        self._db = session.caught_up()
        self.size = size
        self.wanted, self.count = session.queue.wanted, session.total
        self._applied = self.wanted
        #: Conditions as for `--where`, and the ids that the list was held to before them.
        self.where: Sequence[str] = ()
        self._before_where = self.wanted.ids
        earlier = list_traces(self._db, self.wanted, limit=size // 2, before=here.position)
        self.load(after=(earlier[0] if earlier else here).position - 1, on=here.position)

    def _show(self, rows: list[TraceSummary], cursor: int) -> None:
        session, traces = self._session, [row.id for row in rows]
        shown = session.home.opening(
            load_reviews(self._db, traces=traces, annotator=session.annotator, practice=True)
        )
        self.rows, self.reviews, self.cursor = rows, shown, max(min(cursor, len(rows) - 1), 0)

    def load(self, *, after: int, on: int = 0, wanted: TraceFilter | None = None) -> None:
        """Fill the page from just past a position, with the cursor on the first row at or past `on`."""
        wanted = wanted or self._applied
        rows = list_traces(self._db, wanted, limit=self.size, after=after)
        if after and len(rows) < self.size:
            rows = list_traces(self._db, wanted, limit=self.size - len(rows), before=after + 1) + rows
        self._show(rows, sum(each.position < on for each in rows))

    def move(self, by: int) -> None:
        rows, target = self.rows, self.cursor + by
        if rows and target < 0:
            more = list_traces(self._db, self._applied, limit=-target, before=rows[0].position)
            self._show((more + rows)[: len(rows)], target)
        elif rows and target >= len(rows):
            more = list_traces(self._db, self._applied, limit=target - len(rows) + 1, after=rows[-1].position)
            self._show((rows + more)[-len(rows) :], target)
        elif rows:
            self.cursor = target

    def filter(self, **changes: Any) -> Job[Filtered]:
        """This, `clear` and `toggle` change nothing until their result is given to `apply`."""
        return self._filtering(replace(self.wanted, **changes), self.where, self._before_where)

    def clear(self) -> Job[Filtered]:
        ids = self._session.home.wanted.ids
        cleared: dict[str, Any] = dict.fromkeys(_FILTERS)
        return self._filtering(replace(self.wanted, **cleared, ids=ids), (), ids)

    def toggle(self, condition: str) -> Job[Filtered]:
        """Add a KEY=VALUE or KEY!=VALUE, or drop it if it is there."""
        where = [each for each in self.where if each != condition] + [condition] * (
            condition not in self.where
        )
        return self._filtering(replace(self.wanted, ids=self._before_where), where, self._before_where)

    def _filtering(self, wanted: TraceFilter, where: Sequence[str], before: _Ids) -> Job[Filtered]:
        def run(db: Database) -> Filtered:
            asked = wanted
            if where:
                # The importers, which read a condition, are slow to load.
                from annotator.queries.where import narrowed

                asked = replace(wanted, ids=narrowed(db, TraceFilter(ids=before), where, blind=True).ids)
            # Else each page would read through the steps again.
            held = (
                tuple(trace_ids(db, TraceFilter(text=asked.text, ids=asked.ids))) if asked.text else asked.ids
            )
            return Filtered(asked, where, before, held)

        return Job(self._session, "Filtering", run)

    def apply(self, found: Filtered) -> None:
        quick = replace(found.wanted, text=None, ids=found.held)
        applied = self._session.home.for_annotator(quick, self._session.annotator)
        count = count_traces(self._db, applied)
        self.load(after=0, wanted=applied)
        self.wanted, self.where, self._before_where, _ = found
        self._applied, self.count = applied, count

    def fields(self) -> Job[dict[str, Counter[str]]]:
        """The listed traces' systems, models and metadata: by key, how many have each value."""
        from annotator.queries.where import field_choices

        return Job(
            self._session, "Reading the metadata", lambda db: field_choices(db, trace_ids(db, self._applied))
        )

    def choices(self) -> dict[str, list[str]]:
        """The values that can be filtered on, by field."""
        return {
            "status": list(get_args(ReviewFilter)),
            "outcome": list(get_args(OutcomeFilter)),
            "collection": list(collection_sizes(self._db)),
            "mode": [mode.code for mode in self._session.catalog.active_modes],
        }

    @property
    def description(self) -> list[str]:
        """All that the list is held to: first any fixed set of traces, such as a round."""
        queue, home = self._session.queue, self._session.home
        held = home if self._before_where == home.wanted.ids else queue
        values = {field: getattr(self.wanted, field) for field in _FILTERS}
        filters = [f"{field}: {one_line(value, 30)}" for field, value in values.items() if value]
        return [one_line(held.title, 60)] * (self._before_where is not None) + filters + list(self.where)

    def follow(self) -> None:
        """Make what passes the filter the session's queue."""
        session, home, wanted = self._session, self._session.home, self.wanted
        if wanted == home.wanted:
            session.follow(home)
        elif wanted != session.queue.wanted:
            title = ", ".join(self.description)
            # Labelling would change what these filters match, so the queue is fixed as it is now.
            if wanted.status or wanted.mode or wanted.ids is not None:
                ids = [summary.id for summary in iter_traces(self._db, self._applied)]
                queue = home.part(ids, title=title, selection="filtered")
            else:
                queue = Queue(self._db, wanted, selection="filtered")
            queue.title, queue.sought = title, wanted
            session.follow(queue)
