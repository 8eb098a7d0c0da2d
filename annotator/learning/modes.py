"""Learning which mode a faulty step has, where there are enough cases."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from annotator.learning.fitting import fit_linear
from annotator.learning.models import ModeGuesser
from annotator.learning.table import Table
from annotator.model.grouping import grouped
from annotator.model.progress import tracked
from annotator.stats.calibration import FEWEST_TASKS
from annotator.stats.proportions import proportion
from annotator.stats.ranking import Bounds
from annotator.stats.ratings import Integers

FEWEST_CASES = 10
#: A bound on the time to train. Beyond it, the faulty steps are thinned out evenly.
_MOST_STEPS = 4_000


@dataclass(frozen=True, slots=True)
class ModeFigures:
    """Cross-validated, on the faulty steps that have a mode."""

    modes: list[str]
    """Those with enough cases."""
    steps: int
    accuracy: float
    """How often its guess is one of the step's modes."""
    interval: Bounds | None
    commonest: float
    """The same for always guessing the commonest mode."""
    kept: bool
    """Whether it does better than that. Only then does the critic name modes."""


def _fit(table: Table, tasks: Integers, answers: list[set[str | None]]) -> ModeGuesser | None:
    cases = Counter(mode for each in answers for mode in each)
    modes = sorted(cases, key=lambda mode: mode or "")
    if len(modes) < 2:
        return None
    # A step with several modes is an example of each.
    rows = [(row, modes.index(mode)) for row, each in enumerate(answers) for mode in modes if mode in each]
    row, mode = np.array(rows).T
    return ModeGuesser(
        modes, fit_linear(table.only(row), tasks[row], [mode == each for each in range(len(modes))])
    )


def learn_modes(
    table: Table, tasks: Integers, folds: Integers, modes: list[list[str]]
) -> tuple[ModeGuesser | None, ModeFigures | None]:
    """`modes` has each row's. There is nothing to learn unless one has enough cases, and has a rival."""
    rows = np.flatnonzero([bool(each) for each in modes])
    rows = rows[:: len(rows) // _MOST_STEPS + 1]
    table, tasks, folds, modes = table.only(rows), tasks[rows], folds[rows], [modes[row] for row in rows]
    seen_in = grouped((mode, task) for task, each in zip(tasks.tolist(), modes, strict=True) for mode in each)
    common = {
        mode for mode, own in seen_in.items() if len(own) >= FEWEST_CASES and len(set(own)) >= FEWEST_TASKS
    }
    answers = [{mode if mode in common else None for mode in each} for each in modes]
    if not common or (guesser := _fit(table, tasks, answers)) is None:
        return None, None
    right = np.zeros(len(modes))
    for fold in tracked(np.unique(folds), "Learning modes in folds"):
        seen, scored = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        if held_out := _fit(table.only(seen), tasks[seen], [answers[row] for row in seen]):
            guesses = held_out.guesses(table.only(scored))
            right[scored] = [guess in modes[row] for row, guess in zip(scored, guesses, strict=True)]
    accuracy, commonest = float(right.mean()), max(map(len, seen_in.values())) / len(modes)
    interval = proportion(zip(tasks.tolist(), right.tolist(), strict=True)).interval
    figures = ModeFigures(sorted(common), len(modes), accuracy, interval, commonest, accuracy > commonest)
    return guesser if figures.kept else None, figures
