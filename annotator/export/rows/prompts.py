"""The text that a critic reads: the task and the steps up to one of them, within a length."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from annotator.export.recipe import Recipe
from annotator.export.rows.harness import run_contents
from annotator.model.traces.task_source import task_step
from annotator.model.traces.trace import Trace

_CUT = " [... rest of this step left out ...]\n"
#: Less of a step than this is not worth showing.
_SHORTEST_EXCERPT = 100
#: Shorter feedback ("retry") could be anyone's words, so it is removed only where it is a whole step.
_SHORTEST_FEEDBACK = 20
#: The room left for a verdict. It is fixed, so that a prompt's length says nothing of the answer.
_ANSWER_ROOM = 200


class PromptText(NamedTuple):
    text: str
    shortened: bool


def _without(content: str, feedback: str) -> str:
    if content.strip() == feedback:
        return ""
    return content.replace(feedback, "") if len(feedback) >= _SHORTEST_FEEDBACK else content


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
    ) -> None:
        self._trace, self._recipe, self._max_chars = trace, recipe, max_chars
        self._text = partial(recipe.text, modes=modes)
        self.answer_room = min(_ANSWER_ROOM, max_chars // 4)
        #: What each step says, without a critic's feedback or a harness's verdict.
        self.contents = run_contents(trace, strict=strict)
        #: The steps that hold nothing else, with a key of `summary.STEP_REASONS`. They are in no prompt.
        self.hidden: dict[int, str] = {}
        self._lines: list[str] = []
        #: For each step, the length of all the history before it.
        self._offsets = [0]
        warnings: set[str] = set()
        for number, step in enumerate(trace.steps):
            # Feedback may come just before the retry that records it.
            for each in trace.steps[number : number + 2]:
                if each.intervention and (feedback := (each.intervention.feedback or "").strip()):
                    warnings.add(feedback)
            # A harness hands its critic's feedback to the agent, so the source may repeat it in a message.
            content = of_run = self.contents[number]
            for warning in sorted(warnings, key=lambda each: (-len(each), each)):
                content = _without(content, warning)
            self.contents[number] = content
            if not content.strip() and content != step.content:
                self.hidden[number] = "critic_feedback" if of_run.strip() else "harness"
                line = ""
            else:
                line = recipe.step(
                    number=number, agent=step.agent, to=step.to, kind=step.kind, content=content
                )
                line += "\n"
            self._lines.append(line)
            self._offsets.append(self._offsets[-1] + len(line))
        self._task_step = task_step(trace)

    def _task(self, last: int) -> str:
        """The task as known at step `last`. One that was taken from a step is shown only as that step is."""
        task, source = self._trace.task or "", self._task_step
        return task if source is None or (source <= last and task.strip() in self.contents[source]) else ""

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
