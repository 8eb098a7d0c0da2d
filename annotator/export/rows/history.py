"""The steps before a row's own, within a length. Boilerplate gives way before evidence does.

First go lines that repeat the task or an earlier step in the row, then long system steps, then the oldest
steps. What is cut depends on no label, later step or other trace.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, chain
from typing import NamedTuple

from annotator.export.recipe import Recipe
from annotator.model.critics.view import RunView

_CUT = " [... rest of this step left out ...]\n"
_INSTRUCTIONS = "[... instructions left out ...]"
#: Less of a step than this is not worth showing, nor worth a marker.
_SHORTEST = 100
#: Stands for the task, among the numbers of steps.
_TASK = -1


class _Repeat(NamedTuple):
    """A step's lines from `start` up to `end`, which `source` has word for word."""

    start: int
    end: int
    source: int


def _repeats(view: RunView) -> Iterator[list[_Repeat]]:
    """For each step, what it repeats of the task or else of the latest step to say it."""
    texts = {_TASK: view.task.split("\n")}
    said: dict[str, tuple[int, int]] = {}
    in_task = {line: (_TASK, index) for index, line in reversed(list(enumerate(texts[_TASK])))}
    for number, step in enumerate(view.steps):
        lines = texts[number] = step.content.split("\n")
        found, start = [], 0
        while start < len(lines):
            end, line = start, lines[start]
            if line.strip() and (place := (view.task_at(number) and in_task.get(line)) or said.get(line)):
                source, shift = texts[place[0]], place[1] - start
                while end < min(len(lines), len(source) - shift) and lines[end] == source[end + shift]:
                    end += 1
                if sum(map(len, lines[start:end])) >= _SHORTEST:
                    found.append(_Repeat(start, end, place[0]))
            start = max(end, start + 1)
        yield found
        said |= {line: (number, index) for index, line in reversed(list(enumerate(lines)))}


class History:
    """`lines` has each step as it is written whole, with its newline. A hidden step's is empty."""

    def __init__(self, view: RunView, recipe: Recipe) -> None:
        self._view, self._recipe = view, recipe
        self.lines = [self._written(number, step.content) for number, step in enumerate(view.steps)]
        #: For each step, the length of all the history before it.
        self.offsets = [0, *accumulate(map(len, self.lines))]
        #: What stands in for each long system step.
        self._instructions = {
            number: self._written(number, _INSTRUCTIONS)
            for number, step in enumerate(view.steps)
            if step.kind == "system" and len(step.content) >= _SHORTEST
        }
        self._marked: dict[tuple[int, tuple[_Repeat, ...]], str] = {}

    def _written(self, number: int, content: str) -> str:
        if number in self._view.hidden:
            return ""
        step = self._view.steps[number]
        text = self._recipe.step(number=number, agent=step.agent, to=step.to, kind=step.kind, content=content)
        return f"{text}\n"

    @cached_property
    def _repeats(self) -> list[list[_Repeat]]:
        templates = (self._recipe.text, self._recipe.next)
        shows_task = all("task" in each.names for each in templates if each.names)
        return list(_repeats(self._view if shows_task else replace(self._view, task="")))

    def _beside(self, number: int, shown: Collection[int]) -> str:
        """A step with a marker for whatever it repeats of those that are shown."""
        repeats = tuple(each for each in self._repeats[number] if each.source in shown)
        if repeats and (number, repeats) not in self._marked:
            lines = self._view.steps[number].content.split("\n")
            for start, end, source in reversed(repeats):
                name = "the task" if source == _TASK else f"step {source}"
                lines[start:end] = [f"[... repeats {name} ...]"]
            self._marked[number, repeats] = self._written(number, "\n".join(lines))
        return self._marked[number, repeats] if repeats else self.lines[number]

    def shortened(self, number: int, room: int) -> str:
        """As much as fits of the steps before this one. It touches only what it keeps.

        They are taken newest first, and long system steps last of all. A marker never points at what is lost.
        """
        kept: dict[int, str] = {}
        shown = {_TASK}
        repeated_by: dict[int, set[int]] = defaultdict(set)
        waiting: list[int] = []
        gap = len(self._recipe.gap(count=number)) + 1
        room -= gap
        for step in chain(reversed(range(number)), waiting):
            waits = step not in kept and step in self._instructions
            if waits:
                texts = {step: self._instructions[step]}
            else:
                shown.add(step)
                texts = {each: self._beside(each, shown) for each in (step, *repeated_by[step])}
            # With the first step in, no line is needed to mark a gap.
            growth = sum(len(text) - len(kept.get(each, "")) for each, text in texts.items())
            growth -= gap if step == 0 and step not in kept else 0
            if growth > room:
                if (length := room + len(kept.get(step, "")) - len(_CUT)) >= _SHORTEST and not waits:
                    kept[step] = texts[step][:length] + _CUT
                break
            kept |= texts
            room -= growth
            if waits:
                waiting.append(step)
            else:
                for each in self._repeats[step]:
                    repeated_by[each.source].add(step)
        first = min(kept, default=number)
        history = "".join(kept[step] for step in range(first, number))
        return (f"{self._recipe.gap(count=first)}\n" if first else "") + history
