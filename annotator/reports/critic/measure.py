"""Assessing a critic's scores."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from annotator.importers.tables.scores import SPLITS, StepScore
from annotator.learning.baselines import Standing, standing_of
from annotator.learning.critic import view_for
from annotator.model.critics.targets import TARGETS
from annotator.model.errors import UsageError, arg
from annotator.model.text import counted
from annotator.queries.reviews import Purpose, select_reviews
from annotator.queries.scores import load_scores
from annotator.reports.critic.benefit import estimate_benefit, find_rates, lateness
from annotator.reports.critic.result import ALL, POOLED, CriticAssessment, Figures, Temperature
from annotator.reports.critic.rows import choose_target, fill_labels, fill_splits
from annotator.reports.render.wording import judged_note
from annotator.stats import calibration
from annotator.stats.ranking import LabelledSteps, can_be_compared
from annotator.stats.ratings import Flags, Floats
from annotator.stats.triggering import ScoredRun, minimum_steps, sweep
from annotator.store.database import Database
from annotator.store.traces.traces import load_trace

_WITHOUT_TEST = {
    POOLED: "The test split alone has too few tasks, so validation is pooled with it. If the critic was tuned"
    " on validation, that flatters it.",
    "validation": "There are no labelled test rows, so the figures are from the validation split.",
    "train": "No test or validation row has a label: these are training rows, which flatter a critic.",
    ALL: "The file names no splits and there is no study, so the figures may include training rows.",
}


def _is_in(row: StepScore, split: str) -> bool:
    return row.split == split or (split == POOLED and row.split in ("validation", "test"))


def _steps(rows: list[StepScore]) -> LabelledSteps:
    runs, tasks = [row.trace for row in rows], [row.task or "" for row in rows]
    return LabelledSteps.of([bool(row.label) for row in rows], [row.step for row in rows], runs, tasks)


def _by_split(rows: list[StepScore]) -> dict[str, list[StepScore]]:
    splits = {name: [row for row in rows if _is_in(row, name)] for name in (*SPLITS, POOLED, ALL)}
    test, both = (can_be_compared(_steps(splits[name])) for name in ("test", POOLED))
    if test or not both or not splits["test"]:
        del splits[POOLED]
    return {name: each for name, each in splits.items() if each}


def _arrays(rows: list[StepScore]) -> tuple[Floats, Flags]:
    return np.array([row.score for row in rows]), np.array([row.label for row in rows], dtype=bool)


def _figures(rows: list[StepScore]) -> Figures:
    scores, failed = _arrays(rows)
    tasks = [row.task for row in rows]
    area, interval = calibration.auroc(scores, failed), calibration.auroc_interval(scores, failed, tasks)
    enough, reason = can_be_compared(_steps(rows)), None
    if area is None:
        reason = "every row has the same label"
    elif not enough:
        reason = f"an interval needs {calibration.FEWEST_TASKS} tasks with each label"
    elif interval is None:
        reason = "it is the same without any one task, so there is no interval"
    counts = len(rows), int(failed.sum()), len(set(tasks))
    return Figures(*counts, enough, area, interval, reason, calibration.calibration(scores, failed))


def _temperature(labelled: dict[str, list[StepScore]]) -> Temperature:
    if "validation" not in labelled:
        return Temperature(None, "there are no labelled validation rows")
    value, reason = calibration.fit_temperature(*_arrays(labelled["validation"]))
    if value is None:
        return Temperature(None, f"in the validation split, {reason}")
    if "test" not in labelled:
        return Temperature(value, "there are no labelled test rows to assess it on")
    scores, failed = _arrays(labelled["test"])
    return Temperature(value, None, calibration.calibration(calibration.tempered(scores, value), failed))


def _standing(
    rows: list[StepScore], split: str, target: str, tasks: dict[str, str], missed: set[str]
) -> Standing:
    known, tested = _steps(rows), np.array([_is_in(row, split) for row in rows])
    assessed = {
        row.trace: int(task) for row, task in zip(rows, known.tasks, strict=True) if _is_in(row, split)
    }
    known = replace(known, missed=[task for trace, task in assessed.items() if trace in missed])
    texts = [tasks[row.trace] for row in rows] if tasks else None
    standing = standing_of(_arrays(rows)[0], known, texts, within_runs=target == "root-cause", tested=tested)
    # The baselines are held out, so a lead on training rows shows nothing.
    return replace(standing, beats_baseline=False) if split == "train" else standing


def _runs(
    rows: list[StepScore], split: str, failed: dict[str, bool], actions: dict[str, list[int]]
) -> tuple[list[ScoredRun], int]:
    """A split's runs, and how many more have no outcome. A step can fire whether or not it has a label."""
    scores: dict[str, dict[int, float]] = defaultdict(dict)
    for row in rows:
        if _is_in(row, split):
            scores[row.trace][row.step] = row.score
    runs = [
        ScoredRun(failed[trace], each, actions.get(trace) or sorted(each))
        for trace, each in scores.items()
        if trace in failed
    ]
    return runs, len(scores) - len(runs)


def _as_seen(db: Database | None, rows: list[StepScore]) -> tuple[dict[str, str], dict[str, list[int]]]:
    """By trace, its task and its agents' steps as a critic sees them. Without a study, neither is known."""
    tasks, actions = {}, {}
    if db is not None:
        for trace in {row.trace for row in rows}:
            view = view_for("step", load_trace(db, trace), in_progress=False)
            tasks[trace], actions[trace] = view.task, view.actions
    return tasks, actions


def measure(
    path: Path,
    db: Database | None,
    target: str | None,
    compare: tuple[str, str] | None,
    recovery_rate: float | None = None,
    disruption_rate: float | None = None,
) -> CriticAssessment:
    """Assess the scores in a file. One that has labels needs no study."""
    if target is not None and target not in TARGETS:
        raise UsageError(f"{arg('target')} is outcome, step or root-cause, not {target!r}")
    rates = find_rates(db, recovery_rate, disruption_rate, compare)
    warnings: list[str] = []
    file = load_scores(db, path, warnings.append)
    target = choose_target(target, file, warnings)
    study = None if db is None else select_reviews(db, Purpose.REFERENCE)
    labels = fill_labels(file, study, target, warnings)
    warnings += judged_note(labels.judged)
    fill_splits(file.rows, study, warnings)
    known = [row for row in file.rows if row.label is not None]
    labelled = _by_split(known)
    assessed_on = next(name for name in (POOLED, "test", *_WITHOUT_TEST) if name in labelled)
    if assessed_on != "test":
        warnings.append(_WITHOUT_TEST[assessed_on])
    if missed := labels.missed & {row.trace for row in labelled[assessed_on]}:
        warnings.append(
            f"In {counted(len(missed), 'run')} the root cause has no score, which counts as a miss."
        )
    tasks, actions = _as_seen(db, file.rows)
    runs, unknown_outcomes = _runs(file.rows, assessed_on, labels.failed, actions)
    failing, triggers, benefit = sum(run.failed for run in runs), [], None
    if file.hindsight:
        warnings.append(
            "These scores were made with hindsight of later steps, which a critic in a live run lacks, so"
            " what firing would gain is unknown."
        )
    elif not runs:
        warnings.append("No assessed run has an outcome, so what firing would gain is unknown.")
    else:
        last_step = max(max(run.scores) for run in runs)
        triggers = sweep(runs, minimum_steps(last_step), rates[:2] if rates else None)
        warnings += lateness(triggers, runs, has_study=db is not None)
        if rates is not None:
            validation, _ = _runs(file.rows, "validation", labels.failed, actions)
            benefit = estimate_benefit(rates, triggers, runs, assessed_on, validation)
    splits = {name: _figures(rows) for name, rows in labelled.items()}
    headline = splits[assessed_on]
    return CriticAssessment(
        target=target,
        hindsight=file.hindsight,
        labels_from=labels.source,
        rows=len(file.rows),
        unknown=len(file.rows) - len(known),
        contradictions=labels.contradictions,
        assessed_on=assessed_on,
        enough_tasks=headline.enough_tasks,
        standing=_standing(known, assessed_on, target, tasks, missed),
        reason=headline.reason,
        brier=headline.calibration.brier,
        ece=headline.calibration.ece,
        splits=splits,
        temperature=_temperature(labelled),
        runs={"failing": failing, "succeeding": len(runs) - failing, "unknown": unknown_outcomes},
        judged_outcomes=labels.judged,
        sweep=triggers,
        effect=benefit,
        warnings=warnings,
    )
