from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from annotator.stats.ranking import LabelledSteps, can_be_compared, lead, merit, ranking


def sample(seed):
    """Two sets of scores with many ties, for runs of 1 to 5 steps. Two runs have their fault elsewhere."""
    random = np.random.RandomState(seed)
    places = [(step, run, run // 2) for run in range(24) for step in range(random.randint(1, 6))]
    known = LabelledSteps.of(random.rand(len(places)) < 0.3, *zip(*places, strict=True))
    return *random.randint(0, 3, (2, len(places))).astype(float), replace(known, missed=[0, 3])


def by_every_order(scores, known, guesses, without=None):
    chances = [0.0 for task in known.missed if task != without]
    for run in set(known.runs[known.faulty & (known.tasks != without)]):
        orders = permutations(np.flatnonzero(known.runs == run))
        best = [sorted(order, key=lambda row: -scores[row])[:guesses] for order in orders]
        chances.append(np.mean([known.faulty[each].any() for each in best]))
    return np.mean(chances)


def plain_merit(scores, known, within_runs, without=None):
    if within_runs:
        return np.mean([by_every_order(scores, known, guesses, without) for guesses in (1, 3)])
    return roc_auc_score(known.faulty[known.tasks != without], scores[known.tasks != without])


@pytest.mark.parametrize("seed", range(8))
def test_figures_match_scikit_learn_and_every_order_of_ties(seed):
    scores, _, known = sample(seed)
    found = ranking(scores, known)
    assert found.auroc == pytest.approx(roc_auc_score(known.faulty, scores))
    assert (found.top1, found.top3) == pytest.approx([by_every_order(scores, known, k) for k in (1, 3)])
    assert found.top1_interval[0] <= found.top1 <= found.top1_interval[1]


@pytest.mark.parametrize("within_runs", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_lead_matches_really_leaving_each_task_out(seed, within_runs):
    scores, rival, known = sample(seed)
    tasks = {*known.tasks[known.faulty], *known.missed} if within_runs else set(known.tasks)
    own, other = (
        np.array([plain_merit(each, known, within_runs, task) for task in (None, *tasks)])
        for each in (scores, rival)
    )
    whole, without = merit(scores, known, within_runs=within_runs)
    assert [whole, *sorted(without)] == pytest.approx([own[0], *sorted(own[1:])])
    gap, count = own - other, len(tasks)
    error = stats.sem(count * gap[0] - (count - 1) * gap[1:])
    ahead, bounds = lead(scores, rival, known, within_runs=within_runs)
    assert (ahead, *bounds) == pytest.approx((gap[0], *stats.t.interval(0.95, count - 1, gap[0], error)))


def test_a_part_keeps_only_its_own_missed_runs():
    _, _, known = sample(0)
    known = replace(known, missed=[0, 3, 99])
    assert known.only(known.tasks > 1).missed == [3, 99]


def test_there_is_nothing_to_guess_among_the_steps_of_an_outcome():
    known = LabelledSteps.of([True, True, False, False], [0, 1, 0, 1], "aabb", "aabb")
    found = ranking(np.array([0.9, 0.4, 0.5, 0.1]), known)
    assert (found.auroc, found.top1, found.top3) == (0.75, None, None)


@pytest.mark.parametrize(
    ("faulty", "clean", "enough"), [(5, 5, True), (4, 9, False), (9, 4, False), (0, 0, False)]
)
def test_a_comparison_takes_five_tasks_with_each_label(faulty, clean, enough):
    each = range(faulty + clean)
    assert can_be_compared(LabelledSteps.of([n < faulty for n in each], each, each, each)) == enough
