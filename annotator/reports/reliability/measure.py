"""How dependably a collection's tasks succeed when they are run again."""

from dataclasses import dataclass
from typing import Any

from annotator.model.traces.pairing import TaskRuns, Unpaired, group_attempts
from annotator.model.traces.trace import Run
from annotator.stats.reliability import pass_at_k, pass_hat_k
from annotator.store.database import Database
from annotator.store.traces.facts import load_attempts

# Every k up to 20, then those that papers quote, so that hundreds of repeats still give a short table.
_USUAL_K = (*range(1, 21), 25, 32, 50, 64, 100, 128, 200, 256, 500, 512, 1000, 1024)


@dataclass(frozen=True, slots=True)
class AtK:
    """The figures over the `tasks` that have at least k runs."""

    k: int
    tasks: int
    pass_hat_k: float | None
    pass_at_k: float | None


@dataclass(frozen=True, slots=True)
class Reliability:
    collection: str
    tasks: list[TaskRuns]
    curve: list[AtK]
    left_out: dict[Unpaired, list[Run]]

    @property
    def runs(self) -> int:
        return sum(len(task.runs) for task in self.tasks)

    @property
    def flaky(self) -> list[TaskRuns]:
        return [task for task in self.tasks if task.flaky]

    def as_json(self) -> dict[str, Any]:
        return {
            "collection": self.collection,
            "tasks": len(self.tasks),
            "runs": self.runs,
            "pass_hat_k": {str(point.k): point.pass_hat_k for point in self.curve},
            "pass_at_k": {str(point.k): point.pass_at_k for point in self.curve},
            "tasks_used": {str(point.k): point.tasks for point in self.curve},
            "flaky": [
                {
                    "task_id": task.task_id,
                    "successes": task.successes,
                    "runs": len(task.runs),
                    "traces": task.traces,
                }
                for task in self.flaky
            ],
            "left_out": {reason: len(runs) for reason, runs in self.left_out.items()},
            "reason": None if self.tasks else "no run with a task id and a known outcome is left to count",
        }


def measure_reliability(db: Database, collection: str) -> Reliability:
    tasks, left_out = group_attempts(load_attempts(db, collection))
    counts = [(task.successes, len(task.runs)) for task in tasks]
    most = max((runs for _, runs in counts), default=1)
    curve = [
        AtK(k, sum(runs >= k for _, runs in counts), pass_hat_k(counts, k), pass_at_k(counts, k))
        for k in (*(usual for usual in _USUAL_K if usual < most), most)
    ]
    return Reliability(collection, tasks, curve, left_out)
