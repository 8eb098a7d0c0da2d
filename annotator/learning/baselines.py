"""A critic beside guesses that read no step. A data set's habits can give those a good figure too."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from annotator.learning.folds import deal_folds, held_out
from annotator.model.shape import Inline
from annotator.stats.ranking import Bounds, LabelledSteps, Ranking, can_be_compared, lead, merit, ranking
from annotator.stats.ratings import Flags, Floats, Integers, numbered

#: How many steps at the overall rate each step number's own rate is mixed with.
_PRIOR_STEPS = 10


@dataclass(frozen=True, slots=True)
class Baseline:
    ranking: Inline[Ranking]
    lead: float | None
    """How far the critic is ahead of it: in AUROC, or for root causes in the mean of `top1` and `top3`."""
    lead_interval: Bounds | None

    @property
    def beaten(self) -> bool:
        return self.lead_interval is not None and self.lead_interval[0] > 0


@dataclass(frozen=True, slots=True)
class Standing:
    ranking: Inline[Ranking]
    baselines: dict[str, Baseline]
    """`position`, `chance` and, if the tasks' text is known, `task_text`."""
    beats_baseline: bool
    """Whether the 95% interval of its lead over every baseline is above 0."""


def _by_position(known: LabelledSteps, folds: Integers) -> list[Floats]:
    """Later steps first, earlier steps first, and how often a step with that number is faulty."""
    number = np.unique(known.steps, return_inverse=True)[1]

    def rates(seen: Flags, scored: Flags) -> Floats:
        faults, steps = (np.bincount(number, rows) for rows in (seen & known.faulty, seen))
        smoothed: Floats = (faults + _PRIOR_STEPS * known.faulty[seen].mean()) / (steps + _PRIOR_STEPS)
        return smoothed[number[scored]]

    later = known.steps.astype(np.float64)
    return [later, -later, held_out(rates, known, folds)]


def _by_task_text(known: LabelledSteps, texts: Sequence[str], folds: Integers) -> Floats:
    distinct, text = list(dict.fromkeys(texts)), numbered(texts)
    try:
        words = TfidfVectorizer(sublinear_tf=True).fit_transform(distinct)
    except ValueError:  # No task has a word.
        return np.zeros(len(texts))

    def predict(seen: Flags, scored: Flags) -> Floats:
        # One row for each text and label, as heavy as the steps that it stands for.
        cases, counts = np.unique(2 * text[seen] + known.faulty[seen], return_counts=True)
        model = LogisticRegression(max_iter=1_000)
        model.fit(words[cases // 2], cases % 2, sample_weight=counts)
        chances: Floats = model.predict_proba(words)[text[scored], 1]
        return chances

    return held_out(predict, known, folds)


def standing_of(
    scores: Floats,
    known: LabelledSteps,
    task_texts: Sequence[str] | None,
    *,
    within_runs: bool,
    tested: Flags | None = None,
    seed: int = 0,
) -> Standing:
    """The baselines are cross-validated on all the steps, and every figure is of the `tested` ones.

    `task_texts` has each step's task. `within_runs` is for root causes, which are sought one run at a time.
    """
    tested = np.ones(len(scores), dtype=bool) if tested is None else tested
    folds, shown, own = deal_folds(known, seed), known.only(tested), scores[tested]
    comparable = can_be_compared(shown)
    positions = [each[tested] for each in _by_position(known, folds)]
    if min(shown.tasks_with(True), shown.tasks_with(False)) > 1:
        # The best of them, chosen after the fact, which can only count against the critic.
        positions.sort(key=lambda each: -merit(each, shown, within_runs=within_runs)[0])
    rivals = {"position": positions[0]}
    if task_texts is not None:
        rivals["task_text"] = _by_task_text(known, task_texts, folds)[tested]
    rivals["chance"] = np.zeros(len(own))
    baselines = {
        name: Baseline(
            ranking(rival, shown),
            *(lead(own, rival, shown, within_runs=within_runs) if comparable else (None, None)),
        )
        for name, rival in rivals.items()
    }
    return Standing(ranking(own, shown), baselines, all(each.beaten for each in baselines.values()))
