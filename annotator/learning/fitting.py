"""The one recipe, for every data set. scikit-learn fits it, and only numbers are kept.

The score is the mean of a logistic regression, on TF-IDF and the signals, and 100 extremely randomised trees
on the signals; past 20,000 steps, 30 trees learn from a sample of that size.
"""

import warnings
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from threadpoolctl import ThreadpoolController

from annotator.learning.models import Forest, Linear, Scorer, WordWeights, inverse_lengths, standardised
from annotator.learning.signals import FIELDS
from annotator.learning.table import Table, WordTable
from annotator.stats.ratings import Flags, Floats, Integers

#: Bounds on the time to train and the size of the file.
_STEPS_PER_FOREST, _STEPS_PER_TREE, _MOST_WORDS = 20_000, 4_000, 20_000
_DIGITS = 5
_THREADS = ThreadpoolController()


def _plain(values: Any) -> Any:
    # Adding 0 turns -0.0 into 0.0.
    return (np.round(values, _DIGITS) + 0.0).tolist()


def _tf_idf(table: WordTable, tasks: Integers) -> tuple[list[str], Floats, csr_array]:
    """Only words of two tasks or more, as the others could only tell which task it is."""
    size, present = len(tasks), table.present
    spread = (csr_array((np.ones(size), (tasks, np.arange(size)))) @ present).indices
    tasks_with = np.bincount(spread, minlength=len(table.words))
    commonest = np.argsort(-tasks_with, kind="stable")[:_MOST_WORDS]
    columns = np.sort(commonest[tasks_with[commonest] > 1])
    present = present[:, columns]
    kept = WordTable.of([table.words[column] for column in columns], present)
    rarity = np.log((1 + size) / (1 + np.bincount(present.indices, minlength=len(columns)))) + 1
    values = rarity[present.indices] * np.repeat(
        inverse_lengths(*kept.sums(rarity**2)), np.diff(present.indptr)
    )
    return kept.words, rarity, csr_array((values, present.indices, present.indptr), shape=present.shape)


def fit_linear(table: Table, tasks: Integers, answers: list[Flags]) -> Linear:
    """One output for each list of answers, which must have both values."""
    means, spreads = _plain(table.signals.mean(axis=0)), _plain(table.signals.std(axis=0) + 1e-3)
    texts = {name: _tf_idf(field, tasks) for name, field in table.fields.items()}
    blocks = [csr_array(standardised(table.signals, means, spreads))]
    blocks += [FIELDS[name] * matrix for name, (_, _, matrix) in texts.items()]
    matrix = hstack(blocks, format="csr")
    # Sums on several threads end in other digits, and the file must not depend on the number of cores.
    with _THREADS.limit(limits=1), warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        fitted = [LogisticRegression(max_iter=60, tol=3e-4).fit(matrix, each) for each in answers]
    ends = np.cumsum([block.shape[1] for block in blocks])
    own, *of_words = np.split(np.vstack([each.coef_ for each in fitted]), ends[:-1], axis=1)
    fields = {
        name: WordWeights(words, _plain(rarity), _plain(weights))
        for (name, (words, rarity, _)), weights in zip(texts.items(), of_words, strict=True)
    }
    return Linear(means, spreads, _plain([each.intercept_[0] for each in fitted]), _plain(own), fields)


def _fit_forest(signals: Floats, faulty: Flags) -> tuple[Forest, Floats]:
    """With how much it relies on each signal."""
    sampled = {"bootstrap": True, "max_samples": _STEPS_PER_TREE} if len(faulty) > _STEPS_PER_TREE else {}
    trees, leaf = (100, 3) if len(faulty) <= _STEPS_PER_FOREST else (30, 12)
    fitted = ExtraTreesClassifier(trees, min_samples_leaf=leaf, max_features=1 / 3, random_state=0, **sampled)
    drawn = np.random.RandomState(0).permutation(len(faulty))[:_STEPS_PER_FOREST]
    # However rare a label is, the forest must meet it.
    drawn = np.union1d(drawn, np.unique(faulty, return_index=True)[1])
    fitted.fit(signals[drawn], faulty[drawn])
    forest = Forest([], [], [], [], [])
    for tree in (each.tree_ for each in fitted.estimators_):
        start, is_leaf = len(forest.value), tree.children_left < 0
        forest.roots.append(start)
        forest.signal.extend(np.where(is_leaf, 0, tree.feature).tolist())
        forest.value.extend(_plain(np.where(is_leaf, tree.value[:, 0, 1], tree.threshold)))
        forest.low.extend(np.where(is_leaf, 0, start + tree.children_left).tolist())
        forest.high.extend(np.where(is_leaf, 0, start + tree.children_right).tolist())
    return forest, fitted.feature_importances_


def fit_scorer(table: Table, faulty: Flags, tasks: Integers) -> tuple[Scorer, Floats]:
    """With each signal's share of the forest's decrease in impurity."""
    forest, reliance = _fit_forest(table.signals, faulty)
    return Scorer(fit_linear(table, tasks, [faulty]), forest), reliance
