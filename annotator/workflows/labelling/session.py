"""One annotator at work: which trace is open, what is finished, and where they left off."""

import atexit
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Self
from weakref import WeakValueDictionary

from annotator.model.errors import AnnotatorError, StudyError, UsageError
from annotator.model.reviews.history import Changes, HistoryRecord, plain
from annotator.model.reviews.review import Review
from annotator.model.rules.standing import latest_complete
from annotator.model.text import counted
from annotator.model.traces.filters import TraceFilter
from annotator.model.traces.step_ranges import ranges_of, steps_in
from annotator.model.traces.trace import Trace, TraceSummary
from annotator.store.database import Database
from annotator.store.records import load_history
from annotator.store.rescue import write_rescue
from annotator.store.reviews.bookmarks import Bookmark, last_trace, load_bookmark
from annotator.store.reviews.names import current_name
from annotator.store.reviews.reviews import find_review, is_model, load_reviews
from annotator.store.taxonomies import load_catalog
from annotator.store.traces.listing import find_trace, list_traces
from annotator.store.traces.paging import page_trace, read_ahead
from annotator.store.traces.runs import collections_of
from annotator.workflows.labelling.editor import ReviewEditor
from annotator.workflows.labelling.queues import FilterQueue, Queue
from annotator.workflows.labelling.saver import Saver

# A longer pause between keys is taken for a break, and only this much of it counts as time on the trace.
_LONGEST_PAUSE_SECONDS = 180


class OpenTrace:
    """A trace being read, with this annotator's review of it. `edit` makes the editor, given `facts`."""

    def __init__(
        self,
        summary: TraceSummary,
        trace: Trace,
        collections: list[str],
        edit: Callable[..., ReviewEditor],
        bookmark: Bookmark,
        supersedes: str = "",
    ) -> None:
        self.summary = summary
        self.trace = trace
        self.collections = collections
        #: Which of their reviews stops counting once this one is complete, in words.
        self.supersedes = supersedes
        self.editor = edit(facts=self._facts)
        self.step = bookmark.step
        self.seen = {*steps_in(bookmark.seen), *steps_in(self.editor.review.seen)}
        self.seconds = max(bookmark.seconds, self.editor.review.seconds)
        self.last_active = time.monotonic()
        self.hinted = False

    def note_activity(self) -> None:
        now = time.monotonic()
        self.seconds += min(now - self.last_active, _LONGEST_PAUSE_SECONDS)
        self.last_active = now

    def resume_timing(self) -> None:
        """The time since the last activity was spent elsewhere."""
        self.last_active = time.monotonic()

    def _facts(self) -> Changes:
        self.note_activity()
        hints = {"hints": True} if self.hinted else {}
        return {"seen": plain(ranges_of(self.seen)), "seconds": round(self.seconds, 1), **hints}


def _superseded(own: list[Review], review: Review) -> str:
    for each in latest_complete(own):
        if each.role == review.role and each.round != review.round:
            return f"the one from round {each.round}" if each.round else "the one from outside any round"
    return ""


class Session:
    """Reads go to `db` on the caller's thread; writes go through `saver`, and are certain after `close`."""

    def __init__(self, db: Database, annotator: str, queue: Queue | None = None) -> None:
        self.db = db
        self.annotator = annotator = current_name(db, annotator)
        if is_model(db, annotator):
            raise UsageError(f"{annotator} is a model in this study; give your own name with --as")
        self.catalog = load_catalog(db)
        self.hints = False
        self._ahead: Trace | None = None
        self._closed = False
        self._editors = WeakValueDictionary[str, ReviewEditor]()
        self.saver = Saver(db.path)
        # For a script that forgets.
        atexit.register(self.close)
        #: The queue that the work began with; `queue` may for a while be a filtered part of it.
        self.home = FilterQueue(db) if queue is None else queue
        self.follow(self.home)

    def close(self) -> None:
        """Make the last save. If the study will not take it, write a rescue file and raise `StudyError`."""
        if self._closed:
            return
        self._closed = True
        atexit.unregister(self.close)
        try:
            self.saver.close()
        finally:
            if unsaved := self.saver.unsaved:
                path, edits = write_rescue(self.db, unsaved), counted(len(unsaved), "unsaved edit")
                raise StudyError(
                    f"{self.saver.error or 'Interrupted'}.\nNothing is lost: {path} holds {edits},"
                    " to be added when you next open the study."
                )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def follow(self, queue: Queue) -> None:
        self.saver.wait(2)
        self.queue = queue
        self.finished, self.total = queue.progress(self.annotator)

    def _save(self, record: HistoryRecord, review: Review) -> None:
        if self._closed:
            raise UsageError("this session is closed, so the edit was not saved; start another")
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
        self, blank: Review, steps: int, make: Callable[..., ReviewEditor] = ReviewEditor, **options: Any
    ) -> ReviewEditor:
        """An editor of the stored review that `blank` stands for, with any acts not yet on disk."""
        # Taken before the study is read, so that a record written meanwhile is in one or the other.
        unsaved = self.saver.unsaved
        review = (
            find_review(self.db, blank.trace, self.annotator, role=blank.role, round=blank.round) or blank
        )
        records = {record.id: record for record in load_history(self.db, review.id)}
        records |= {record.id: record for record in unsaved if record.subject == review.id}
        return make(
            review, records.values(), self.catalog, steps, partial(self._save, review=review), **options
        )

    def reveal(self, trace: Trace) -> None:
        """Record, in each of this annotator's reviews of a trace, that they have now seen others' labels."""
        for review in self._own_reviews(trace.id):
            if not review.revealed:
                self.saver.save(HistoryRecord(review.id, self.annotator, "reveal", {"revealed": True}))

    def _blank(self, trace: str, own: list[Review], *, browsed: bool) -> Review:
        # An assigned trace was drawn at random, in whatever order it is opened.
        in_turn = (not browsed or self.queue.selection == "random") and trace in self.queue
        return Review(
            trace,
            self.annotator,
            round=self.queue.round_for(trace, own),
            taxonomies=self.catalog.active_keys,
            selection=self.queue.selection if in_turn else "browsed",
            # Labels seen in an earlier round, or while adjudicating, have still been seen.
            revealed=any(review.revealed for review in own),
        )

    def _bookmark(self, trace: str) -> Bookmark:
        waiting = [
            item for item in self.saver.pending[:] if isinstance(item, Bookmark) and item.trace == trace
        ]
        return waiting[-1] if waiting else load_bookmark(self.db, self.annotator, trace)

    def review(self, trace: str) -> ReviewEditor:
        """This annotator's review of a trace, which is given by id, name or `collection/name`."""
        summary = find_trace(self.db, trace)
        # Two editors of one review would each miss what the other does.
        if (editor := self._editors.get(summary.id)) is None:
            own = self._own_reviews(summary.id)
            blank = self._blank(summary.id, own, browsed=True)
            earlier = _superseded(own, blank)
            warning = earlier and f"{summary.name}: this review by {self.annotator} replaces {earlier}"
            editor = self._editors[summary.id] = self.editor(blank, summary.steps, warning=warning)
        return editor

    def open(self, summary: TraceSummary, *, browsed: bool = False) -> OpenTrace:
        """A trace to read. `browsed` says that the annotator picked it, and did not come to it in turn."""
        ahead, self._ahead = self._ahead, None
        trace = ahead if ahead and ahead.id == summary.id else page_trace(self.db, summary)
        own = self._own_reviews(trace.id)
        blank, bookmark = self._blank(trace.id, own, browsed=browsed), self._bookmark(trace.id)
        rounds = {each.round for each in own if each.role == "annotation"}
        if rounds - {blank.round}:
            # The bookmark may be from another round, whose reading does not count for this one.
            bookmark = Bookmark(self.annotator, trace.id, bookmark.step if blank.round in rounds else 0)
        edit = partial(self.editor, blank, summary.steps)
        collections = collections_of(self.db, trace.id)
        return OpenTrace(summary, trace, collections, edit, bookmark, _superseded(own, blank))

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
