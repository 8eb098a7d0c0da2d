"""Splitting by task, so that nothing a model is tested on was in its training data."""

import hashlib
from collections.abc import Iterable

from annotator.model.traces.tasks import TaskGroups
from annotator.store.traces.tasks import TraceTask

SPLITS = ("train", "validation", "test")
RULE = (
    "Traces that share a task id, or the same task text (ignoring case and spacing), are one task. A hash of"
    " the task sends it to train (80%), validation (10%) or test (10%). Tasks are grouped over the whole"
    " study, so filters never move one."
)


class Splitter(TaskGroups):
    """Every trace's split. Published splits depend on the hash: never change it."""

    def __init__(self, tasks: Iterable[TraceTask]) -> None:
        super().__init__(tasks)
        self._moved: str | None = None

    def position(self, trace: str) -> float:
        """Where a trace's task falls between 0 and 1. The splits lie along that line, train first."""
        return int.from_bytes(hashlib.sha256(self.group(trace).encode()).digest()[:6]) / 2**48

    def split(self, trace: str) -> str:
        position = self.position(trace)
        if position < 0.8 or self.group(trace) == self._moved:
            return "train"
        return "validation" if position < 0.9 else "test"

    def move_to_train(self, trace: str) -> None:
        self._moved = self.group(trace)
