"""The main view: working through a queue of traces.

The views that it opens are imported when they are asked for, as they would add to the wait for it.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, ClassVar, Self

from annotator.model.errors import AnnotatorError
from annotator.model.matching import Phrase, searchable
from annotator.model.text import counted, one_line
from annotator.model.traces.step_ranges import range_text, ranges_of
from annotator.model.traces.trace import TraceSummary
from annotator.queries.finding.hits import Sought
from annotator.tui.commands.looking import LOOKING_COMMANDS
from annotator.tui.commands.moving import HINT_COMMANDS, MOVING_COMMANDS, find
from annotator.tui.commands.tagging import TAGGING_COMMANDS
from annotator.tui.shell import Shell
from annotator.tui.toolkit.command import Command, Commands, laid_over
from annotator.tui.toolkit.dialogs import Option, Question
from annotator.tui.toolkit.entry import TextEntry
from annotator.tui.trace_view import TraceView
from annotator.tui.views.visiting import VISITING_COMMANDS, Visiting
from annotator.workflows.labelling.jobs import Job
from annotator.workflows.labelling.pairs import Closest, closest_run, open_contrast
from annotator.workflows.labelling.reading import OpenTrace

if TYPE_CHECKING:
    from annotator.tui.views.results import Finder, ResultsView

_BOOKMARK_SECONDS = 10
_QUIET_SECONDS = 0.03


class LabelView(TraceView):
    COMMANDS: ClassVar[Commands[Self]] = (
        *TAGGING_COMMANDS[:2],
        Command(
            "review.complete", "c", "Complete this review and go on", lambda view: view.complete(), "complete"
        ),
        Command("review.undo", "u", "Undo", lambda view: view.undo(), "undo"),
        LOOKING_COMMANDS[0],
        *TAGGING_COMMANDS[2:],
        Command("review.redo", "U ctrl+r", "Redo", lambda view: view.redo()),
        Command("review.skip", "s", "Skip this trace, with a reason", lambda view: view.ask_skip()),
        Command(
            "review.reveal", "R", "Reveal or hide other people's labels", lambda view: view.toggle_others()
        ),
        Command("go.next", "]", "Next trace", lambda view: view.turn(1), "next"),
        Command("go.previous", "[", "Previous trace", lambda view: view.turn(-1)),
        Command("go.list", "l", "Browse and filter the traces", lambda view: view.browse(), "list"),
        Command(
            "go.dashboard", "D", "Show progress and your own tags in figures", lambda view: view.report()
        ),
        Command("go.notes", "B", "Browse your notes, and turn some into a mode", lambda view: view.notes()),
        Command("go.find", "F", "Find across the study", lambda view: view.finder.ask(), "cases"),
        Command("go.alike", "*", "Find steps like this one", lambda view: view.find_alike()),
        Command("go.contrast", "C", "Compare with a passing run of this task", lambda view: view.contrast()),
        Command("go.unseen", ".", "Go to the first step not yet on screen", lambda view: view.to_unseen()),
        *MOVING_COMMANDS,
        *LOOKING_COMMANDS[1:],
        *HINT_COMMANDS,
    )

    def __init__(self, shell: Shell, start: TraceSummary, greeting: str = "") -> None:
        super().__init__(shell)
        self._remembered = time.monotonic()
        self._looked_past: OpenTrace | None = None
        self.open_trace(start)
        if len(self.session.finished) >= self.session.total:
            greeting = "You have finished every trace here; ] and [ move among them"
        elif self.session.queue.practice and not (self.session.finished or self.editor.started):
            from annotator.tui.views.practice import welcome

            welcome(self)
        if greeting:
            shell.say(greeting)

    def go_to_trace(self, summary: TraceSummary, browsed: bool = False) -> None:
        # As one read, which either fails at its start or does not wait for the bookmark to reach the disk.
        with self.session.db.snapshot():
            self.leaving()
            self.open_trace(summary, browsed)
        self.way_back = None
        if text := self.session.queue.sought.text:
            self._highlight(text)

    def _highlight(self, text: str) -> None:
        """The trace has opened at the step that the list found."""
        self.sought = text
        self.reader.set_search(text)
        if (hit := self.session.queue.first_hit(self.trace, self.editor.review)) is None:
            self.shell.say(f"{one_line(text, 30)!r} is in the name or the task, and in no step")
        elif Phrase(text).is_in(searchable(self.trace.steps[hit])):
            find(self, 1, include_current=True)

    def open_trace(self, summary: TraceSummary, browsed: bool = False) -> None:
        self.show(self.session.open(summary, browsed=browsed))

    def show(self, opened: OpenTrace) -> None:
        self.others = None
        super().show(opened)
        if opened.supersedes:
            self.shell.say(f"Completing this replaces your review {opened.supersedes}", "warn")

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

    def turn(self, direction: int) -> None:
        if summary := next(self.session.queue.walk(self.opened.summary, direction), None):
            self.go_to_trace(summary)
        else:
            self.shell.stay(f"This is the {'last' if direction > 0 else 'first'} trace; l lists them")

    def browse(self) -> None:
        from annotator.tui.views.list import ListView

        self.shell.open(ListView(self.shell, self.opened.summary, partial(self.go_to_trace, browsed=True)))

    @property
    def finder(self) -> "Finder":
        from annotator.tui.views.results import Finder

        return Finder(self.shell, HitView)

    def find_alike(self) -> None:
        self.finder.find(Sought(like=(self.trace.id, self.step)))

    def contrast(self) -> None:
        closest = partial(closest_run, attempts=self.session.attempts, trace=self.trace.id)
        self.shell.after(Job(self.session, "Lining up the runs", closest), self._compare)

    def _compare(self, closest: Closest) -> None:
        from annotator.tui.views.sides import ContrastView

        def returned() -> None:
            # Unless the user has moved in it, the comparison's own jump is not theirs.
            self.reader.go_to(left_at if self.opened.step == fork else self.opened.step)
            self.forget_marks()
            edit = self.session.last_edit
            if edit and edit is not edit_before and edit.subject == partner.editor.review.id:
                self.way_back = partial(self.go_to_trace, partner.summary, browsed=True)

        left_at, edit_before = self.step, self.session.last_edit
        contrast = open_contrast(self.session, self.opened, closest)
        fork, partner = self.opened.step, contrast.both[1 - contrast.side]
        self.aim()
        self.way_back = self.latest = None
        self.shell.open(ContrastView(self.shell, contrast, returned))

    def report(self) -> None:
        from annotator.tui.views.dashboard import DashboardView

        self.shell.open(DashboardView(self.finder, blind=True))

    def notes(self) -> None:
        from annotator.tui.views.notes import NotesView
        from annotator.workflows.codebook.notes import Notebook

        notebook, go = Notebook(self.session), partial(self.go_to_trace, browsed=True)
        self.way_back = self.latest = None
        self.shell.after(
            notebook.grouping(), lambda groups: self.shell.open(NotesView(self, go, notebook, groups))
        )

    def toggle_others(self) -> None:
        review = self.editor.review
        if review.round in self.session.practice_rounds:
            if not self._give_feedback(lambda: None):
                self.shell.say("In practice, the answers come when you complete the trace with c")
        elif self.others is not None:
            self.others = None
            self.edited("Others' labels are hidden again")
        elif review.revealed:
            self._reveal()
        else:
            cost = (
                "Agreement will use your review as it stands now, and none of your later edits."
                if review.status == "complete"
                else "Your review is not complete, so it will never count towards agreement."
            )
            warning = f"This cannot be undone. {cost}"
            yes, no = Option("Reveal them", self._reveal), Option("Stay blind", list)
            self.shell.ask(Question("Reveal other people's labels?", warning, yes, no))

    def _reveal(self) -> None:
        self.others = self.session.reveal(self.editor)
        names = ", ".join(dict.fromkeys(review.annotator for review in self.others))
        shown = f"Showing the labels of {names}; R hides them"
        self.edited(shown if names else "Nobody else has labelled this trace")

    def to_unseen(self) -> None:
        if unseen := self.opened.unseen:
            self.reader.go_to(unseen[0])
        else:
            self.shell.say("Every step has been on screen")

    def complete(self) -> None:
        if not (unseen := self.opened.unseen):
            self._complete(None)
            return
        ranges = ranges_of(unseen)
        places = [range_text(*each).split()[1] for each in ranges[:6]] + ["…"] * (len(ranges) > 6)
        text = (
            f"{counted(len(unseen), 'step')} never came on screen ({', '.join(places)}). "
            "To read on, press esc and then the . key."
        )
        yes = Option("Yes, count them as looked at and clean", partial(self._complete, None))
        no = Option("No, leave them unknown", partial(self._complete, self.opened.looked_at))
        self.shell.ask(Question("Do the unseen steps count?", text, yes, no))

    def _complete(self, looked_at: set[int] | None) -> None:
        earlier = self.opened.supersedes
        self.editor.complete(looked_at)
        self.forget_marks()
        # Said before the name, which may be long.
        said = f"Replaced your review {earlier}. Completed" if earlier else "Completed"
        go_on = partial(self._go_on, said)
        self.shell.then(lambda: self._give_feedback(go_on) or go_on())

    def _give_feedback(self, then: Callable[[], None]) -> bool:
        from annotator.tui.views.practice import FeedbackView
        from annotator.workflows.labelling.practice import feedback_on

        if feedback := feedback_on(self.session, self.editor):
            self.shell.open(FeedbackView(self.shell, self.opened, feedback, then))
        return feedback is not None

    def _after_practice(self) -> None:
        if self.session.home.sequel:
            self.session.go_to_sequel()
            self.go_to_trace(self.session.resume() or self.opened.summary)
            self.shell.say("These reviews count, and have no answers; q quits at any time")

    def ask_skip(self) -> None:
        def skip(reason: str) -> None:
            self.editor.skip(reason)
            self.shell.then(partial(self._go_on, "Skipped"))

        self.shell.ask(TextEntry("Why skip this trace?", skip, self.editor.review.skip_reason or ""))

    def _go_on(self, said: str) -> None:
        finished, self.way_back = self.opened.summary, None
        if following := self.session.next_unfinished(finished):
            self.go_to_trace(following)
            if not self.session.queue.practice:
                self.way_back = partial(self.go_to_trace, finished)
                self.shell.say(f"{said} {finished.name}; u takes it back", "good")
        elif origin := self.session.queue.origin:
            title = self.session.queue.title
            self.session.follow(self.session.home)
            self.go_to_trace(origin)
            self.way_back = partial(self.go_to_trace, finished)
            self.shell.stay(f"That ends the {title}; you are back where you were", "good")
        elif self.session.queue is self.session.home and self.session.home.practice:
            from annotator.tui.views.practice import show_score

            show_score(self.shell, self._after_practice)
        else:
            self.shell.arrive(f"All done. {said} {finished.name}, the last trace; q quits")


class HitView(Visiting, LabelView):
    COMMANDS = laid_over(VISITING_COMMANDS, LabelView.COMMANDS, but=("go.contrast", "go.notes"))

    def __init__(self, results: "ResultsView") -> None:
        self.results = results
        TraceView.__init__(self, results.shell)
        self.visit(results.rows.cursor)
