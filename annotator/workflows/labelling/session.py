"""One annotator at work: which trace is open, what is finished, and where they left off."""

import atexit
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, Self
from weakref import WeakSet, WeakValueDictionary

from annotator.model.errors import StudyBusyError, StudyError, UsageError, arg
from annotator.model.reviews.history import HistoryRecord
from annotator.model.reviews.review import Review
from annotator.model.rules.standing import latest_complete
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.taxonomies.taxonomy import Mode
from annotator.model.text import counted
from annotator.model.traces.pairing import Attempts
from annotator.model.traces.step_ranges import ranges_of, steps_in
from annotator.model.traces.trace import Trace, TraceSummary
from annotator.queries.reruns import reruns_of
from annotator.store.database import Database
from annotator.store.records import load_history
from annotator.store.rescue import write_rescue
from annotator.store.reviews.bookmarks import Bookmark, last_trace, load_bookmark
from annotator.store.reviews.names import current_name
from annotator.store.reviews.reviews import find_review, is_model, last_completed, load_reviews
from annotator.store.reviews.rounds import practice_rounds
from annotator.store.taxonomies import count_taxonomies, load_catalog
from annotator.store.traces.facts import load_attempts
from annotator.store.traces.listing import find_trace
from annotator.store.traces.paging import page_trace
from annotator.store.traces.replaced import unsettled
from annotator.store.traces.runs import collections_of
from annotator.store.traces.traces import load_step
from annotator.workflows.labelling.editor import Listener, ReviewEditor
from annotator.workflows.labelling.queues import Queue
from annotator.workflows.labelling.reading import Attention, OpenTrace
from annotator.workflows.labelling.saver import LOCK_SECONDS, Saver

#: How long a read waits for a lock before the interface says that the study is busy.
_IMPATIENT_SECONDS = 0.25


def _rival(own: list[Review], review: Review, practice: set[str]) -> str:
    """Which of someone's other reviews of a trace counts until this one is complete."""
    others = [
        each for each in own if each.role == review.role and each.round not in (review.round, *practice)
    ]
    for each in () if review.round in practice else latest_complete(others):
        return f"from round {each.round}" if each.round else "from outside any round"
    return ""


class Session:
    """Reads go to `db` on the caller's thread; writes go through `saver`, and are certain after `close`."""

    def __init__(self, db: Database, annotator: str, queue: Queue | None = None) -> None:
        self.db = db
        self.annotator = annotator = current_name(db, annotator)
        if is_model(db, annotator):
            raise UsageError(
                f"{annotator} is a model in this study; give your own name with {arg('annotator')}"
            )
        self.catalog = load_catalog(db)
        self._in_use = WeakSet[ReviewEditor]()
        #: Those made since their last completed review. The next will count as having looked for them.
        self.new_modes: list[Mode] = []
        if self.catalog.made_modes and (last := last_completed(db, annotator)):
            self.new_modes = self.catalog.unchecked(last)
        self.practice_rounds = practice_rounds(db)
        self.hints = False
        self.last_edit: HistoryRecord | None = None
        #: By trace, the annotations as this session's edits have left them, the latest last.
        self.edited: dict[str, Review] = {}
        self.on_act: Listener = lambda review, record: None
        #: How many recorded runs went on while they were labelled. It is known at the end.
        self.grown = 0
        self._ahead: Trace | None = None
        self._closed = False
        self._patience = LOCK_SECONDS
        self._editors = WeakValueDictionary[str, ReviewEditor]()
        self.saver = Saver(db.path)
        # For a script that forgets.
        atexit.register(self.close)
        #: The queue that the work began with; `queue` may for a while be a filtered part of it.
        self.home = Queue(db) if queue is None else queue
        self.follow(self.home)

    def close(self, lost: str = "") -> None:
        """Make the last save. If the study will not take it, write a rescue file and raise `StudyError`.

        `lost` tells of work that could not become edits. It is raised too, and repeated at the next opening.
        """
        if self._closed:
            return
        self._closed = True
        atexit.unregister(self.close)
        try:
            self.saver.close()
        finally:
            if unsaved := self.saver.unsaved:
                path, edits = write_rescue(self.db, unsaved, lost), counted(len(unsaved), "unsaved edit")
                lead = f"{lost}\n" if lost else "Nothing is lost: "
                raise StudyError(
                    f"{self.saver.error or 'Interrupted'}.\n"
                    f"{lead}{path} holds {edits}, to be added when you next open the study."
                )
        if lost:
            write_rescue(self.db, [], lost)
            raise StudyError(lost)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
        # If the study is busy, every report says what is still to be carried.
        with suppress(StudyError):
            if self.last_edit and unsettled(self.db):
                from annotator.workflows.corrections.carry import catch_up

                self.grown += catch_up(self.db, actor=self.annotator)

    def be_impatient(self) -> None:
        """From here on, reads soon raise `StudyBusyError`, for a caller who can say so and try again."""
        self._patience = _IMPATIENT_SECONDS
        self.db.wait_at_most(self._patience)

    def caught_up(self) -> Database:
        """The study, for reads that must show this session's edits. Only a failing disk leaves them out."""
        if self.saver.unsaved and not self.saver.wait(self._patience) and not self.saver.failing:
            raise StudyBusyError(f"{self.db.path}: it is too busy to take the latest edits")
        self.follow_catalog()
        return self.db

    def follow_catalog(self) -> None:
        """Take up the modes that have been made or changed since, here or by a colleague."""
        if count_taxonomies(self.db) == len(self.catalog.by_key):
            return
        stored = load_catalog(self.db)
        # What else is in force stays as it was when the work began.
        names = [each.name for each in (*self.catalog.active, *(one for one in stored.active if one.grown))]
        met = self.catalog.modes.keys() - {mode.code for mode in self.new_modes}
        self.catalog = Catalog(stored.by_key.values(), dict.fromkeys(names), stored.fast_keys.of_group)
        self.new_modes = [mode for mode in self.catalog.made_modes if mode.code not in met]
        for editor in self._in_use:
            editor.read_by(self.catalog)

    def follow(self, queue: Queue) -> None:
        self.caught_up()
        self.finished, self.total = queue.progress(self.annotator)
        self.queue = queue

    def go_to_sequel(self) -> None:
        self.follow(self.home.sequel or self.home)
        self.home = self.queue

    @cached_property
    def attempts(self) -> Attempts:
        """Read once, as a large study has many runs."""
        return Attempts(load_attempts(self.db))

    def _save(self, record: HistoryRecord, *, trace: str, counts: bool) -> None:
        if self._closed:
            raise UsageError("this session is closed, so the edit was not saved; start another")
        self.saver.save(record)
        self.last_edit = record
        if record.action == "complete":
            self.new_modes = []
        if counts and (status := record.changes.get("status")):
            (self.finished.discard if status == "draft" else self.finished.add)(trace)

    def _acted(self, listener: Listener, review: Review, record: HistoryRecord) -> None:
        if review.role == "annotation":
            self.edited.pop(review.trace, None)
            self.edited[review.trace] = review
        listener(review, record)

    def _own_reviews(self, trace: str) -> list[Review]:
        return load_reviews(self.db, traces=[trace], annotator=self.annotator, practice=True)

    def editor(
        self, blank: Review, steps: int, make: Callable[..., ReviewEditor] = ReviewEditor, **options: Any
    ) -> ReviewEditor:
        """An editor of the stored review that `blank` stands for, with any acts not yet on disk."""
        self.follow_catalog()
        # Taken before the study is read, so that a record written meanwhile is in one or the other.
        unsaved = self.saver.unsaved
        stored = find_review(self.db, blank.trace, self.annotator, role=blank.role, round=blank.round)
        review = stored or blank
        records = {record.id: record for record in load_history(self.db, review.id)}
        records |= {record.id: record for record in unsaved if record.subject == review.id}
        counts = review.role == "annotation" and review.trace in self.queue
        save = partial(self._save, trace=review.trace, counts=counts)
        options.setdefault("read_step", partial(load_step, self.db, review.trace))
        editor = make(review, records.values(), self.catalog, steps, save, **options)
        editor.on_act = partial(self._acted, self.on_act)
        self._in_use.add(editor)
        return editor

    def reveal(self, editor: ReviewEditor, action: str = "reveal", **changes: object) -> list[Review]:
        """Others' reviews of a trace. Each of this annotator's records for good that they have been seen."""
        review, revealed = editor.review, {"revealed": True}
        stored = load_reviews(self.db, traces=[review.trace], practice=True)
        if changes or not review.revealed:
            editor.act(action, revealed | changes)
        for each in stored:
            if each.annotator == self.annotator and each.id != review.id and not each.revealed:
                self.saver.save(HistoryRecord(each.id, self.annotator, "reveal", revealed))
        others = (each for each in stored if each.annotator != self.annotator)
        return [each for each in others if each.round not in self.practice_rounds]

    def _blank(self, trace: str, own: list[Review], *, browsed: bool, queue: Queue | None = None) -> Review:
        queue = self.queue if queue is None else queue
        # An assigned trace was drawn at random, in whatever order it is opened.
        in_turn = (not browsed or queue.selection == "random") and trace in queue
        return Review(
            trace,
            self.annotator,
            round=queue.round_for(trace, own),
            taxonomies=self.catalog.active_keys,
            selection=queue.selection if in_turn else "browsed",
            # Labels seen in an earlier round, or while adjudicating, have still been seen.
            revealed=any(review.revealed for review in own),
            why_opened=any(review.why_opened for review in own),
        )

    def _bookmark(self, trace: str) -> Bookmark:
        for item in self.saver.pending[::-1]:
            if isinstance(item, Bookmark) and item.trace == trace:
                return item
        return load_bookmark(self.db, self.annotator, trace)

    def review(self, trace: str) -> ReviewEditor:
        """This annotator's review of a trace, which is given by id, name or `collection/name`."""
        summary = find_trace(self.db, trace)
        self.follow_catalog()
        # Two editors of one review would each miss what the other does.
        if (editor := self._editors.get(summary.id)) is None:
            own = self._own_reviews(summary.id)
            blank = self._blank(summary.id, own, browsed=True)
            earlier = _rival(own, blank, self.practice_rounds)
            warning = f"{summary.name}: this review by {self.annotator} replaces the one {earlier}"
            editor = self.editor(blank, summary.steps, warning=earlier and warning)
            self._editors[summary.id] = editor
        return editor

    def open(self, summary: TraceSummary, *, browsed: bool = False, queue: Queue | None = None) -> OpenTrace:
        """A trace to read. `browsed` says that the annotator picked it, and did not come to it in turn."""
        ahead = self._ahead
        trace = ahead if ahead and ahead.id == summary.id else page_trace(self.db, summary)
        own = self._own_reviews(trace.id)
        blank, bookmark = self._blank(trace.id, own, browsed=browsed, queue=queue), self._bookmark(trace.id)
        rounds = {each.round for each in own if each.role == "annotation"}
        if rounds - {blank.round}:
            # The bookmark may be from another round, whose reading does not count for this one.
            bookmark = Bookmark(self.annotator, trace.id, bookmark.step if blank.round in rounds else 0)
        attention = Attention()
        editor = self.editor(blank, summary.steps, facts=attention.facts, read_step=trace.steps.__getitem__)
        self._editors[trace.id] = editor
        attention.seen.update(steps_in(bookmark.seen), steps_in(editor.review.seen))
        attention.seconds = max(bookmark.seconds, editor.review.seconds)
        collections = collections_of(self.db, trace.id)
        hit = self.queue.first_hit(trace, editor.review)
        step = bookmark.step if hit is None else hit
        rival, reruns = _rival(own, blank, self.practice_rounds), reruns_of(self.db, trace.id)
        return OpenTrace(summary, trace, collections, editor, step, attention, rival, reruns=reruns)

    def open_found(self, trace: str) -> OpenTrace:
        """A trace that a search led to. Outside practice, only an assigned one belongs to the round."""
        assigned = self.home.practice or (self.home.round is not None and trace in self.home)
        queue = self.home if assigned else Queue(self.db, selection="search")
        return self.open(find_trace(self.db, trace), queue=queue)

    def look_ahead(self, current: TraceSummary) -> Trace | None:
        """Read the following trace, so that opening it is quick."""
        following = next(self.queue.walk(current, 1), None)
        self._ahead = page_trace(self.db, following) if following else None
        return self._ahead

    def remember(self, opened: OpenTrace) -> None:
        seen, seconds = ranges_of(opened.seen), opened.attention.seconds
        self.saver.save(Bookmark(self.annotator, opened.trace.id, opened.step, seen, seconds))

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
            last = find_trace(self.db, trace)
            if trace not in self.finished:
                return last
        return self.next_unfinished(last) or last or next(self.queue.walk(None, 1), None)
