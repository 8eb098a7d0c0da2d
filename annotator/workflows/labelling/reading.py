"""A trace being read: what has been looked at, for how long, and with what help."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from annotator.model.reviews.history import OPEN_WHY, Changes, plain
from annotator.model.traces.step_ranges import ranges_of, steps_in
from annotator.model.traces.trace import Step, StepHead, Trace, TraceSummary
from annotator.queries.reruns import Reruns
from annotator.store.traces.paging import PagedSteps
from annotator.workflows.labelling.editor import ReviewEditor

if TYPE_CHECKING:
    from annotator.model.traces.hints import Hints

# A longer pause between keys is taken for a break, and only this much of it counts as time on the trace.
_LONGEST_PAUSE_SECONDS = 180


def heads_of(steps: Sequence[Step]) -> list[StepHead]:
    if isinstance(steps, PagedSteps):
        return steps.heads
    return [StepHead(step.agent, step.kind, step.to, step.parent, step.has_error) for step in steps]


@dataclass(slots=True)
class Attention:
    """The facts of a reading that its review records."""

    seen: set[int] = field(default_factory=set)
    seconds: float = 0
    hinted: bool = False
    _last_active: float = field(default_factory=time.monotonic)

    def note_activity(self) -> None:
        now = time.monotonic()
        self.seconds += min(now - self._last_active, _LONGEST_PAUSE_SECONDS)
        self._last_active = now

    def resume(self) -> None:
        """The time since the last activity was spent elsewhere."""
        self._last_active = time.monotonic()

    def facts(self) -> Changes:
        self.note_activity()
        hints = {"hints": True} if self.hinted else {}
        return {"seen": plain(ranges_of(self.seen)), "seconds": round(self.seconds, 1), **hints}


@dataclass(slots=True)
class OpenTrace:
    """A trace being read, with this annotator's review of it."""

    summary: TraceSummary
    trace: Trace
    collections: list[str]
    editor: ReviewEditor
    step: int
    attention: Attention = field(default_factory=Attention)
    rival: str = ""
    hints: "Hints | None" = None
    #: Of anyone's proposals, so to be shown only beside one that is on show itself.
    reruns: dict[str, Reruns] = field(default_factory=dict)

    @property
    def seen(self) -> set[int]:
        return self.attention.seen

    @property
    def supersedes(self) -> str:
        """Which of their reviews would stop counting if they completed this one: "from round pilot"."""
        return "" if self.editor.review.status == "complete" else self.rival

    @property
    def looked_at(self) -> set[int]:
        """The steps that have been on screen, or that already count as looked at."""
        return self.seen | set(steps_in(self.editor.review.covered))

    @property
    def unseen(self) -> list[int]:
        return sorted(set(range(len(self.trace.steps))) - self.looked_at)

    def show_hints(self, on: bool) -> None:
        """The review records that hints have been on."""
        self.hints = None
        if on:
            # rapidfuzz is slow to import.
            from annotator.model.traces.hints import Hints

            self.hints, self.attention.hinted = Hints(self.trace), True
            if self.editor.started and not self.editor.review.hints:
                self.editor.act("show hints", {})

    def note_why_opened(self) -> None:
        """Recorded at once, even in a review that has not begun: it may be carried on another day."""
        if not self.editor.review.why_opened:
            self.editor.act(OPEN_WHY, {"why_opened": True})
