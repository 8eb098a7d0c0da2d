"""A study's consensus as examples to learn from."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from annotator.learning.critic import view_for
from annotator.learning.signals import Row, read_actions
from annotator.learning.table import Table
from annotator.model.critics.targets import Target
from annotator.model.critics.view import RunView
from annotator.model.grouping import grouped
from annotator.model.reviews.review import Review
from annotator.queries.reviews import Selection, TraceReviews
from annotator.stats.ranking import LabelledSteps
from annotator.stats.ratings import Flags
from annotator.store.database import Database
from annotator.store.traces.traces import load_live_trace


@dataclass(frozen=True, slots=True)
class LabelledRun:
    """`labels` and `modes` are by step. It is `independent` if a test split could hold all its labels."""

    trace: str
    task: str
    task_text: str
    labels: dict[int, bool]
    modes: dict[int, list[str]]
    reviews: list[Review]
    independent: bool


@dataclass(frozen=True, slots=True)
class Examples:
    """The table has a row for each labelled step of each run, in order.

    `unscored` are the runs whose root cause is on a step that no agent made.
    """

    target: Target
    hindsight: bool
    table: Table
    runs: list[LabelledRun]
    unscored: list[LabelledRun] = field(default_factory=list)

    def known(self, *, only_independent: bool = False) -> LabelledSteps:
        tasks = {
            task: number
            for number, task in enumerate(sorted({run.task for run in self.runs + self.unscored}))
        }
        rows = [
            (faulty, step, number, tasks[run.task])
            for number, run in enumerate(self.runs)
            for step, faulty in run.labels.items()
        ]
        faulty, steps, runs, task = np.array(rows, dtype=np.int64).reshape(-1, 4).T
        missed = [tasks[run.task] for run in self.unscored if run.independent or not only_independent]
        return LabelledSteps(faulty.astype(bool), steps, runs, task, missed)

    @property
    def independent(self) -> Flags:
        return np.array([run.independent for run in self.runs for _ in run.labels], dtype=bool)

    @property
    def task_texts(self) -> list[str]:
        return [run.task_text for run in self.runs for _ in run.labels]

    @property
    def modes(self) -> list[list[str]]:
        return [run.modes.get(step, []) for run in self.runs for step in run.labels]


def _labels(target: Target, study: Selection, reviewed: TraceReviews, actions: list[int]) -> dict[int, bool]:
    if target == "outcome":
        return dict.fromkeys(actions, not study.outcome(reviewed).success)
    if target == "root-cause":
        cause = reviewed.consensus.root_cause()
        return {step: step == cause for step in actions}
    answers = {step: reviewed.consensus.faulty(step) for step in actions}
    return {step: faulty for step, faulty in answers.items() if faulty is not None}


def _may_have_labels(target: Target, study: Selection, reviewed: TraceReviews) -> bool:
    if target == "outcome":
        return study.outcome(reviewed).success is not None
    return bool(reviewed.reviews) and (target == "step" or reviewed.consensus.root_cause() is not None)


def _labelled(target: Target, study: Selection, reviewed: TraceReviews, view: RunView) -> LabelledRun:
    consensus, modes = reviewed.consensus, dict[int, list[str]]()
    if target == "outcome":
        reviews = list(study.outcome(reviewed).judged_by)
    else:
        reviews = [each.review for each in [*consensus.adjudications, *consensus.people] or consensus.models]
        faults = filter(study.catalog.is_fault, consensus.marked)
        modes = grouped((step, mode) for mode in faults for step in consensus.marked[mode])
    trusted = study.independent(reviewed) if reviews else set()
    independent = all(review.id in trusted for review in reviews)
    labels = _labels(target, study, reviewed, view.actions)
    return LabelledRun(reviewed.facts.id, reviewed.facts.task, view.task, labels, modes, reviews, independent)


def gather_examples(db: Database, study: Selection, target: Target, *, hindsight: bool) -> Examples:
    runs: list[LabelledRun] = []
    unscored: list[LabelledRun] = []

    def rows() -> Iterator[Row]:
        # By id, so that the order of import makes no difference.
        for reviewed in study.of(sorted(study.traces)):
            if reviewed.facts.is_placeholder or not _may_have_labels(target, study, reviewed):
                continue
            view = view_for(target, load_live_trace(db, reviewed.facts.id), in_progress=False)
            run = _labelled(target, study, reviewed, view)
            if target == "root-cause" and not any(run.labels.values()):
                unscored.append(run)
            elif run.labels:
                runs.append(run)
                yield from (row for row in read_actions(view, hindsight=hindsight) if row.step in run.labels)

    return Examples(target, hindsight, Table.of(rows()), runs, unscored)
