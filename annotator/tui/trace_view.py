"""A trace on screen with one review being edited: what every tagging view has in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

from rich.text import Text
from textual.app import ComposeResult

from annotator.model.reviews.review import Intervention, Label, Review, RootCause
from annotator.model.taxonomies.taxonomy import Mode
from annotator.model.text import first_few, one_line
from annotator.model.traces.step_ranges import range_text
from annotator.model.traces.trace import Trace
from annotator.tui.chrome import footer_hints
from annotator.tui.marks import (
    Marks,
    chips,
    hint_mark,
    mark_name,
    measured_marks,
    others_marks,
    outcome_text,
    review_marks,
    review_status,
)
from annotator.tui.panes.trace_panes import TracePanes
from annotator.tui.reading.choosing import Chooser
from annotator.tui.reading.reader import Reader
from annotator.tui.shell import Shell, View
from annotator.tui.text.passage import StepMark
from annotator.tui.toolkit.command import Commands, laid_over
from annotator.tui.toolkit.dialogs import Choice
from annotator.tui.toolkit.lines import fitted, joined, spread, tail_of, wrapped
from annotator.tui.toolkit.theme import BOLD, REVERSE, Theme
from annotator.workflows.labelling.editor import ReviewEditor
from annotator.workflows.labelling.reading import OpenTrace

Subject = Label | RootCause | Intervention
_ROOMY = 96
# The footer's padding, its key for help, and the spaces between.
_AROUND_HINTS = 11


def _whole_trace(marks: list[StepMark], width: int, theme: Theme) -> Text:
    """The marks on the whole trace, ruled off from the task. Those that would crowd it out are counted."""
    if not marks:
        return Text()
    lead = Text("│ whole trace " if width >= _ROOMY else "│ trace ", theme.dim)
    for shown in range(len(marks), 0, -1):
        rest = f" +{len(marks) - shown}" if shown < len(marks) else ""
        tail = Text.assemble(lead, chips(marks[:shown]), (rest, theme.dim))
        if tail.cell_len <= width // 3:
            break
    return tail


def _task_lines(words: str, marks: list[StepMark], width: int, height: int, theme: Theme) -> list[Text]:
    """The task, beside the marks on the whole trace."""
    tail = _whole_trace(marks, width, theme)
    room = width - 6 - tail.cell_len
    task = wrapped(one_line(words, width * (height + 1)), room)
    if not words:
        task = [Text("none given", theme.dim)]
    if len(task) > height > 0:
        # The last line is filled to its end, not just to the last whole word.
        cut = fitted(Text(" ").join(task[height - 1 : height + 1]) + Text("…"), room - 7)
        task[height - 1] = Text.assemble(cut, (" T", theme.accent), (" more", theme.dim))
    lines = [
        Text.assemble(("     " if row else "Task ", theme.accent), line) for row, line in enumerate(task)
    ]
    return [spread(lines[0], tail, width), *lines[1:height]]


def _names(modes: list[Mode]) -> str:
    return one_line(first_few((mode.name for mode in modes), 2))


@dataclass(slots=True)
class Pending:
    """A quote or a cause that is being chosen for the first of `marks`. Its `commands` come first.

    While a quote's `chooser` has the keys, no others work.
    """

    what: str
    marks: list[Label | RootCause]
    commands: Commands["TraceView"]
    chooser: Chooser | None = None


class TraceView(View):
    """Marks go on the current step, or on the range or the whole trace if one has been chosen."""

    SHOWS_TRACE = True
    opened: OpenTrace
    #: The letter of each of the other reviews, by id, where letters are keys.
    letters: dict[str, str] | None = None

    def __init__(self, shell: Shell) -> None:
        shell.session.db.require_writable()
        super().__init__(shell)
        self.panes = self.make_panes()
        self.whole_trace = False
        #: The mark just made, which a detail goes to without asking.
        self.latest: Subject | None = None
        #: The key of the last label or root cause made in this trace, wherever the reader has gone since.
        self.last_mark: str | None = None
        self.pending: Pending | None = None
        self.sought = ""
        #: Other people's reviews of this trace, while they are on show.
        self.others: list[Review] | None = None
        #: Returns to what has just been finished, while undo should still reach back to it.
        self.way_back: Callable[[], None] | None = None
        self._marks: dict[Theme, dict[int | None, list[StepMark]]] = {}

    def make_panes(self) -> TracePanes:
        return TracePanes(self.marks_of, partial(self.shell.perform, self.mouse_moved), self.shell.view_size)

    def compose(self) -> ComposeResult:
        yield self.panes

    @property
    def trace(self) -> Trace:
        return self.opened.trace

    @property
    def on_show(self) -> Sequence[OpenTrace]:
        return [self.opened]

    @property
    def editor(self) -> ReviewEditor:
        return self.opened.editor

    @property
    def reader(self) -> Reader:
        return self.panes.reader

    @property
    def step(self) -> int:
        return self.reader.step

    @property
    def here(self) -> int | None:
        """The current step, or None while the whole trace is aimed at."""
        return None if self.whole_trace else self.step

    @property
    def target(self) -> tuple[int | None, int | None]:
        if (start := self.reader.anchor) is None:
            return self.here, self.here
        return min(self.step, start), max(self.step, start)

    def aim(self, *, range_start: int | None = None, whole_trace: bool = False) -> None:
        self.whole_trace = whole_trace
        self.reader.set_range(range_start)

    @property
    def marks(self) -> dict[int | None, list[StepMark]]:
        if (theme := self.shell.styling) not in self._marks:
            by_step = self._marks.setdefault(theme, {})
            for step, mark in self.gather_marks(theme):
                by_step.setdefault(step, []).append(mark)
        return self._marks[theme]

    def gather_marks(self, theme: Theme) -> Marks:
        yield from review_marks(self.editor.review, self.catalog, theme)
        yield from others_marks(self.others or [], self.catalog, theme, self.letters)
        yield from measured_marks(self.opened, self.others or [], theme)

    def marks_of(self, step: int) -> Sequence[StepMark]:
        hint = self.opened.hints and self.opened.hints.at(step)
        return [*self.marks.get(step, ()), *([hint_mark(hint, self.shell.styling)] if hint else [])]

    def show(self, opened: OpenTrace) -> None:
        self.opened, self._marks, self.latest = opened, {}, None
        self.last_mark = self.pending = None
        opened.show_hints(self.session.hints)
        self.panes.show(opened.trace, opened.step, opened.seen)
        self.aim()
        self.forget_marks()

    def _warning(self) -> str:
        """What completing this review would do, beyond the usual."""
        if self.opened.supersedes:
            return f"replaces your review {self.opened.supersedes}"
        review = self.editor.review
        if modes := self.catalog.unchecked(review):
            return f"to recheck: {_names(modes)}"
        if review.status != "complete" and (modes := self.session.new_modes):
            return f"new mode: {_names(modes)}"
        return ""

    def forget_marks(self) -> None:
        self._marks = {}
        self.panes.warning = self._warning()
        self.panes.map.tagged = {
            step: marks[0].style for step, marks in self.marks.items() if step is not None
        }
        self.panes.marks_changed()

    def edited(self, message: str) -> None:
        self.way_back = None
        self.forget_marks()
        self.shell.say(message)

    def tagged(self, message: str) -> None:
        if isinstance(self.latest, Label | RootCause):
            self.last_mark = self.latest.key
        self.aim()
        self.edited(message)

    @property
    def commands(self) -> Commands[Self]:
        if self.pending is None:
            return self.COMMANDS
        return laid_over(self.pending.commands, () if self.pending.chooser else self.COMMANDS)

    def cancel_pending(self) -> None:
        self.pending, self.reader.selection = None, ()
        self.reader.on_change()

    def resized(self) -> None:
        self.panes.fit()

    def resumed(self) -> None:
        # A view over this one may have edited the same review.
        self.opened.attention.resume()
        self.forget_marks()

    def acted(self) -> None:
        self.opened.attention.note_activity()
        if self.panes.why.is_open:
            self.opened.note_why_opened()
        if self.opened.step != self.step:
            self.opened.step, self.latest = self.step, None

    def mouse_moved(self) -> None:
        # A half-typed tag was meant for the step that has just been left.
        if isinstance(self.shell.dialog, Choice):
            self.shell.dialog = None
        if self.pending and self.pending.chooser:
            self.cancel_pending()

    def cancel(self) -> None:
        self.aim()
        self.reader.set_search("")
        self.cancel_pending()

    @property
    def escape_cancels(self) -> bool:
        """Whether the key was an escape that has something to cancel before it may leave the view."""
        pending = self.reader.anchor is not None or self.whole_trace or self.reader.search
        return bool(pending) and self.shell.last_key == "escape"

    def undoes(self, review: str) -> bool:
        return bool(self.way_back) or review == self.editor.review.id

    def undo(self) -> None:
        if self.way_back:
            self.way_back()
        undone = self.editor.undo()
        self.edited(f"Undone: {undone}" if undone else "Nothing to undo in this trace")

    def redo(self) -> None:
        redone = self.editor.redo()
        self.edited(f"Redone: {redone}" if redone else "Nothing to redo in this trace")

    def review_state(self, theme: Theme) -> Text:
        return review_status(self.editor, theme)

    def title_line(self, theme: Theme) -> Text:
        trace = self.trace
        width = min(max(self.shell.size.width - 58, 12), max(self.shell.size.width - 105, 30))
        parts = [
            Text(tail_of(trace.name, width), BOLD),
            outcome_text(trace.success, theme),
            self.review_state(theme),
        ]
        if trace.no_answer:
            parts.append(Text("no answer", theme.warn))
        if "order" in trace.metadata:
            parts.append(Text("order uncertain (T)", theme.warn))
        if self.shell.size.width >= 120:
            parts += [Text(one_line(fact, 40), theme.dim) for fact in (trace.system, trace.model) if fact]
        return joined(parts, theme.dim)

    def context_lines(self, width: int, height: int, theme: Theme) -> list[Text]:
        return _task_lines(self.trace.task or "", self.marks.get(None, []), width, height, theme)

    def status(self, theme: Theme) -> Text | None:
        if self.pending:
            name = mark_name(self.pending.marks[0], self.catalog)
            # The keys matter more than the place, unless there is another mark to confuse it with.
            name = (
                name
                if self.pending.marks[1:] or self.shell.size.width >= _ROOMY
                else name.partition(" on ")[0]
            )
            title = Text(f" {self.pending.what} {name} ", theme.accent + REVERSE)
            hints = [
                each for each in self.pending.commands if self.pending.marks[1:] or "tab" not in each.keys
            ]
            room = self.shell.size.width - title.cell_len - _AROUND_HINTS
            return Text("  ").join([title, *footer_hints(hints, room, theme).values()])
        if self.reader.anchor is None and not self.whole_trace:
            return None
        return Text.assemble(
            (f" {range_text(*self.target)} ", theme.accent + REVERSE),
            (" takes the next tag: two digits or t · esc cancels", theme.dim),
        )
