"""The text that a critic reads: the task and the steps up to one of them, within a length."""

from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from annotator.export.recipe import Recipe
from annotator.model.critics.view import critic_view
from annotator.model.traces.trace import Trace

_CUT = " [... rest of this step left out ...]\n"
#: Less of a step than this is not worth showing.
_SHORTEST_EXCERPT = 100
#: The room left for a verdict. It is fixed, so that a prompt's length says nothing of the answer.
_ANSWER_ROOM = 200


class PromptText(NamedTuple):
    text: str
    shortened: bool


class Prompts:
    """One trace's prompts. This is the only door from a trace to a template."""

    def __init__(
        self,
        trace: Trace,
        recipe: Recipe,
        max_chars: int,
        *,
        modes: tuple[str, ...] = (),
        strict: bool = False,
        private: bool = False,
    ) -> None:
        self._trace, self._recipe, self._max_chars = trace, recipe, max_chars
        self._text = partial(recipe.text, modes=modes)
        self.answer_room = min(_ANSWER_ROOM, max_chars // 4)
        view = critic_view(trace, strict=strict, private=private)
        self._task = view.task_at
        self.contents = [step.content for step in view.steps]
        #: The steps that are in no prompt, each with a key of `summary.STEP_REASONS`.
        self.hidden = view.hidden
        self._lines = [
            ""
            if number in view.hidden
            else recipe.step(number=number, agent=step.agent, to=step.to, kind=step.kind, content=content)
            + "\n"
            for number, (step, content) in enumerate(zip(view.steps, self.contents, strict=True))
        ]
        #: For each step, the length of all the history before it.
        self._offsets = [0, *accumulate(map(len, self._lines))]

    def lines(self, first: int, last: int) -> str:
        return "".join(self._lines[first : last + 1]).removesuffix("\n")

    def up_to(self, number: int, *, reserve: int = 0) -> PromptText:
        """The task and step `number` are always whole. The steps between them give way, oldest first."""
        render = partial(self._text, task=self._task(number), step=self.lines(number, number))
        return self._fitted(render, number, reserve)

    def before(self, number: int, *, reserve: int) -> PromptText:
        """The task and the history of a step, leaving `reserve` characters for what follows."""
        return self._fitted(partial(self._text, task=self._task(number - 1), step=""), number, reserve)

    def asking_for(self, number: int, *, reserve: int) -> PromptText:
        """The same, as a request for that step."""
        agent = self._trace.steps[number].agent
        render = partial(self._recipe.next, task=self._task(number - 1), number=number, agent=agent)
        return self._fitted(render, number, reserve)

    def _fitted(self, render: Callable[..., str], number: int, reserve: int) -> PromptText:
        room = self._max_chars - reserve - len(render(history=""))
        shortened = self._offsets[number] > max(room, 0)
        history = self._latest(number, room) if shortened else "".join(self._lines[:number])
        return PromptText(render(history=history), shortened)

    def _latest(self, number: int, room: int) -> str:
        """As much as fits of the history before a step. It touches only what it keeps."""
        room -= len(self._recipe.gap(count=number)) + 1
        first = number
        while first and len(self._lines[first - 1]) <= room:
            first -= 1
            room -= len(self._lines[first])
        kept = self._lines[first:number]
        if first and room - len(_CUT) >= _SHORTEST_EXCERPT:
            first -= 1
            kept.insert(0, self._lines[first][: room - len(_CUT)] + _CUT)
        return (f"{self._recipe.gap(count=first)}\n" if first else "") + "".join(kept)
