"""Which traces are runs of one task, and which split each task is in."""

import hashlib
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

SPLITS = ("train", "validation", "test")
RULE = (
    "Traces that share a task id, or the same task text (ignoring case and spacing), are one task. A hash of"
    " the task sends it to train (80%), validation (10%) or test (10%). Tasks are grouped over the whole"
    " study, so filters never move one."
)


class TraceTask(NamedTuple):
    """`ids` are the task ids of a trace and its runs. `text` is its task, else its opening message."""

    trace: str
    steps: int
    ids: frozenset[str]
    text: str


def _keys(task: TraceTask) -> list[str]:
    # "id" sorts before "text", so a group is named by an id if it has one, and a new wording cannot move it.
    keys = [f"id {task_id}" for task_id in task.ids]
    if text := " ".join(unicodedata.normalize("NFKC", task.text).casefold().split()):
        keys.append(f"text {hashlib.sha256(text.encode()).hexdigest()[:32]}")
    return keys or [f"trace {task.trace}"]


class TaskGroups:
    """Traces that share a task id or text, directly or through others.

    Published splits are hashes of the groups' names: never change how a group is named.
    """

    def __init__(self, tasks: Iterable[TraceTask]) -> None:
        self._parents: dict[str, str] = {}
        self._key_of: dict[str, str] = {}
        #: The number of steps in each trace.
        self.steps: dict[str, int] = {}
        for task in tasks:
            roots = [self._root(key) for key in _keys(task)]
            self._key_of[task.trace] = least = min(roots)
            self._parents.update(dict.fromkeys(roots, least))
            self.steps[task.trace] = task.steps

    def _root(self, key: str) -> str:
        parents = self._parents
        while (parent := parents.get(key, key)) != key:
            parents[key] = parents[parent]
            key = parents[key]
        return key

    def group(self, trace: str) -> str:
        return self._root(self._key_of[trace])

    def sharing_a_task(self, traces: Iterable[str]) -> set[str]:
        """These traces and every other run of their tasks."""
        groups = set(map(self.group, traces))
        return {trace for trace in self._key_of if self.group(trace) in groups}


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
