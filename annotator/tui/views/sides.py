"""Two runs of one task side by side. The keys work on the side that has the bright border."""

from collections.abc import Callable, Sequence
from functools import partial

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal

from annotator.model.traces.actions import Alignment
from annotator.model.traces.trace import Run
from annotator.tui.commands.looking import LOOKING_COMMANDS
from annotator.tui.commands.moving import MOVING_COMMANDS
from annotator.tui.commands.tagging import TAGGING_COMMANDS
from annotator.tui.marks import chips, measured_marks, outcome_text, review_marks, review_status
from annotator.tui.panes.trace_panes import TracePanes
from annotator.tui.shell import Shell
from annotator.tui.text.passage import StepMark
from annotator.tui.toolkit.command import Command, Commands, laid_over
from annotator.tui.toolkit.lines import Lines, fitted, joined, tail_of
from annotator.tui.toolkit.theme import REVERSE
from annotator.tui.trace_view import TraceView
from annotator.workflows.labelling.pairs import Contrast
from annotator.workflows.labelling.reading import OpenTrace

SIDES_COMMANDS: Commands["SidesView"] = (
    Command("pair.switch", "tab left right", "Switch sides", lambda view: view.switch(), "other side"),
    Command("pair.difference", "d", "Go to the next difference", lambda view: view.to_fork(), "difference"),
)
CONTRAST_COMMANDS: Commands["ContrastView"] = (
    Command("pair.back", "escape C", "Back to the one trace", lambda view: view.back(), "back"),
    Command("review.complete", "c", "Go back, and complete your review", lambda view: view.complete()),
    Command("review.undo", "u", "Undo", lambda view: view.undo()),
    Command("review.redo", "U ctrl+r", "Redo", lambda view: view.redo()),
)
WITHOUT = ("read.outline", "read.hints", "read.next-hint", "go.contrast")


class SidesView(TraceView):
    DEFAULT_CSS = """
    SidesView > Lines { height: 1; }
    SidesView TracePanes.resting > ReadingPane {
        border: round $border-blurred;
        border-title-color: $text-muted;
    }
    """
    both: Sequence[OpenTrace] = ()
    #: The side that has the keys, and the one that the work is about, where it is taken up again.
    side = main = 0

    def make_panes(self) -> TracePanes:
        self._titles = Lines(self._title_lines)
        self._panes = [self._panes_for(side) for side in (0, 1)]
        return self._panes[0]

    def _panes_for(self, side: int) -> TracePanes:
        shell, room = self.shell, self.shell.view_size
        moved = partial(shell.perform, partial(self._clicked, side))
        panes = TracePanes(partial(self._marks_on, side), moved, lambda: (room()[0] // 2, room()[1] - 1))
        panes.outlined = False
        return panes

    def compose(self) -> ComposeResult:
        yield self._titles
        yield Horizontal(*self._panes)

    def show_both(self, both: Sequence[OpenTrace], runs: Sequence[Run], alignment: Alignment) -> None:
        self.both, self._runs, self.alignment, self.others = both, runs, alignment, None
        for panes, opened in zip(self._panes, both, strict=True):
            # Only the side that has the keys would record that its verdict was open.
            panes.why.is_open = False
            panes.show(opened.trace, opened.step, opened.seen)

    def show_contrast(self, contrast: Contrast) -> None:
        self.main = contrast.side
        self.show_both(contrast.both, contrast.runs, contrast.alignment)
        self.take(self.main)
        self.say_fork(0)

    def take(self, side: int) -> None:
        """Give a side the keys."""
        self.aim()
        self.cancel_pending()
        self.side, self.panes, self.opened = side, self._panes[side], self.both[side]
        self.opened.attention.resume()
        self.others = self.latest = self.last_mark = None
        self.forget_marks()
        for place, panes in enumerate(self._panes):
            panes.set_class(place != side, "resting")
            panes.marks_changed()
        self._aligned = self.step

    @property
    def on_show(self) -> Sequence[OpenTrace]:
        return self.both

    def resumed(self) -> None:
        super().resumed()
        self._panes[1 - self.side].marks_changed()

    def _own_marks(self, side: int, step: int | None) -> list[StepMark]:
        opened, theme = self.both[side], self.shell.styling
        marks = *review_marks(opened.editor.review, self.catalog, theme), *measured_marks(opened, [], theme)
        return [mark for at, mark in marks if at == step]

    def _marks_on(self, side: int, step: int) -> list[StepMark]:
        revealed = self.others and side == self.side
        marks = self.marks.get(step, []) if revealed else self._own_marks(side, step)
        if step not in self.alignment.fork_at[side]:
            return marks
        number, what = self.alignment.fork_at[side][step]
        detail = (f"difference {number + 1}" if number else "first difference") + (what and f": {what}")
        return [StepMark("≠", self.shell.styling.warn + REVERSE, detail), *marks]

    def beside(self, resting: int) -> int:
        """Where the other side belongs, given where it is."""
        return self.alignment.across(self.side, self.step)

    def acted(self) -> None:
        super().acted()
        if self.step != self._aligned:
            self.keep_abreast()

    def keep_abreast(self) -> None:
        self._aligned, other = self.step, self._panes[1 - self.side].reader
        if (wanted := self.beside(other.step)) != other.step:
            other.go_to(wanted)

    def _clicked(self, side: int) -> None:
        self.mouse_moved()
        # What an open dialog asks is about the side on which it was opened.
        if side != self.side and not self.shell.dialog:
            self.take(side)
            self.keep_abreast()

    def switch(self) -> None:
        self.take(1 - self.side)

    def to_fork(self) -> None:
        """The next one, going round to the first."""
        forks, here = list(self.alignment.forks), tuple(panes.reader.step for panes in self._panes)
        ahead = (at for at, steps in enumerate(forks) if steps[self.side] >= self.step and steps != here)
        number = (forks.index(here) + 1) % len(forks) if here in forks else next(ahead, 0)
        for panes, step in zip(self._panes, forks[number] if forks else (), strict=False):
            panes.reader.go_to(step)
        self._aligned = self.step
        self.say_fork(number)

    def say_fork(self, number: int) -> None:
        if forks := list(self.alignment.forks.values()):
            self.shell.say(f"Difference {number + 1} of {len(forks)} (d goes on): {forks[number]}")
        else:
            self.shell.say("The agents do the same in both runs")

    def leaving(self) -> None:
        super().leaving()
        for side in (1 - self.main, self.main):
            self.both[side].step = self._panes[side].reader.step
            self.session.remember(self.both[side])

    def resized(self) -> None:
        super().resized()
        self._panes[1 - self.side].fit()

    def changed(self) -> None:
        super().changed()
        self._titles.refresh()

    def _title_lines(self, width: int, height: int) -> list[Text]:
        theme, titles = self.shell.styling, []
        together = self._runs[0].collection == self._runs[1].collection
        for side, (run, opened) in enumerate(zip(self._runs, self.both, strict=True)):
            name = tail_of(opened.trace.name if together else run.collection, max(width // 2 - 28, 8))
            style = theme.accent + REVERSE if side == self.side else theme.dim
            state = [outcome_text(run.success, theme), review_status(opened.editor, theme)]
            parts = [Text(f" {name} ", style), *state, chips(self._own_marks(side, None))]
            titles.append(fitted(Text.assemble(" ", joined(parts, theme.dim)), width // 2))
        return [Text.assemble(*titles)]


class ContrastView(SidesView):
    """Over the labelling view, whose open trace and editor it shares."""

    COMMANDS = laid_over(
        (*CONTRAST_COMMANDS, *SIDES_COMMANDS),
        (*TAGGING_COMMANDS, *MOVING_COMMANDS, *LOOKING_COMMANDS),
        but=WITHOUT,
    )

    def __init__(self, shell: Shell, contrast: Contrast, returned: Callable[[], None]) -> None:
        super().__init__(shell)
        self._returned = returned
        self.show_contrast(contrast)

    def back(self) -> None:
        if self.escape_cancels:
            self.cancel()
            return
        if self.side != self.main:
            self.switch()
        self.shell.close()
        self._returned()

    def complete(self) -> None:
        if self.side == self.main:
            self.back()
            self.shell.then(partial(self.shell.run_key, "c"))
        else:
            self.shell.stay("c completes the run that you came from; tab goes back to it")
