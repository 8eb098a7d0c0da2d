"""Two runs of one task side by side. The keys work on the side that has the bright border."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar, Self

from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal

from annotator.model.text import counted, one_line
from annotator.model.traces.pairing import RunPair
from annotator.model.traces.trace import TraceSummary
from annotator.tui.marks import chips, outcome_text, review_marks, review_status
from annotator.tui.reading import StepMark, TracePanes
from annotator.tui.shell import Shell
from annotator.tui.toolkit.command import Command, Commands, laid_over
from annotator.tui.toolkit.lines import Lines, fitted, joined, tail_of
from annotator.tui.toolkit.theme import Theme
from annotator.tui.views.label import LabelView
from annotator.workflows.labelling.pairs import common_prefix, open_pair
from annotator.workflows.labelling.reading import OpenTrace

PAIR_COMMANDS: Commands["PairView"] = (
    Command("pair.switch", "tab left right", "Switch sides", lambda view: view.switch(), "other side"),
    Command("pair.difference", "d", "Go to the first difference", lambda view: view.to_fork(), "difference"),
    Command("pair.next", "]", "Next pair", lambda view: view.turn(1), "next pair"),
    Command("pair.previous", "[", "Previous pair", lambda view: view.turn(-1)),
)
_WITHOUT = ("read.outline", "read.hints", "read.next-hint")


class PairView(LabelView):
    DEFAULT_CSS = """
    PairView > Lines { height: 1; }
    PairView TracePanes.resting > ReadingPane {
        border: round $border-blurred;
        border-title-color: $text-muted;
    }
    """
    COMMANDS: ClassVar[Commands[Self]] = laid_over(PAIR_COMMANDS, LabelView.COMMANDS, but=_WITHOUT)

    def __init__(self, shell: Shell, pairs: list[RunPair], start: TraceSummary) -> None:
        self._pairs = pairs
        self._place = self._side = self._shared = 0
        self._both: list[OpenTrace] = []
        super().__init__(shell, start)

    def make_panes(self) -> TracePanes:
        self._titles = Lines(self._title_lines)
        self._panes = [TracePanes(outline=False), TracePanes(outline=False)]
        for side, panes in enumerate(self._panes):
            panes.marks_of = partial(self._marks_on, side)
            panes.on_move = partial(self.shell.perform, partial(self._clicked, side))
            panes.size_hint = lambda: (self.shell.view_size()[0] // 2, self.shell.view_size()[1] - 1)
        return self._panes[0]

    def compose(self) -> ComposeResult:
        yield self._titles
        yield Horizontal(*self._panes)

    def _traces(self, place: int) -> list[str]:
        pair = self._pairs[place]
        return [pair.baseline.trace or "", pair.treatment.trace or ""]

    def open_trace(self, summary: TraceSummary, browsed: bool = False) -> None:
        if not self._both or summary.id not in self._traces(self._place):
            self._load(next(place for place in range(len(self._pairs)) if summary.id in self._traces(place)))
        self._focus(self._traces(self._place).index(summary.id))

    def _load(self, place: int) -> None:
        both = open_pair(self.session, self._pairs[place])
        self._place, self._both = place, []
        self._shared = common_prefix(both[0].trace, both[1].trace)
        for panes, opened in zip(self._panes, both, strict=True):
            panes.show(opened.trace, opened.step, opened.seen)
        self._both = both

    def _focus(self, side: int) -> None:
        self.aim()
        self._side, self.panes, self.opened = side, self._panes[side], self._both[side]
        self.opened.attention.resume()
        self._others = self.latest = None
        self.forget_marks()
        for place, panes in enumerate(self._panes):
            panes.set_class(place != side, "resting")
            panes.marks_changed()
        self._align()

    def _marks_on(self, side: int, step: int) -> Sequence[StepMark]:
        theme = self.shell.styling
        if not self._both:
            return ()
        review = self._both[side].editor.review
        marks = self.marks if side == self._side else review_marks(review, self.session.catalog, theme)
        fork = StepMark("≠", theme.warn + Style(reverse=True), "first difference")
        return [fork] * (step == self._shared) + marks.get(step, [])

    def _align(self) -> None:
        """The sides move together up to the first difference, and each on its own after it."""
        other = self._panes[1 - self._side]
        wanted = self.step if self.step <= self._shared else max(other.step, self._shared)
        if other.step != wanted:
            other.go_to(wanted)

    def acted(self) -> None:
        super().acted()
        self._align()

    def _clicked(self, side: int) -> None:
        self.mouse_moved()
        if side != self._side:
            self._focus(side)

    def switch(self) -> None:
        self._focus(1 - self._side)

    def to_fork(self) -> None:
        for panes in self._panes:
            panes.go_to(self._shared)
        ended = [len(opened.trace.steps) <= self._shared for opened in self._both]
        if all(ended):
            self.shell.say("Every step reads the same")
        elif any(ended):
            self.shell.say(f"They read the same until one run ends, after {counted(self._shared, 'step')}")

    def turn(self, direction: int) -> None:
        if not 0 <= self._place + direction < len(self._pairs):
            self.shell.stay(f"This is the {'last' if direction > 0 else 'first'} pair")
            return
        with self.session.db.snapshot():
            self.leaving()
            self._load(self._place + direction)
        self._just_finished = None
        self._focus(1)

    def leaving(self) -> None:
        resting = self._both[1 - self._side]
        resting.step = self._panes[1 - self._side].step
        self.session.remember(resting)
        super().leaving()

    def changed(self) -> None:
        super().changed()
        self._titles.refresh()

    def title_line(self, theme: Theme) -> Text:
        pair = self._pairs[self._place]
        cell = {"recovered": theme.good, "disrupted": theme.bad}.get(pair.cell, theme.dim)
        parts = [
            Text(one_line(pair.task_id, max(self.shell.size.width - 64, 12)), Style(bold=True)),
            Text(pair.cell.replace("-", " "), cell),
            Text(f"pair {self._place + 1:,}/{len(self._pairs):,}", theme.dim),
        ]
        if self.shell.size.width >= 120:
            parts.append(Text(f"{counted(self._shared, 'step')} in common", theme.dim))
        return joined(parts, theme.dim)

    def _title_lines(self, width: int, height: int) -> list[Text]:
        theme, pair, titles = self.shell.styling, self._pairs[self._place], []
        for side, (run, opened) in enumerate(zip((pair.baseline, pair.treatment), self._both, strict=True)):
            name = tail_of(run.collection, max(width // 2 - 28, 8))
            style = theme.accent + Style(reverse=True) if side == self._side else theme.dim
            on_trace = chips(review_marks(opened.editor.review, self.session.catalog, theme).get(None, []))
            parts = [
                Text(f" {name} ", style),
                outcome_text(run.success, theme),
                review_status(opened.editor, theme),
            ]
            titles.append(fitted(Text.assemble(" ", joined([*parts, on_trace], theme.dim)), width // 2))
        return [Text.assemble(*titles)]
