"""One annotator at work: which trace is open, what is finished, and where they left off."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from annotator.model.errors import AnnotatorError, UsageError
from annotator.model.reviews.history import Changes, HistoryRecord, plain
from annotator.model.reviews.review import Review
from annotator.model.traces.step_ranges import ranges_of, steps_in
from annotator.model.traces.trace import Trace, TraceSummary
from annotator.store.database import Database
from annotator.store.records import load_history
from annotator.store.reviews.bookmarks import Bookmark, last_trace, load_bookmark
from annotator.store.reviews.names import current_name
from annotator.store.reviews.reviews import find_review, is_model, load_reviews
from annotator.store.taxonomies import load_catalog
from annotator.store.traces.listing import TraceFilter, list_traces
from annotator.store.traces.paging import page_trace, read_ahead
from annotator.store.traces.runs import collections_of
from annotator.workflows.labelling.editor import ReviewEditor
from annotator.workflows.labelling.queues import FilterQueue, Queue
from annotator.workflows.labelling.saver import Saver

# A longer pause between keys is taken for a break, and only this much of it counts as time on the trace.
_LONGEST_PAUSE_SECONDS = 180


@dataclass(slots=True)
class OpenTrace:
    """A trace being read, with this annotator's review of it."""

    summary: TraceSummary
    trace: Trace
    collections: list[str]
    editor: ReviewEditor
    step: int
    seen: set[int]
    seconds: float
    last_active: float
    hinted: bool = False

    def note_activity(self) -> None:
        now = time.monotonic()
        self.seconds += min(now - self.last_active, _LONGEST_PAUSE_SECONDS)
        self.last_active = now

    def resume_timing(self) -> None:
        """The time since the last activity was spent elsewhere."""
        self.last_active = time.monotonic()

    def facts(self) -> Changes:
        self.note_activity()
        hints = {"hints": True} if self.hinted else {}
        return {"seen": plain(ranges_of(self.seen)), "seconds": round(self.seconds, 1), **hints}


class Session:
    """Reads go to `db` on the caller's thread; writes go through `saver`."""

    def __init__(self, db: Database, annotator: str, queue: Queue | None = None) -> None:
        self.db = db
        self.annotator = annotator = current_name(db, annotator)
        if is_model(db, annotator):
            raise UsageError(f"{annotator} is a model in this study; give your own name with --as")
        self.catalog = load_catalog(db)
        self.hints = False
        self._ahead: Trace | None = None
        self.saver = Saver(db.path)
        #: The queue that the work began with; `queue` may for a while be a filtered part of it.
        self.home = FilterQueue(db) if queue is None else queue
        self.follow(self.home)

    def follow(self, queue: Queue) -> None:
        self.saver.wait(2)
        self.queue = queue
        self.finished, self.total = queue.progress(self.annotator)

    def _save(self, record: HistoryRecord, review: Review) -> None:
        self.saver.save(record)
        if "status" not in record.changes or review.role != "annotation":
            return
        if record.changes["status"] == "draft":
            self.finished.discard(review.trace)
        elif review.trace in self.queue:
            self.finished.add(review.trace)

    def _own_reviews(self, trace: str) -> list[Review]:
        return load_reviews(self.db, traces=[trace], annotator=self.annotator)

    def editor(
        self, trace: Trace, blank: Review, make: Callable[..., ReviewEditor] = ReviewEditor
    ) -> ReviewEditor:
        """An editor of the stored review that `blank` stands for, with any acts not yet on disk."""
        # Taken before the study is read, so that a record written meanwhile is in one or the other.
        unsaved = self.saver.unsaved
        review = find_review(self.db, trace.id, self.annotator, role=blank.role, round=blank.round) or blank
        records = {record.id: record for record in load_history(self.db, review.id)}
        records |= {record.id: record for record in unsaved if record.subject == review.id}
        return make(
            review, records.values(), self.catalog, len(trace.steps), partial(self._save, review=review)
        )

    def reveal(self, trace: Trace) -> None:
        """Record, in each of this annotator's reviews of a trace, that they have now seen others' labels."""
        for review in self._own_reviews(trace.id):
            if not review.revealed:
                self.saver.save(HistoryRecord(review.id, self.annotator, "reveal", {"revealed": True}))

    def _blank(self, trace: Trace, own: list[Review], selection: str | None) -> Review:
        return Review(
            trace.id,
            self.annotator,
            round=self.queue.round_for(trace.id, own),
            taxonomies=self.catalog.active_keys,
            selection=selection or (self.queue.selection if trace.id in self.queue else "browsed"),
            # Labels seen in an earlier round, or while adjudicating, have still been seen.
            revealed=any(review.revealed for review in own),
        )

    def _bookmark(self, trace: str) -> Bookmark:
        waiting = [
            item for item in self.saver.pending[:] if isinstance(item, Bookmark) and item.trace == trace
        ]
        return waiting[-1] if waiting else load_bookmark(self.db, self.annotator, trace)

    def open(self, summary: TraceSummary, *, selection: str | None = None) -> OpenTrace:
        ahead, self._ahead = self._ahead, None
        trace = ahead if ahead and ahead.id == summary.id else page_trace(self.db, summary)
        own = self._own_reviews(trace.id)
        editor = self.editor(trace, self._blank(trace, own, selection))
        bookmark = self._bookmark(trace.id)
        if any(each.role == "annotation" and each.round != editor.review.round for each in own):
            # The bookmark may be from another round, whose reading does not count for this one.
            bookmark = Bookmark(self.annotator, trace.id, bookmark.step if editor.started else 0)
        opened = OpenTrace(
            summary,
            trace,
            collections_of(self.db, trace.id),
            editor,
            bookmark.step,
            {*steps_in(bookmark.seen), *steps_in(editor.review.seen)},
            max(bookmark.seconds, editor.review.seconds),
            time.monotonic(),
        )
        editor.facts = opened.facts
        return opened

    def look_ahead(self, current: TraceSummary) -> Trace | None:
        """Read the following trace in a quiet moment. A failure is reported if and when it is opened."""
        self._ahead = None
        with suppress(AnnotatorError):
            if following := next(self.queue.walk(current, 1), None):
                self._ahead = read_ahead(self.db, following)
        return self._ahead

    def remember(self, opened: OpenTrace) -> None:
        seen = ranges_of(opened.seen)
        self.saver.save(Bookmark(self.annotator, opened.trace.id, opened.step, seen, opened.seconds))

    def next_unfinished(self, after: TraceSummary | None) -> TraceSummary | None:
        """The next trace still to do, going round to the start of the queue."""
        if len(self.finished) >= self.total:
            return None
        return self.queue.first(after, self.finished) or self.queue.first(None, self.finished)

    def resume(self) -> TraceSummary | None:
        """Where to start: the trace last read if it is unfinished, else the next that is, else the first."""
        trace = last_trace(self.db, self.annotator)
        last = None
        if trace and trace in self.queue:
            [last] = list_traces(self.db, TraceFilter(ids=(trace,)), limit=1)
            if trace not in self.finished:
                return last
        return self.next_unfinished(last) or last or next(self.queue.walk(None, 1), None)
