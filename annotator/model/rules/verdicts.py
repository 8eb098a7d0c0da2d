"""The three states. True is marked, False is looked at and clean, None is unknown."""

from collections.abc import Collection, Hashable, Iterable
from functools import cached_property

from annotator.model.reviews.review import WHOLE_TRACE, Review
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.traces.step_ranges import steps_in

_NONE = frozenset[str]()


class Verdicts:
    """What one completed review says about each step and mode, in the latest versions' codes."""

    def __init__(self, review: Review, catalog: Catalog) -> None:
        self.judged = catalog.judged_modes(review)
        self.review = review = catalog.current(review)
        self.labels = review.labels
        self._catalog = catalog
        #: The modes that were put on the whole trace.
        self.on_whole_trace: frozenset[str] = _NONE
        for label in self.labels:
            if label.step is None:
                self.on_whole_trace |= {label.mode}

    @cached_property
    def marked(self) -> dict[str, set[int]]:
        """The steps that carry each mode."""
        marked: dict[str, set[int]] = {}
        for label in self.labels:
            if label.step is not None:
                marked.setdefault(label.mode, set()).update(label.steps)
        return marked

    @cached_property
    def covered(self) -> frozenset[int]:
        return frozenset(steps_in(self.review.covered))

    def clears_steps(self, mode: str) -> bool:
        """Whether a covered step that lacks the mode is clean. A whole-trace label could be on any step."""
        return mode in self.judged and mode not in self._unplaced

    @property
    def _unplaced(self) -> Collection[str]:
        # An adjudication covers only steps that were ruled on one by one, and those rulings stand.
        return () if self.review.role == "adjudication" else self.on_whole_trace

    def step(self, mode: str, step: int) -> bool | None:
        if step in self.marked.get(mode, ()):
            return True
        return False if self.clears_steps(mode) and step in self.covered else None

    def trace(self, mode: str) -> bool | None:
        if mode in self.marked or mode in self.on_whole_trace:
            return True
        return False if self.clears_trace(mode) else None

    def clears_trace(self, mode: str) -> bool:
        """Whether the trace is clean if the mode is marked nowhere in it."""
        if self.review.role == "adjudication" and self.has_ruled(WHOLE_TRACE, mode):
            return True
        return self.review.whole_trace and mode in self.judged

    @property
    def stance(self) -> Hashable:
        """Equal stances agree on `judged`, `on_whole_trace`, `clears_steps` and `clears_trace`."""
        if self.review.role == "adjudication":
            return self
        return self.judged, self.review.whole_trace, self.on_whole_trace

    @property
    def only_marks_trace(self) -> bool:
        """Whether it marks the trace with some mode, though it could not have found the trace clean."""
        return bool(self.labels) and self.review.role == "annotation" and not self.review.whole_trace

    def judges(self, modes: Iterable[str]) -> bool:
        """Whether it could have found the trace free of these modes."""
        return self.review.whole_trace and self.judged.issuperset(modes)

    @property
    def root_cause(self) -> int | None:
        return self.review.root_cause.step if self.review.root_cause else None

    def has_ruled(self, question: str, mode: str | None = None) -> bool:
        """Whether it settled a disagreement about the trace as a whole."""
        return any(
            each.settled and (each.question, each.mode) == (question, mode) for each in self.review.rulings
        )

    @cached_property
    def faulty_steps(self) -> frozenset[int]:
        steps = {
            step for mode, steps in self.marked.items() if self._catalog.is_fault(mode) for step in steps
        }
        if self.review.root_cause:
            steps.add(self.review.root_cause.step)
        return frozenset(steps)

    @cached_property
    def looked_for_faults(self) -> bool:
        is_fault = self._catalog.is_fault
        # Like a taxonomy added later, a mode added later does not take back "nothing is wrong here".
        added = self._catalog.added_since(self.review.taxonomies)
        return any(map(is_fault, self.judged)) and not any(map(is_fault, set(self.review.unsure) - added))

    @cached_property
    def clears_faults(self) -> bool:
        """Whether a covered step with no failure marked on it is free of them."""
        return self.looked_for_faults and not any(map(self._catalog.is_fault, self._unplaced))

    def faulty(self, step: int) -> bool | None:
        """Whether the step has any failure mode or is the root cause."""
        if step in self.faulty_steps:
            return True
        return False if self.clears_faults and step in self.covered else None


def marks_of(voices: Iterable[Verdicts]) -> list[tuple[str, int]]:
    """Each mode and step that any of them marks, in order."""
    return sorted({(mode, step) for each in voices for mode, steps in each.marked.items() for step in steps})
