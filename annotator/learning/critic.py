"""`Critic`: a trained file, applied to a stored trace or to a run in progress."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import BaseModel

from annotator.learning.file import CriticFile, checksum, read_critic
from annotator.learning.reasons import reason_for
from annotator.learning.signals import Row, read_actions
from annotator.learning.table import Table
from annotator.model.critics.targets import Target
from annotator.model.critics.view import RunView, critic_view
from annotator.model.errors import DataError
from annotator.model.traces.trace import Trace, is_person

#: A trace gets this many pointers at most, and none that scores under this share of its best.
_POINTERS, _SHARE_OF_BEST = 3, 0.25


class StepScore(NamedTuple):
    """`mode` is the likeliest one if the step is faulty, where the critic has learnt modes."""

    step: int
    score: float
    mode: str | None


class Pointer(NamedTuple):
    step: int
    score: float
    mode: str | None
    reason: str


def view_for(target: Target, trace: Trace, *, in_progress: bool) -> RunView:
    """A live critic is told no task, so an opening request stands for the stated one."""
    view = critic_view(trace, strict=target == "outcome", in_progress=in_progress)
    for number, step in enumerate(takewhile(lambda step: not step.by_agent, view.steps)):
        if is_person(step.agent) and step.content:
            return replace(view, task=step.content, task_from=number)
    return view


class Critic:
    """A critic from `annotator train`. It can be shared between threads."""

    def __init__(self, file: CriticFile) -> None:
        self.file = file
        self.target, self.hindsight = file.target, file.hindsight

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Raises `DataError` for a file that is damaged, or is not a critic."""
        return cls(read_critic(Path(path)))

    @cached_property
    def name(self) -> str:
        """The same for every copy of one critic."""
        return f"critic {checksum(self.file)[:8]}"

    def view(self, trace: Trace) -> RunView:
        return view_for(self.target, trace, in_progress=not self.hindsight)

    def score(self, messages: Sequence[Mapping[str, Any] | BaseModel]) -> float:
        """From 0 to 1, for the agent's latest action in a list of chat messages. Higher is worse."""
        from annotator.importers.chat.messages import read_messages, with_task
        from annotator.importers.contract import MALFORMED, cause_of

        if not isinstance(messages, list | tuple):
            raise DataError(f"a critic scores a list of chat messages, not {type(messages).__name__}")
        # Agents often keep a client library's own object for each reply.
        plain = [
            each.model_dump(exclude_none=True) if isinstance(each, BaseModel) else each for each in messages
        ]
        try:
            view = view_for(self.target, with_task(Trace(read_messages(plain))), in_progress=True)
        except MALFORMED as error:
            raise DataError(f"these messages cannot be scored: {cause_of(error)}") from error
        if not (actions := view.actions):
            raise DataError("none of these messages is by an agent, so there is nothing to score")
        rows = read_actions(view, hindsight=self.hindsight, first=actions[-1])
        return float(self.file.scorer.scores(Table.of(rows))[0])

    def _scored(self, view: RunView) -> list[tuple[StepScore, Row]]:
        if not (rows := read_actions(view, hindsight=self.hindsight)):
            return []
        table, guesser = Table.of(rows), self.file.mode_guesser
        scores = self.file.scorer.scores(table).tolist()
        modes = guesser.guesses(table) if guesser else [None] * len(rows)
        return [
            (StepScore(row.step, score, mode), row)
            for row, score, mode in zip(rows, scores, modes, strict=True)
        ]

    def step_scores(self, view: RunView) -> list[StepScore]:
        return [score for score, _ in self._scored(view)]

    def pointers(self, trace: Trace) -> list[Pointer]:
        """The few steps most worth reading, best first. At most half of a trace's actions get one."""
        scored = sorted(self._scored(self.view(trace)), key=lambda each: -each[0].score)
        source = self.file.trained_on
        if scored and self.target == "step" and scored[0][0].score < source.positive_steps / source.steps:
            return [Pointer(*scored[0][0], "no step stands out, and this is the likeliest")]
        best = scored[: min(_POINTERS, (len(scored) + 1) // 2)]
        return [
            Pointer(*score, reason_for(self.file, row))
            for score, row in best
            if score.score >= _SHARE_OF_BEST * best[0][0].score
        ]
