"""The main view: working through a queue of traces."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import ClassVar, TypeVar

from annotator.model.errors import AnnotatorError
from annotator.model.reviews.review import Review
from annotator.model.text import counted
from annotator.model.traces.step_ranges import range_text, ranges_of, steps_in
from annotator.model.traces.trace import TraceSummary
from annotator.store.reviews.reviews import load_reviews
from annotator.store.traces.runs import collections_of
from annotator.tui.commands.hinting import HINT_COMMANDS
from annotator.tui.commands.moving import MOVING_COMMANDS
from annotator.tui.commands.tagging import TAGGING_COMMANDS
from annotator.tui.marks import Marks, combined, others_marks
from annotator.tui.shell import Shell
from annotator.tui.toolkit.dialogs import Question
from annotator.tui.toolkit.entry import TextEntry
from annotator.tui.toolkit.theme import Theme
from annotator.tui.toolkit.view import Command
from annotator.tui.views.trace import TraceView
from annotator.workflows.labelling.session import OpenTrace

_Detail = TypeVar("_Detail")
_BOOKMARK_SECONDS = 10
_QUIET_SECONDS = 0.05

REVIEW_COMMANDS = (
    Command(
        "Review",
        ("c",),
        "Complete this review and open the next trace",
        lambda view: view.complete(),
        "complete",
    ),
    Command("Review", ("u",), "Undo", lambda view: view.undo(), "undo"),
    Command("Review", ("U", "ctrl+r"), "Redo", lambda view: view.redo()),
    Command("Review", ("s",), "Skip this trace, with a reason", lambda view: view.ask_skip()),
    Command("Review", (".",), "Go to the first step not yet on screen", lambda view: view.to_unseen()),
    Command("Review", ("]",), "Next trace", lambda view: view.turn(1), "next"),
    Command("Review", ("[",), "Previous trace", lambda view: view.turn(-1)),
    Command("Review", ("l",), "Browse and filter the traces", lambda view: view.browse(), "list"),
    Command(
        "Review", ("D",), "Show progress and your own tags in figures", lambda view: view.show_dashboard()
    ),
    Command("Review", ("R",), "Reveal or hide other people's labels", lambda view: view.toggle_others()),
)


class LabelView(TraceView):
    COMMANDS: ClassVar[Sequence[Command]] = (
        *TAGGING_COMMANDS[:2],
        *REVIEW_COMMANDS[:2],
        *TAGGING_COMMANDS[2:],
        *REVIEW_COMMANDS[2:],
        *MOVING_COMMANDS,
        *HINT_COMMANDS,
    )

    def __init__(self, shell: Shell, start: TraceSummary, greeting: str = "") -> None:
        super().__init__(shell)
        #: The trace just completed or skipped, while undo should still reach back to it.
        self._just_finished: TraceSummary | None = None
        self._remembered = time.monotonic()
        #: Other people's reviews of this trace, while they are on show.
        self._others: list[Review] | None = None
        self._looked_past: OpenTrace | None = None
        self.open_trace(start)
        if len(self.session.finished) >= self.session.total:
            greeting = "You have finished every trace here; ] and [ move among them"
        if greeting:
            shell.say(greeting)

    def go_to_trace(self, summary: TraceSummary, *, browsed: bool = False) -> None:
        # As one read, which then does not have to wait for the bookmark to reach the disk.
        with self.session.db.snapshot():
            self.leaving()
            self._just_finished = self._others = None
            self.open_trace(summary, browsed)

    def open_trace(self, summary: TraceSummary, browsed: bool = False) -> None:
        self.show(self.session.open(summary, browsed=browsed))

    def leaving(self) -> None:
        self.opened.step = self.step
        self._remembered = time.monotonic()
        self.session.remember(self.opened)

    def changed(self) -> None:
        if self._looked_past is not self.opened:
            self._looked_past = self.opened
            self.set_timer(_QUIET_SECONDS, partial(self._look_ahead, self.opened))
        if time.monotonic() - self._remembered > _BOOKMARK_SECONDS:
            self.leaving()

    def _look_ahead(self, opened: OpenTrace) -> None:
        # With a filter, even finding the next trace may take long, and it may never be wanted.
        if opened is self.opened and self.session.queue is self.session.home:
            # A failure is reported if and when the trace is opened.
            with suppress(AnnotatorError):
                if following := self.session.look_ahead(opened.summary):
                    self.panes.prepare(following)

    def edited(self, message: str) -> None:
        self._just_finished = None
        super().edited(message)

    def undo(self) -> None:
        if self._just_finished:
            self.go_to_trace(self._just_finished)
        super().undo()

    def turn(self, direction: int) -> None:
        if summary := next(self.session.queue.walk(self.opened.summary, direction), None):
            self.go_to_trace(summary)
        else:
            self.shell.say(f"This is the {'last' if direction > 0 else 'first'} trace; l lists them")

    def browse(self) -> None:
        from annotator.tui.views.list import ListView

        self.shell.open(ListView(self.shell, self))

    def show_dashboard(self) -> None:
        from annotator.tui.views.dashboard import DashboardView

        self.shell.open(DashboardView(self.shell, blind=True))

    def gather_marks(self, theme: Theme) -> Marks:
        return combined(
            super().gather_marks(theme), others_marks(self._others or [], self.session.catalog, theme)
        )

    def toggle_others(self) -> None:
        review = self.editor.review
        if self._others is not None:
            self._others = None
            self.edited("Others' labels are hidden again")
        elif review.revealed:
            self._reveal()
        else:
            cost = (
                "Agreement will use your review as it stands now, and none of your later edits."
                if review.status == "complete"
                else "Your review is not complete, so it will never count towards agreement."
            )
            answers = ("Reveal them", self._reveal), ("Stay blind", list)
            self.shell.ask(
                Question("Reveal other people's labels?", f"This cannot be undone. {cost}", *answers)
            )

    def _reveal(self) -> None:
        session = self.session
        if not self.editor.review.revealed:
            self.editor.act("reveal", {"revealed": True})
        reviews = load_reviews(session.db, traces=[self.trace.id])
        self._others = [review for review in reviews if review.annotator != session.annotator]
        names = ", ".join(dict.fromkeys(review.annotator for review in self._others))
        self.edited(
            f"Showing the labels of {names}; R hides them" if names else "Nobody else has labelled this trace"
        )

    def _looked_at(self) -> set[int]:
        return self.panes.seen | set(steps_in(self.editor.review.covered))

    def _unseen(self) -> list[int]:
        return sorted(set(range(len(self.trace.steps))) - self._looked_at())

    def to_unseen(self) -> None:
        if unseen := self._unseen():
            self.panes.go_to(unseen[0])
        else:
            self.shell.say("Every step has been on screen")

    def complete(self) -> None:
        everything, unseen = range(len(self.trace.steps)), self._unseen()
        if not unseen:
            self._finish(self.editor.complete, everything)
            return
        spans = ranges_of(unseen)
        places = ", ".join(range_text(*span).split()[1] for span in spans[:6]) + (
            ", …" if len(spans) > 6 else ""
        )
        self.shell.ask(
            Question(
                "Do the unseen steps count?",
                f"{counted(len(unseen), 'step')} never came on screen ({places}). "
                "To read on, press esc and then the . key.",
                (
                    "Yes, count them as looked at and clean",
                    lambda: self._finish(self.editor.complete, everything),
                ),
                ("No, leave them unknown", lambda: self._finish(self.editor.complete, self._looked_at())),
            )
        )

    def ask_skip(self) -> None:
        def skip(reason: str) -> None:
            if reason:
                self._finish(self.editor.skip, reason)
            else:
                self.shell.say("Not skipped: a reason is needed", "warn")

        self.shell.ask(TextEntry("Why skip this trace?", skip, self.editor.review.skip_reason or ""))

    def _finish(self, act: Callable[[_Detail], str], detail: _Detail) -> None:
        finished = self.opened.summary
        with self.session.db.snapshot():
            # Any read takes the lock, so the save waits for the next trace and not the other way round.
            with suppress(AnnotatorError):
                collections_of(self.session.db, finished.id)
            said = f"{'Skipped' if act(detail) == 'skip' else 'Completed'} {finished.name}"
            if following := self.session.next_unfinished(finished):
                self.go_to_trace(following)
        if following:
            self._just_finished = finished
            self.shell.say(f"{said}; u takes it back", "good")
        else:
            self.shell.say(f"All done: that was the last trace. q quits. {said}", "good")
