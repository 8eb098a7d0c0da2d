"""Grouping runs by task, in one collection or two. What cannot be used is counted, never guessed."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from annotator.model.grouping import grouped
from annotator.model.traces.trace import Run

PairCell = Literal["both-fail", "recovered", "disrupted", "both-succeed"]
#: Why a run is in no figure.
Unpaired = Literal["no_task_id", "duplicate", "unknown_outcome", "no_partner"]

_CELLS: dict[tuple[bool | None, bool | None], PairCell] = {
    (False, False): "both-fail",
    (False, True): "recovered",
    (True, False): "disrupted",
    (True, True): "both-succeed",
}


@dataclass(frozen=True, slots=True)
class RunPair:
    """Two runs of one task, both with a known outcome."""

    task_id: str
    baseline: Run
    treatment: Run

    @property
    def cell(self) -> PairCell:
        return _CELLS[self.baseline.success, self.treatment.success]


@dataclass(frozen=True, slots=True)
class TaskRuns:
    """The runs of a task that have a known outcome, by repeat and then in the order of import."""

    task_id: str
    runs: list[Run]

    @property
    def successes(self) -> int:
        return sum(bool(run.success) for run in self.runs)

    @property
    def flaky(self) -> bool:
        return 0 < self.successes < len(self.runs)

    @property
    def traces(self) -> list[str]:
        return [run.trace for run in self.runs if run.trace]


def group_attempts(runs: Iterable[Run]) -> tuple[list[TaskRuns], dict[Unpaired, list[Run]]]:
    """The tasks, and the runs left out. Runs without a repeat number are separate attempts."""
    runs = list(runs)
    counts = Counter((run.task_id, run.repeat) for run in runs)
    left_out: dict[Unpaired, list[Run]] = {"no_task_id": [], "duplicate": [], "unknown_outcome": []}
    by_task: dict[str, list[Run]] = {}
    for run in runs:
        if run.task_id is None:
            left_out["no_task_id"].append(run)
        elif run.repeat is not None and counts[run.task_id, run.repeat] > 1:
            left_out["duplicate"].append(run)
        elif run.success is None:
            left_out["unknown_outcome"].append(run)
        else:
            by_task.setdefault(run.task_id, []).append(run)
    for attempts in by_task.values():
        attempts.sort(key=lambda run: (run.repeat is None, run.repeat or 0))
    return [TaskRuns(task_id, attempts) for task_id, attempts in by_task.items()], left_out


class Attempts:
    """The runs of any number of collections, to be looked up by trace and by task."""

    def __init__(self, runs: Iterable[Run]) -> None:
        self.of_trace: dict[str | None, list[Run]] = {}
        self._of_task: dict[str | None, dict[str, list[Run]]] = {}
        for run in runs:
            self.of_trace.setdefault(run.trace, []).append(run)
            self._of_task.setdefault(run.task_id, {}).setdefault(run.collection, []).append(run)

    def opposites(self, run: Run) -> list[Run]:
        """The runs of its task that ended the other way."""
        groups = (group_attempts(runs)[0] for runs in self._of_task[run.task_id].values())
        attempts = (each for tasks in groups for task in tasks for each in task.runs)
        return [each for each in attempts if run.success is not None and each.success != run.success]


@dataclass(frozen=True)
class TaskArms:
    """The runs of a task in both collections, each ordered as in `TaskRuns`."""

    task_id: str
    baseline: list[Run]
    treatment: list[Run]

    @cached_property
    def pairs(self) -> list[RunPair]:
        """Runs with the same repeat number, and the others in order until one arm has no more."""
        numbers = {run.repeat for run in self.baseline} - {None}
        same = {run.repeat: run for run in self.treatment if run.repeat in numbers}
        others = (run for run in self.treatment if run.repeat not in same)
        partners = ((run, same.get(run.repeat) or next(others, None)) for run in self.baseline)
        return [RunPair(self.task_id, run, partner) for run, partner in partners if partner]


def tasks_of(pairs: Iterable[RunPair]) -> list[TaskArms]:
    return [
        TaskArms(task, [pair.baseline for pair in own], [pair.treatment for pair in own])
        for task, own in grouped((pair.task_id, pair) for pair in pairs).items()
    ]


@dataclass(frozen=True, slots=True)
class Pairing:
    tasks: list[TaskArms]
    left_out: dict[Unpaired, list[Run]]

    @property
    def pairs(self) -> list[RunPair]:
        return [pair for task in self.tasks for pair in task.pairs]

    @property
    def by_order(self) -> bool:
        """Whether some runs were matched without a repeat number in common."""
        return any(
            pair.baseline.repeat != pair.treatment.repeat or (pair.baseline.repeat is None and at > 0)
            for task in self.tasks
            for at, pair in enumerate(task.pairs)
        )


def pair_runs(baseline: Iterable[Run], treatment: Iterable[Run]) -> Pairing:
    """The tasks that both collections ran, in the baseline's order."""
    (first, left_out), (second, also_left) = group_attempts(baseline), group_attempts(treatment)
    before, after = ({task.task_id: task.runs for task in arm} for arm in (first, second))
    left_out = {why: runs + also_left[why] for why, runs in left_out.items()}
    alone = before.keys() ^ after.keys()
    left_out["no_partner"] = [run for task in first + second if task.task_id in alone for run in task.runs]
    tasks = [TaskArms(task, runs, after[task]) for task, runs in before.items() if task in after]
    return Pairing(tasks, {why: runs for why, runs in left_out.items() if runs})
