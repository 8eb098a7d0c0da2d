"""Labelling with a critic's pointers on show."""

from collections.abc import Sequence
from contextlib import suppress

from annotator.model.errors import AnnotatorError
from annotator.model.traces.trace import TraceSummary
from annotator.tui.shell import Shell
from annotator.tui.text.passage import StepMark
from annotator.tui.toolkit.command import Command, Commands
from annotator.tui.toolkit.theme import BOLD, ITALIC
from annotator.tui.views.label import LabelView
from annotator.workflows.labelling.pointers import Pointing
from annotator.workflows.labelling.reading import OpenTrace

POINTER_COMMANDS: Commands["PointedView"] = (
    Command(
        "go.pointer",
        "tab",
        "Next pointer; with them, a review is not blind",
        lambda view: view.to_next_pointer(),
        "pointers",
    ),
)
_POLL_SECONDS = 0.05
_ROOMY = 110
_WAITING = "The critic is still reading; its pointers will follow"


class PointedView(LabelView):
    COMMANDS = (*LabelView.COMMANDS[:3], *POINTER_COMMANDS, *LabelView.COMMANDS[3:])

    def __init__(self, shell: Shell, start: TraceSummary, greeting: str, pointing: Pointing) -> None:
        self._pointing = pointing
        super().__init__(shell, start, greeting)

    def on_mount(self) -> None:
        self.set_interval(_POLL_SECONDS, self._poll)

    def show(self, opened: OpenTrace) -> None:
        self._pointing.open(opened.editor)
        self._walked = 0
        super().show(opened)

    def _poll(self) -> None:
        shell, pointing, before = self.shell, self._pointing, self._pointing.shown
        visible = shell.view is self and not (shell.dialog or shell.busy)
        # A study that cannot be read is tried again, and the next key that needs it says why.
        with suppress(AnnotatorError):
            pointing.poll(visible=visible)
        if pointing.shown is not before or self._aside() != self.panes.aside:
            self.forget_marks()
            shell.redraw()
        if shell.notice == (_WAITING, "text") and not pointing.awaited:
            # No key has come since the one that asked.
            shell.notice = None
            if pointing.shown:
                self.to_next_pointer()
                self.acted()
            shell.redraw()
        if pointing.news and visible and not shell.notice:
            shell.say(pointing.news.pop(0), "warn")
            shell.redraw()

    def _aside(self) -> str:
        pointing, seen = self._pointing, ""
        state = "» …" if pointing.awaited else pointing.standing
        if shown := pointing.shown:
            state = f"» {', '.join(map(str, shown.steps))}" if shown.found else "no pointers"
            seen = "trained on this trace" * shown.trained_on_it
        # Where all three do not fit, the outline still has the steps.
        crowded = seen and pointing.score and self.shell.size.width < _ROOMY
        return " · ".join(filter(None, ["" if crowded else state, pointing.score, seen]))

    def forget_marks(self) -> None:
        self.panes.map.pointed = self._pointing.shown.steps if self._pointing.shown else ()
        self.panes.aside = self._aside()
        super().forget_marks()

    def _wording(self, mode: str | None, reason: str) -> str:
        return f"{reason} · likely {self.catalog.title(mode)}" if mode else reason

    def marks_of(self, step: int) -> Sequence[StepMark]:
        found = self._pointing.shown.found if self._pointing.shown else []
        style = self.shell.styling.accent + ITALIC
        pointers = (
            StepMark(f"»{rank}", style + BOLD, f"critic: {self._wording(mode, reason)}", detail_style=style)
            for rank, (at, mode, reason) in enumerate(found, 1)
            if at == step
        )
        return [*super().marks_of(step), *pointers]

    def to_next_pointer(self) -> None:
        pointing = self._pointing
        if not pointing.shown:
            pointing.ask()
            self.shell.stay(_WAITING if pointing.awaited else f"No pointers here ({pointing.standing})")
        elif not (found := pointing.shown.found):
            self.shell.stay("The critic points at no step of this trace")
        else:
            place = self._walked % len(found)
            step, mode, reason = found[place]
            self._walked += 1
            self.aim()
            self.reader.go_to(step)
            self.shell.say(
                f"{place + 1} of {len(found)}: {pointing.introduction or self._wording(mode, reason)}"
            )
            pointing.introduction = ""
