"""Pairing the runs of two collections by task. What cannot be paired is counted, never guessed."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from annotator.model.traces.trace import Run

PairCell = Literal["both-fail", "recovered", "disrupted", "both-succeed"]
#: Why a run is in no pair.
Unpaired = Literal["no_task_id", "duplicate", "unknown_outcome", "no_partner"]

_CELLS: dict[tuple[bool | None, bool | None], PairCell] = {
    (False, False): "both-fail",
    (False, True): "recovered",
    (True, False): "disrupted",
    (True, True): "both-succeed",
}
_ByTask = dict[str, dict[int | None, Run]]


@dataclass(frozen=True, slots=True)
class RunPair:
    """Two runs of one task, both with a known outcome."""

    task_id: str
    baseline: Run
    treatment: Run

    @property
    def cell(self) -> PairCell:
        return _CELLS[self.baseline.success, self.treatment.success]


@dataclass(slots=True)
class Pairing:
    """With `by_order`, the collections have no repeat number in common, so repeats were matched in order."""

    pairs: list[RunPair] = field(default_factory=list)
    left_out: dict[Unpaired, list[Run]] = field(default_factory=lambda: defaultdict(list))
    by_order: bool = False


def runs_by_task(runs: Iterable[Run], left_out: dict[Unpaired, list[Run]]) -> _ByTask:
    """Runs by task and repeat. Those with no task, or that share a task and a repeat, go to `left_out`."""
    runs = list(runs)
    counts = Counter((run.task_id, run.repeat) for run in runs)
    tasks: _ByTask = defaultdict(dict)
    for run in runs:
        if run.task_id is None:
            left_out["no_task_id"].append(run)
        elif counts[run.task_id, run.repeat] > 1:
            left_out["duplicate"].append(run)
        else:
            tasks[run.task_id][run.repeat] = run
    return tasks


def _in_order(runs: dict[int | None, Run]) -> dict[int | None, Run]:
    return dict(enumerate(runs[repeat] for repeat in sorted(runs, key=lambda repeat: repeat or 0)))


def pair_runs(baseline: Iterable[Run], treatment: Iterable[Run]) -> Pairing:
    """Pairs by task and repeat, in the baseline's order of tasks."""
    pairing = Pairing()
    arms = [runs_by_task(runs, pairing.left_out) for runs in (baseline, treatment)]
    first, second = ({repeat for runs in arm.values() for repeat in runs} for arm in arms)
    pairing.by_order = bool(first and second) and first.isdisjoint(second)
    for task in arms[0] | arms[1]:
        before, after = (_in_order(arm[task]) if pairing.by_order else arm[task] for arm in arms)
        for repeat in sorted(before | after, key=lambda repeat: repeat or 0):
            runs = [each[repeat] for each in (before, after) if repeat in each]
            if len(runs) == 2 and all(run.success is not None for run in runs):
                pairing.pairs.append(RunPair(task, *runs))
                continue
            for run in runs:
                pairing.left_out["unknown_outcome" if run.success is None else "no_partner"].append(run)
    return pairing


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
