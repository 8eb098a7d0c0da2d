"""Which traces are runs of one task, and which split each task is in.

Published splits are hashes of the tasks' keys: never change how a key or a split is worked out.
"""

import hashlib
import unicodedata
from collections.abc import Iterable

SPLITS = ("train", "validation", "test")
RULE = (
    "Traces that share a task id, or the same task text (ignoring case and spacing), are one task. A hash of"
    " the task sends it to train (80%), validation (10%) or test (10%). Tasks are grouped over the whole"
    " study, so filters never move one."
)


def text_key(text: str) -> str | None:
    """A hash of a task's text that ignores case and spacing. None if it is blank."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return hashlib.sha256(text.encode()).hexdigest()[:32] if text else None


class TaskGroups:
    """Traces that share a task id or text, directly or through others."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._key_of: dict[str, str] = {}

    def add(self, trace: str, task_ids: Iterable[str | None], text: str) -> None:
        """`text` is the trace's task, else its opening message."""
        # "id" sorts before "text", so an id names its group, and a new wording cannot move it.
        keys = [f"id {task_id}" for task_id in task_ids if task_id]
        if key := text_key(text):
            keys.append(f"text {key}")
        roots = [self._root(key) for key in keys or [f"trace {trace}"]]
        self._key_of[trace] = least = min(roots)
        self._parents.update(dict.fromkeys(roots, least))

    def _root(self, key: str) -> str:
        parents = self._parents
        while (parent := parents.get(key, key)) != key:
            parents[key] = parents[parent]
            key = parents[key]
        return key

    def key(self, trace: str) -> str:
        return self._root(self._key_of[trace])


def split_position(task: str) -> float:
    """Where a task's key falls between 0 and 1. The splits lie along that line, train first."""
    return int.from_bytes(hashlib.sha256(task.encode()).digest()[:6]) / 2**48


def split_of(task: str) -> str:
    position = split_position(task)
    return SPLITS[(position >= 0.8) + (position >= 0.9)]
