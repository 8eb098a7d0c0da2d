from dataclasses import replace

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from annotator.learning.baselines import standing_of
from annotator.learning.folds import deal_folds
from annotator.reports.critic.standing import standing_table, verdict
from annotator.stats.ranking import LabelledSteps


def runs_with(causes, length=6):
    """A task for each run, whose one faulty step is its cause."""
    rows = [(step == cause, step, run, run) for run, cause in enumerate(causes) for step in range(length)]
    return LabelledSteps.of(*zip(*rows, strict=True))


@pytest.mark.parametrize("within_runs", [False, True])
@pytest.mark.parametrize("cause", [0, 3, 5])
def test_a_habit_of_position_matches_a_perfect_critic(cause, within_runs):
    known = runs_with([cause] * 15)
    standing = standing_of(known.faulty.astype(float), known, None, within_runs=within_runs)
    position, chance = (standing.baselines[name].ranking for name in ("position", "chance"))
    assert (position.auroc, position.top1, standing.beats_baseline) == (1, 1, False)
    assert (chance.auroc, chance.top1, chance.top3) == pytest.approx((0.5, 1 / 6, 3 / 6))
    assert verdict(standing).endswith("no clear lead over the step number alone.")


@pytest.mark.parametrize("within_runs", [False, True])
def test_a_critic_that_reads_the_steps_wins_and_noise_seldom_does(within_runs):
    wins = []
    for seed in range(100):
        random = np.random.RandomState(seed)
        known = runs_with(random.randint(0, 6, 20))
        noise = random.rand(len(known.steps))
        both = (
            standing_of(each, known, None, within_runs=within_runs) for each in (noise, noise + known.faulty)
        )
        wins.append([each.beats_baseline for each in both])
    by_noise, by_reading = np.sum(wins, axis=0)
    assert by_noise <= 3
    assert by_reading >= 97


def test_task_text_matches_scikit_learn_on_every_row():
    random = np.random.RandomState(0)
    failed = random.rand(40) < 0.5
    tasks = [
        f"{'refund' if random.rand() < 0.2 + 0.6 * each else 'book'} seat{n % 7} no{n}"
        for n, each in enumerate(failed)
    ]
    rows = [(failed[run], step, run, run) for run in range(40) for step in range(1 + run % 3)]
    known = LabelledSteps.of(*zip(*rows, strict=True))
    texts, tested = [tasks[run] for run in known.runs], known.tasks >= 15
    words = TfidfVectorizer(sublinear_tf=True).fit(tasks).transform(texts)
    model, folds = LogisticRegression(), PredefinedSplit(deal_folds(known))
    expected = cross_val_predict(model, words, known.faulty, cv=folds, method="predict_proba")[:, 1]
    scores = random.rand(len(rows))
    standing = standing_of(scores, known, texts, within_runs=False, tested=tested)
    assert standing.ranking.auroc == pytest.approx(roc_auc_score(known.faulty[tested], scores[tested]))
    assert standing.baselines["task_text"].ranking.auroc == pytest.approx(
        roc_auc_score(known.faulty[tested], expected[tested]), abs=0.005
    )


def test_a_baseline_cannot_learn_a_task_by_heart():
    rows = [(run // 4 % 2, 0, run, run // 4) for run in range(80)]
    known = LabelledSteps.of(*zip(*rows, strict=True))
    standing = standing_of(np.zeros(80), known, [f"task{n}" for n in known.tasks], within_runs=False)
    assert standing.baselines["task_text"].ranking.auroc == pytest.approx(0.5, abs=0.1)


def test_only_the_tested_tasks_can_miss():
    known = replace(runs_with([9, 9, *range(6)]), missed=[0, 1])
    standing = standing_of(known.faulty.astype(float), known, None, within_runs=True, tested=known.tasks > 0)
    assert standing.ranking.top1 == 6 / 7


@pytest.mark.parametrize("target", ["outcome", "step", "root-cause"])
@pytest.mark.parametrize("causes", [[1], [9, 9], [1, 9], [0, 1, 2, 3]])
def test_few_tasks_and_no_words_give_no_verdict(causes, target):
    known = runs_with(causes)
    texts = [""] * len(known.steps)
    standing = standing_of(known.faulty.astype(float), known, texts, within_runs=target == "root-cause")
    assert not standing.beats_baseline
    assert verdict(standing).startswith("It cannot be told from the baselines")
    table = standing_table(standing, target)
    assert [len(row) for row in table.rows] == [len(table.columns)] * 4
