"""Where the next mark goes, and the marks that need no question."""

from typing import TYPE_CHECKING

from annotator.model.reviews.review import Intervention, Label, RootCause
from annotator.model.traces.step_ranges import range_text

if TYPE_CHECKING:
    from annotator.tui.views.trace import TraceView

Subject = Label | RootCause | Intervention


class Tagging:
    """Marks go on the current step, or on the range or the whole trace if one has been chosen."""

    def __init__(self, view: "TraceView") -> None:
        self._view = view
        self._shell = view.shell
        self.anchor: int | None = None
        self.whole_trace = False
        #: The mark just made, which a detail goes to without asking.
        self.latest: Subject | None = None

    @property
    def target(self) -> tuple[int | None, int | None]:
        step = self._view.step
        if self.whole_trace:
            return None, None
        return (step, step) if self.anchor is None else (min(step, self.anchor), max(step, self.anchor))

    def reset(self) -> None:
        self.anchor, self.whole_trace = None, False
        self._view.panes.set_range(None)

    def start_range(self) -> None:
        anchor = self._view.step if self.anchor is None else None
        self.reset()
        self.anchor = anchor
        self._view.panes.set_range(anchor)

    def aim_at_trace(self) -> None:
        whole_trace = not self.whole_trace
        self.reset()
        self.whole_trace = whole_trace

    def done(self, message: str) -> None:
        self.reset()
        self._view.edited(message)

    def toggle_root_cause(self) -> None:
        editor, step = self._view.editor, self._view.step
        old = editor.review.root_cause
        if old and old.step == step:
            editor.set_root_cause("remove the root cause", None)
            self.done("Removed the root cause")
            return
        speaker = self._view.trace.steps[step]
        self.latest = RootCause(step, speaker.agent if speaker.by_agent else None)
        editor.set_root_cause(f"make step {step} the root cause", self.latest)
        self.done(
            f"Root cause: step {step}"
            + (f" (was step {old.step})" if old else "")
            + "; b blames another agent"
        )

    def intervention(self) -> Intervention | None:
        return next(
            (each for each in self._view.editor.review.interventions if each.step == self._view.step), None
        )

    def clear(self) -> None:
        step = None if self.whole_trace else self._view.step
        cleared = self._view.editor.clear(step)
        self.done(
            f"Cleared {range_text(step, step)}; u undoes" if cleared else "There is nothing here to clear"
        )

    def moved(self) -> None:
        self.latest = None
