"""Cross-validation by task: no step is scored by a model that has seen any run of its task."""

from collections.abc import Callable

import numpy as np

from annotator.model.progress import tracked
from annotator.stats.ranking import LabelledSteps
from annotator.stats.ratings import Flags, Floats, Integers

FOLDS = 5


def deal_folds(known: LabelledSteps, seed: int = 0) -> Integers:
    """Each step's fold. Tasks are dealt in order of how faulty they are, so that the folds are alike."""
    task = np.unique(known.tasks, return_inverse=True)[1]
    shares = np.bincount(task, known.faulty) / np.bincount(task)
    random = np.random.RandomState(seed)
    order = np.lexsort((random.permutation(len(shares)), shares))
    places = np.concatenate([random.permutation(FOLDS) for _ in range(0, len(order), FOLDS)])
    folds: Integers = places[np.argsort(order)][task]
    return folds


def held_out(predict: Callable[[Flags, Flags], Floats], known: LabelledSteps, folds: Integers) -> Floats:
    """`predict` is given the steps to learn from and the steps to score. With one label it is not asked."""
    scores = np.full(len(folds), 0.5)
    for fold in tracked(np.unique(folds), "Cross-validating folds"):
        scored = folds == fold
        if len(np.unique(known.faulty[~scored])) == 2:
            scores[scored] = predict(~scored, scored)
    return scores
