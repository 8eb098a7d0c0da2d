"""A collection's repeated runs by task, and labelling the tasks that only sometimes succeed."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from annotator.model.errors import DataError
from annotator.model.traces.pairing import Unpaired
from annotator.model.traces.trace import Run
from annotator.store.database import Database
from annotator.store.traces.runs import load_runs
from annotator.workflows.labelling.queues import ListQueue
from annotator.workflows.labelling.session import Session
from annotator.workflows.labelling.starting import start_session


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


def start_flaky_session(db: Database, annotator: str, collection: str) -> Session:
    """On the traces of the flaky tasks, with a task's runs together."""
    tasks, _ = group_attempts(load_runs(db, collection))
    flaky = [task for task in tasks if task.flaky]
    if not flaky:
        raise DataError(f"no task in {collection!r} has both a success and a failure, so none is flaky")
    traces = [trace for task in flaky for trace in task.traces]
    if not traces:
        raise DataError(f"the flaky tasks in {collection!r} have outcomes but no traces to label")
    session = start_session(db, annotator)
    session.home = ListQueue(db, traces, title=f"flaky in {collection}", selection="flaky")
    session.follow(session.home)
    return session
