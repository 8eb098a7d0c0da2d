"""The text that a critic reads: the task and the steps up to one of them, within a length."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from annotator.export.recipe import Recipe
from annotator.export.rows.history import History
from annotator.model.critics.view import critic_view
from annotator.model.traces.trace import Trace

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
        self._history = History(view, recipe)

    def lines(self, first: int, last: int) -> str:
        return "".join(self._history.lines[first : last + 1]).removesuffix("\n")

    def up_to(self, number: int, *, reserve: int = 0) -> PromptText:
        """The task and step `number` are always whole. The steps between them give way."""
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
        shortened = self._history.offsets[number] > max(room, 0)
        history = (
            self._history.shortened(number, room) if shortened else "".join(self._history.lines[:number])
        )
        return PromptText(render(history=history), shortened)
