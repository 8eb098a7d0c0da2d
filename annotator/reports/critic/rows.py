"""Giving each score its label, task and split, from the file or else from the study."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Protocol

from annotator.importers.tables.scores import ScoreFile, StepScore
from annotator.model.errors import DataError
from annotator.model.text import counted
from annotator.queries.scores import failed_traces, faulty_steps
from annotator.reports.critic.result import ALL
from annotator.store.database import Database

_LINES_SHOWN = 10


class Splits(Protocol):
    """The task and the split of each trace in a study, as exports have them."""

    def group(self, trace: str) -> str: ...

    def split(self, trace: str) -> str: ...


@dataclass(frozen=True, slots=True)
class Labels:
    """`failed` has each known outcome, by trace. `contradictions` is None if nothing was compared."""

    source: str
    failed: dict[str, bool]
    contradictions: int | None


def _outcomes_in(file: ScoreFile) -> dict[str, bool]:
    first: dict[str, StepScore] = {}
    for row in file.rows:
        if row.label is not None and (earlier := first.setdefault(row.trace, row)).label != row.label:
            raise DataError(
                f"{file.where}, line {row.line}: this trace has the other label on line {earlier.line}, but a"
                " run has one outcome; if the labels are of steps, add --target step"
            )
    return {trace: bool(row.label) for trace, row in first.items()}


def fill_labels(file: ScoreFile, db: Database | None, target: str, warnings: list[str]) -> Labels:
    rows = file.rows
    failed = {} if db is None else failed_traces(db)
    known = None
    if db is not None:
        known = faulty_steps(db, rows) if target == "step" else [failed.get(row.trace) for row in rows]
    if all(row.label is None for row in rows):
        if known is None:
            raise DataError(f"{file.where}: it has no labels, so it needs a study; name one with --db")
        if all(label is None for label in known):
            lacking = "a consensus of people's reviews" if target == "step" else "a run with a known outcome"
            raise DataError(f"{file.where}: it has no labels, and no scored step has {lacking} in the study")
        for row, label in zip(rows, known, strict=True):
            row.label = label
        return Labels("study", failed, None)
    if target == "outcome":
        failed |= _outcomes_in(file)
    if known is None:
        return Labels("file", failed, None)
    lines = [row.line for row, label in zip(rows, known, strict=True) if {row.label, label} == {True, False}]
    if lines:
        shown = ", ".join(f"line {line}" for line in lines[:_LINES_SHOWN])
        meaning = "the step is faulty" if target == "step" else "the run fails"
        warnings.append(
            f"The study contradicts {counted(len(lines), 'label')} in the file"
            f" ({shown}{', ...' if len(lines) > _LINES_SHOWN else ''}). The file's are used."
            f" Check --target, and that 1 means that {meaning}."
        )
    return Labels("file", failed, len(lines))


def fill_splits(rows: list[StepScore], splits: Splits | None, warnings: list[str]) -> None:
    if splits is not None and rows[0].split is None:
        warnings.append(
            "The file names no splits, so they are those of `export`. If the critic was trained on"
            " another split of these tasks, the figures may include training rows."
        )
    task_ids = {row.trace: row.task for row in rows if row.task}
    if splits is None and (unnamed := {row.trace for row in rows} - task_ids.keys()):
        warnings.append(
            f"With no study and no task_id, {counted(len(unnamed), 'trace')} had to count as one task each."
            " If tasks repeat, the interval is too narrow."
        )
    seen_in = defaultdict(set)
    for row in rows:
        row.task = (
            task_ids.get(row.trace, f"trace {row.trace}") if splits is None else splits.group(row.trace)
        )
        row.split = row.split or (ALL if splits is None else splits.split(row.trace))
        seen_in[row.task].add(row.split)
    if leaked := sum(len(each) > 1 for each in seen_in.values()):
        warnings.append(
            f"The file puts {counted(leaked, 'task')} in more than one split, so held-out figures may flatter"
            " the critic."
        )
