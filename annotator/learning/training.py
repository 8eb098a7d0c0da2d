"""Training a critic, and finding out by cross-validation how good it is."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from annotator.learning.baselines import Standing, standing_of
from annotator.learning.critic import Critic
from annotator.learning.examples import Examples, LabelledRun
from annotator.learning.file import CriticFile, TrainedOn
from annotator.learning.fitting import fit_scorer
from annotator.learning.folds import deal_folds, held_out
from annotator.learning.modes import ModeFigures, learn_modes
from annotator.learning.reasons import Reliance, reliance_of
from annotator.learning.signals import signal_names
from annotator.model.critics.targets import Target
from annotator.model.errors import DataError
from annotator.model.text import counted
from annotator.model.traces.tasks import text_key
from annotator.stats.calibration import FEWEST_TASKS
from annotator.stats.ranking import can_be_compared
from annotator.stats.ratings import Flags, Floats

#: Training needs this many labelled traces, and this many tasks with each label.
FEWEST_TRACES, FEWEST_OF_EACH = 10, 3
_WANTED: dict[Target, tuple[str, str, str]] = {
    "step": ("labelled steps", "a faulty agent step", "a clean agent step"),
    "root-cause": (
        "a root cause",
        "a root cause on an agent's step",
        "another agent step beside the root cause",
    ),
    "outcome": ("a known outcome", "a failing run", "a succeeding run"),
}


class TooFewLabelsError(DataError):
    """`traces` is the least number of further traces that could be enough."""

    def __init__(self, message: str, traces: int = 1) -> None:
        super().__init__(message)
        self.traces = traces


@dataclass(frozen=True, slots=True)
class Trained:
    """`untested` counts the traces that were learnt from but left out of the figures, as not independent.

    If the independent ones are too few, the figures are of all, and `swayed` counts the others.
    """

    critic: Critic
    standing: Standing
    modes: ModeFigures | None
    reliance: Reliance
    untested: int
    swayed: int


def require_enough(examples: Examples) -> None:
    known, (labelled, *kinds) = examples.known(), _WANTED[examples.target]
    short = [(FEWEST_TRACES - len(examples.runs), "more trace", "")]
    short += [
        (FEWEST_OF_EACH - known.tasks_with(faulty), "more task", f" with {kind}")
        for faulty, kind in zip((True, False), kinds, strict=True)
    ]
    if needs := [f"{counted(count, noun)}{what}" for count, noun, what in short if count > 0]:
        raise TooFewLabelsError(
            f"too few labels to train: the study has {counted(len(examples.runs), 'trace')} with {labelled},"
            f" and needs at least {'; '.join(needs)}. A verdict takes {FEWEST_TASKS} tasks with each label",
            max(count for count, _, _ in short),
        )


def cross_validate(examples: Examples, seed: int = 0) -> tuple[Standing, bool]:
    """With whether the figures are of the independent labels alone."""
    known, table = examples.known(), examples.table

    def predict(seen: Flags, scored: Flags) -> Floats:
        scorer, _ = fit_scorer(table.only(seen), known.faulty[seen], known.tasks[seen])
        return scorer.scores(table.only(scored))

    scores = held_out(predict, known, deal_folds(known, seed))
    strictly = can_be_compared(known.only(examples.independent))
    standing = standing_of(
        scores,
        examples.known(only_independent=strictly),
        examples.task_texts,
        within_runs=examples.target == "root-cause",
        tested=examples.independent if strictly else None,
        seed=seed,
    )
    return standing, strictly


def _telling_texts(runs: list[LabelledRun]) -> list[str]:
    """The keys of the tasks' texts, without any that several tasks share, such as a greeting."""
    tasks = Counter(key for key, _ in {(text_key(run.task_text), run.task) for run in runs})
    return sorted(key for key, count in tasks.items() if key and count == 1)


def train(examples: Examples, where: Sequence[str] = ()) -> Trained:
    """`where` has the conditions that chose the traces, to be recorded."""
    require_enough(examples)
    known, table, runs = examples.known(), examples.table, examples.runs
    standing, strictly = cross_validate(examples)
    scorer, shares = fit_scorer(table, known.faulty, known.tasks)
    guesser, modes = learn_modes(table, known.tasks, deal_folds(known), examples.modes)
    ranking = standing.ranking
    figures = {"auroc": ranking.auroc, "top1": ranking.top1, "top3": ranking.top3}
    file = CriticFile(
        examples.target,
        examples.hindsight,
        standing.beats_baseline,
        {name: None if value is None else round(value, 4) for name, value in figures.items()},
        TrainedOn(
            len(known.faulty),
            int(np.sum(known.faulty)),
            sorted({review.annotator for run in runs for review in run.reviews}),
            list(where),
            [run.trace for run in runs],
            _telling_texts(runs),
        ),
        signal_names(hindsight=examples.hindsight),
        scorer,
        guesser,
    )
    others = sum(not run.independent for run in runs)
    reliance = reliance_of(file, shares, table, known.faulty)
    return Trained(Critic(file), standing, modes, reliance, others * strictly, others * (not strictly))
