"""Giving each score its label, task and split, from the file or else from the study."""

from collections import defaultdict
from dataclasses import dataclass

from annotator.importers.tables.scores import ScoreFile, StepScore
from annotator.model.critics.targets import TARGETS
from annotator.model.errors import DataError, arg
from annotator.model.text import counted
from annotator.model.traces.tasks import split_of
from annotator.queries.reviews import Selection
from annotator.reports.critic.result import ALL
from annotator.reports.render.wording import examples

_LINES_SHOWN = 10
_LABELLED_BY = {
    "outcome": "a run with a known outcome",
    "step": "a consensus of people's blind reviews",
    "root-cause": "a consensus of people's blind reviews on its run's root cause",
}


@dataclass(frozen=True, slots=True)
class Labels:
    """`failed` has each known outcome, by trace. `contradictions` is None if nothing was compared.

    `judged` counts the scored traces whose outcome there is annotators' judgement. `missed` are those
    whose root cause is on a step with no score.
    """

    source: str
    failed: dict[str, bool]
    contradictions: int | None
    judged: int
    missed: set[str]


def choose_target(given: str | None, file: ScoreFile, warnings: list[str]) -> str:
    stated = file.target if file.target in TARGETS else None
    if given and stated and given != stated:
        warnings.append(
            f"The file says that its target is {stated}, but it is assessed as {given}, as asked."
        )
    return given or stated or "outcome"


def _outcomes_in(file: ScoreFile) -> dict[str, bool]:
    first: dict[str, StepScore] = {}
    for row in file.rows:
        if row.label is not None and (earlier := first.setdefault(row.trace, row)).label != row.label:
            raise DataError(
                f"{file.where}, line {row.line}: this trace has the other label on line {earlier.line}, but a"
                f" run has one outcome; if the labels are of steps, add {arg('target')} step"
            )
    return {trace: bool(row.label) for trace, row in first.items()}


def _marked_steps(
    study: Selection, rows: list[StepScore], target: str, warnings: list[str]
) -> tuple[list[bool | None], set[str]]:
    """Each row's label, and the traces whose root cause has no row."""
    consensus = {each.facts.id: each.consensus for each in study.of({row.trace for row in rows})}
    if count := study.left_out.not_blind:
        warnings.append(
            f"The study's labels leave out {counted(count, 'review')} made with a model's suggestions or"
            " others' labels visible."
        )
    if target == "step":
        return [consensus[row.trace].faulty(row.step) for row in rows], set()
    causes = {trace: step for trace, each in consensus.items() if (step := each.root_cause()) is not None}
    labels = [row.step == causes[row.trace] if row.trace in causes else None for row in rows]
    return labels, causes.keys() - {row.trace for row, label in zip(rows, labels, strict=True) if label}


def fill_labels(file: ScoreFile, study: Selection | None, target: str, warnings: list[str]) -> Labels:
    rows, known, missed = file.rows, None, set[str]()
    facts = study.traces.values() if study else ()
    failed = {each.id: not each.success for each in facts if each.success is not None}
    scored = {row.trace for row in rows}
    judged = study.judged_outcomes() if study else {}
    failed |= {trace: not success for trace, success in judged.items()}
    if study and target != "outcome":
        known, missed = _marked_steps(study, rows, target, warnings)
    elif study:
        known = [failed.get(row.trace) for row in rows]
    if all(row.label is None for row in rows):
        if known is None:
            raise DataError(
                f"{file.where}: it has no labels, so it needs a study; name one with {arg('path')}"
            )
        if all(label is None for label in known):
            lacking = _LABELLED_BY[target]
            raise DataError(f"{file.where}: it has no labels, and no scored step has {lacking} in the study")
        for row, label in zip(rows, known, strict=True):
            row.label = label
        return Labels("study", failed, None, len(scored & judged.keys()), missed)
    if target == "outcome":
        stated = _outcomes_in(file)
        # An outcome stays judged where the file only repeats it, as one made from an export does.
        scored -= {trace for trace in stated if stated[trace] != failed.get(trace)}
        failed |= stated
    if known is None:
        return Labels("file", failed, None, 0, missed)
    lines = [row.line for row, label in zip(rows, known, strict=True) if {row.label, label} == {True, False}]
    if lines:
        shown = examples((f"line {line}" for line in lines), _LINES_SHOWN)
        warnings.append(
            f"The study contradicts {counted(len(lines), 'label')} in the file ({shown}). The file's are"
            f" used. Check --target, and that 1 means that {TARGETS[target]}."
        )
    missed -= {row.trace for row in rows if row.label}
    return Labels("file", failed, len(lines), len(scored & judged.keys()), missed)


def fill_splits(rows: list[StepScore], study: Selection | None, warnings: list[str]) -> None:
    if study and rows[0].split is None:
        warnings.append(
            "The file names no splits, so they are those of `export`. If the critic was trained on"
            " another split of these tasks, the figures may include training rows."
        )
    task_ids = {row.trace: row.task for row in rows if row.task}
    if not study and (unnamed := {row.trace for row in rows} - task_ids.keys()):
        warnings.append(
            f"With no study and no task_id, {counted(len(unnamed), 'trace')} had to count as one task each."
            " If tasks repeat, the interval is too narrow."
        )
    seen_in = defaultdict(set)
    for row in rows:
        row.task = study.traces[row.trace].task if study else task_ids.get(row.trace, f"trace {row.trace}")
        row.split = row.split or (split_of(row.task) if study else ALL)
        seen_in[row.task].add(row.split)
    if leaked := sum(len(each) > 1 for each in seen_in.values()):
        warnings.append(
            f"The file puts {counted(leaked, 'task')} in more than one split, so held-out figures may flatter"
            " the critic."
        )
