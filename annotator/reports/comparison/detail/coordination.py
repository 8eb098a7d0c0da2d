"""Solo against cooperating agents: the coordination gap, overall and by difficulty.

Unlike in CooperBench's paper, a pair's difficulty comes only from the other solo runs of its task: its own
would inflate the gap on easy tasks and reverse it on hard ones.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from statistics import fmean
from typing import Any, NamedTuple

from annotator.model.shape import Inline, Unlisted
from annotator.model.traces.pairing import RunPair, TaskArms, tasks_of
from annotator.model.traces.trace import Run
from annotator.stats import coordination
from annotator.stats.coordination import BUCKETS
from annotator.stats.paired import measure_effect
from annotator.stats.paired_intervals import new_tasks_interval
from annotator.stats.sign_flip import TaskCounts
from annotator.store.database import Database
from annotator.store.traces.facts import load_attempts, metadata_values, trace_facts

#: With fewer tasks than buckets, the curves are anecdotes.
FEWEST_TASKS = BUCKETS
_SETTINGS = {"solo": "solo"} | dict.fromkeys(("coop", "co-op", "cooperative"), "coop")
_Setting = Callable[[Run], str | None]


@dataclass(frozen=True, slots=True)
class Gap:
    """Success rates, and solo minus cooperating."""

    pairs: int
    solo: float
    coop: float
    gap: float
    interval: tuple[float, float] | None


def _overall_gap(tasks: list[TaskArms]) -> Gap:
    """Each task counts once. The treatment is the solo arm."""
    effect = measure_effect(tasks)
    rates = effect.treatment_success, effect.baseline_success
    return Gap(effect.cells.pairs, *rates, effect.net_effect, effect.interval)


def _bucket_gap(pairs: list[RunPair]) -> Gap:
    """Pairs weigh the same: how many of a task's pairs share a bucket depends on their own outcomes."""
    solo = fmean(bool(pair.treatment.success) for pair in pairs)
    coop = fmean(bool(pair.baseline.success) for pair in pairs)
    tasks = list(map(TaskCounts.of, tasks_of(pairs)))
    interval = new_tasks_interval([task.difference for task in tasks], [task.runs_after for task in tasks])
    return Gap(len(pairs), solo, coop, solo - coop, interval)


class Bucket(NamedTuple):
    difficulty: tuple[float, float]
    gap: Inline[Gap]


@dataclass(frozen=True, slots=True)
class Coordination:
    """`by_difficulty` is empty if the tasks with a difficulty are too few, or all equally hard."""

    solo_arm: str
    overall: Inline[Gap]
    by_difficulty: list[Bucket]
    retention: float | None
    rated_tasks: Unlisted[int]


def _column(run: Run, name: str) -> Any:
    return next((value for key, value in run.metadata.items() if key.strip().casefold() == name), None)


def setting_reader(db: Database) -> _Setting:
    """Says whether a run is "solo" or "coop", from its own `setting` or its trace's."""
    of_trace = metadata_values(db, "setting")

    def setting(run: Run) -> str | None:
        stated = _column(run, "setting") or of_trace.get(run.trace or "")
        return _SETTINGS.get(str(stated).strip().casefold())

    return setting


def _difficulties(db: Database, pairs: list[RunPair], setting: _Setting) -> list[tuple[RunPair, Fraction]]:
    """From the study's other solo runs. A pair's own would put its luck into its bucket, and so its gap."""
    tasks: dict[str | None, dict[str, Run]] = {pair.task_id: {} for pair in pairs}
    for run in load_attempts(db):
        if run.task_id in tasks and run.success is not None and setting(run) == "solo":
            tasks[run.task_id][run.trace or run.id] = run
    models = {trace: facts.model for trace, facts in trace_facts(db).items()}
    outcomes = {
        task: {
            key: (str(models.get(key) or _column(run, "model")), bool(run.success))
            for key, run in own.items()
        }
        for task, own in tasks.items()
    }
    rated = []
    for pair in pairs:
        own_key = pair.treatment.trace or pair.treatment.id
        others = (outcome for key, outcome in outcomes[pair.task_id].items() if key != own_key)
        if (difficulty := coordination.difficulty(others)) is not None:
            rated.append((pair, difficulty))
    return rated


def measure_coordination(db: Database, tasks: list[TaskArms], setting: _Setting) -> Coordination | None:
    """None unless one arm is all solo and the other all cooperating."""
    arms = [
        {setting(run) for task in tasks for run in getattr(task, arm)} for arm in ("baseline", "treatment")
    ]
    if arms not in ([{"solo"}, {"coop"}], [{"coop"}, {"solo"}]):
        return None
    solo_arm = "baseline" if arms[0] == {"solo"} else "treatment"
    if solo_arm == "baseline":
        tasks = [TaskArms(task.task_id, task.treatment, task.baseline) for task in tasks]
    rated = _difficulties(db, [pair for task in tasks for pair in task.pairs], setting)
    members: dict[int, list[RunPair]] = defaultdict(list)
    for (pair, _), bucket in zip(rated, coordination.buckets([each for _, each in rated]), strict=True):
        members[bucket].append(pair)
    rated_tasks = len({pair.task_id for pair, _ in rated})
    enough = rated_tasks >= FEWEST_TASKS and len(members) > 1
    gaps = {bucket: _bucket_gap(members[bucket]) for bucket in sorted(members) if enough}
    solo, coop = ({bucket: getattr(gap, arm) for bucket, gap in gaps.items()} for arm in ("solo", "coop"))
    curve = [Bucket((bucket / BUCKETS, (bucket + 1) / BUCKETS), gap) for bucket, gap in gaps.items()]
    return Coordination(solo_arm, _overall_gap(tasks), curve, coordination.retention(solo, coop), rated_tasks)
