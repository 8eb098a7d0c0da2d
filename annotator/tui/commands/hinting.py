"""Hints in the outline, and the keys that go to them."""

from typing import TYPE_CHECKING

from annotator.tui.reading import StepMark
from annotator.tui.toolkit.view import Command

if TYPE_CHECKING:
    from annotator.model.traces.hints import Hints
    from annotator.tui.views.trace import TraceView


class Hinting:
    def __init__(self, view: "TraceView") -> None:
        self._view = view
        self._hints: Hints | None = None

    def load(self) -> None:
        """Follow the open trace, and note in its review if hints are on."""
        view, self._hints = self._view, None
        if not view.session.hints:
            return
        from annotator.model.traces.hints import Hints

        self._hints = Hints(view.trace)
        view.opened.hinted = True
        if view.editor.started and not view.editor.review.hints:
            view.editor.act("show hints", {})

    def marks(self, step: int) -> list[StepMark]:
        if self._hints is None or (hint := self._hints.at(step)) is None:
            return []
        theme = self._view.shell.styling
        if hint.kind == "repeat":
            return [StepMark(f"≈{hint.earlier}", theme.warn, f"hint: much the same as step {hint.earlier}")]
        return [StepMark("error?", theme.warn, "hint: this result reads like an error")]

    def toggle(self) -> None:
        session = self._view.session
        session.hints = not session.hints
        self.load()
        self._view.edited(
            "Hints are on, and your review records that; h jumps" if session.hints else "Hints are off"
        )

    def to_next(self) -> None:
        view, hints = self._view, self._hints
        if hints is None:
            view.shell.say("Hints are off; H turns them on")
            return
        order = [*range(view.step + 1, len(view.trace.steps)), *range(view.step + 1)]
        following = next((step for step in order if hints.at(step)), None)
        if following is None:
            view.shell.say("This trace has no hints")
        else:
            view.panes.go_to(following)


HINT_COMMANDS = (
    Command(
        "Read", ("H",), "Show or hide hints: repeats and tool errors", lambda view: view.hinting.toggle()
    ),
    Command("Read", ("h",), "Next hint", lambda view: view.hinting.to_next()),
)
