import json
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.sparse import hstack
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from annotator.learning.examples import gather_examples
from annotator.learning.fitting import fit_scorer
from annotator.learning.folds import deal_folds
from annotator.learning.signals import FIELDS, Row
from annotator.learning.table import Table
from annotator.model.reviews.review import RootCause
from annotator.queries.reviews import Purpose, select_reviews
from tests.learning.studies import fill, steps_of
from tests.support import store_review, store_trace


def train(cli, *options, code=0):
    return cli("train", "--out", os.environ["ANNOTATOR_DB"] + ".json", *options, code=code)


@pytest.mark.parametrize("option", ["--html", "--charts"])
def test_the_report_may_not_overwrite_the_critic(cli, tmp_path, monkeypatch, option):
    monkeypatch.chdir(tmp_path)
    # There is no study, so any work would end in another error.
    assert "a file of its own" in cli("train", "--out", "x", option, tmp_path / "x", code=2).err
    assert not (tmp_path / "x").exists()


def test_it_finds_what_was_planted_and_says_so(trained):
    *_, report = trained
    assert report["auroc"] > 0.95 > 0.7 > report["baselines"]["position"]["auroc"]
    assert report["beats_baseline"]
    assert {"again", "checked"} <= set(report["relies_on"]["words"])
    assert (report["traces"], report["steps"], report["positive_steps"]) == (40, 200, 26)
    assert (report["modes"]["modes"], report["modes"]["commonest"]) == (["1.3", "3.2"], 0.5)
    assert report["modes"]["accuracy"] > 0.8


@pytest.mark.parametrize("target", ["step", "root-cause"])
def test_labels_that_mean_nothing_are_no_better_than_the_baselines(cli, db, target):
    fill(db, honest=False)
    assert "no better than the baselines" in " ".join(train(cli, "--target", target).out.split())


def test_labels_that_follow_the_step_number_are_no_better_than_it(cli, db):
    for number in range(20):
        store_review(db, store_trace(db, f"run-{number}", 6), "ann", [(2, "1.3")])
    report = train(cli, "--json").json
    assert (report["auroc"], report["baselines"]["position"]["auroc"], report["beats_baseline"]) == (
        1,
        1,
        False,
    )


def test_a_root_cause_that_no_agent_made_is_a_miss(cli, db):
    fill(db)
    before = train(cli, "--target", "root-cause", "--json").json
    asked = steps_of([{"role": "user", "content": "Do it."}, {"role": "assistant", "content": "Done."}])
    store_review(db, store_trace(db, "vague", asked), "ann", root_cause=RootCause(0))
    after = train(cli, "--target", "root-cause", "--json").json
    assert after["top3"] == pytest.approx(before["top3"] * 20 / 21)
    assert after["hindsight"]


def test_an_outcome_needs_no_review(cli, db):
    fill(db, status="draft")
    report = train(cli, "--target", "outcome", "--json").json
    assert (report["steps"], report["positive_steps"], report["top1"]) == (150, 100, None)


def test_too_few_labels_say_how_many_more(cli, db, tmp_path):
    fill(db, range(3))
    fill(db, range(3, 30), kind="model", annotator="bot")
    message = train(cli, code=1).err
    assert (
        "has 3 traces with labelled steps, and needs at least 7 more traces; 1 more task with a faulty"
        in message
    )
    assert "27 reviews by a model (--include-models counts them)" in message
    assert not list(tmp_path.glob("*.json"))
    assert "may flatter" in train(cli, "--include-models", "--json").err


def test_root_causes_alone_point_to_their_target(cli, db):
    for number in range(12):
        store_review(db, store_trace(db, f"run-{number}"), "ann", root_cause=RootCause(1), taxonomies=())
    assert "try --target root-cause" in train(cli, code=1).err


def test_assisted_reviews_teach_but_are_not_measured_on(cli, db):
    fill(db, range(20), honest=False)
    fill(db, range(20, 80), revealed=True, assisted_by="critic 0")
    report = train(cli, "--json").json
    assert (report["traces"], report["beats_baseline"]) == (80, False)
    assert report["auroc"] < 0.8
    assert "60 traces" in report["warnings"][0]


def test_where_chooses_the_traces(cli, db):
    fill(db)
    assert train(cli, "--where", "half=1.0", "--json").json["traces"] == 15
    assert train(cli, "--where", "half!=1", "--where", "outcome=failure", "--json").json["traces"] == 10
    assert "no trace has that key" in train(cli, "--where", "halve=1", code=1).err
    assert "no trace meets" in train(cli, "--where", "half=2", code=1).err
    assert "success, failure, unknown" in train(cli, "--where", "outcome=great", code=2).err


def test_the_same_study_gives_the_same_file(trained, db, tmp_path):
    """Whatever the order of import, the hashes of strings and the number of threads."""
    fill(db, reversed(range(40)))
    command = [sys.executable, "-m", "annotator", "train", "--out", tmp_path / "again.json"]
    environment = os.environ | {"PYTHONHASHSEED": "123", "OMP_NUM_THREADS": "1"}
    subprocess.run(command, env=environment, check=True, capture_output=True)
    assert (tmp_path / "again.json").read_bytes() == trained[1].read_bytes()
    assert json.loads(trained[1].read_bytes())["critic"]["trained_on"]["annotators"] == ["ann"]


def test_it_writes_over_a_critic_and_nothing_else(cli, db, tmp_path):
    fill(db, range(12))
    (tmp_path / "notes.json").write_text("[1]")
    assert "is not a critic" in cli("train", "--out", tmp_path / "notes.json", code=2).err
    assert "that is a study" in cli("train", "--out", db.path, code=2).err
    for _ in range(2):
        cli("train", "--out", tmp_path / "new" / "critic.json")
    assert (tmp_path / "notes.json").read_text() == "[1]"


def test_runs_of_one_task_share_a_fold(db):
    for number in range(30):
        store_review(
            db, store_trace(db, f"run-{number}", task_id=f"task-{number % 10}"), "ann", [(number % 4, "1.3")]
        )
    examples = gather_examples(db, select_reviews(db, Purpose.CONSENSUS), "step", hindsight=False)
    tasks = [run.task for run in examples.runs for _ in run.labels]
    places = set(zip(tasks, deal_folds(examples.known()), strict=True))
    assert sorted(fold for _, fold in places) == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]


def test_the_saved_numbers_score_as_scikit_learn_does():
    rng = np.random.RandomState(0)
    words = [[frozenset(rng.choice(list("abcdefghij"), 3)) for _ in FIELDS] for _ in range(300)]
    signals = np.log1p(rng.rand(300, 6) * 5)
    faulty = (signals[:, 0] + ["a" in each[0] for each in words] + rng.rand(300)) > 2.2
    table = Table.of(Row(0, *each) for each in zip(words, np.expm1(signals).tolist(), strict=True))
    seen, scored = np.arange(200), np.arange(200, 300)
    scorer, _ = fit_scorer(table.only(seen), faulty[seen], seen)

    blocks = [0.3 * (signals - signals[seen].mean(axis=0)) / signals[seen].std(axis=0)]
    for field, weight in enumerate(FIELDS.values()):
        texts = [each[field] for each in words]
        blocks.append(weight * TfidfVectorizer(analyzer=list).fit(texts[:200]).transform(texts))
    matrix = hstack(blocks).tocsr()
    linear = LogisticRegression().fit(matrix[seen], faulty[seen]).predict_proba(matrix[scored])
    forest = ExtraTreesClassifier(100, min_samples_leaf=3, max_features=1 / 3, random_state=0)
    trees = forest.fit(signals[seen], faulty[seen]).predict_proba(signals[scored])
    assert scorer.scores(table.only(scored)) == pytest.approx((linear + trees)[:, 1] / 2, abs=0.005)


@pytest.mark.parametrize(
    ("source", "target", "least"),
    [
        ("openai_chat/agentprocessbench_hotpotqa.jsonl", "step", {"auroc": 0.82}),
        ("who_and_when", "root-cause", {"top1": 0.32, "top3": 0.65}),
    ],
)
def test_on_public_labels(cli, corpus, source, target, least):
    cli("import", corpus / source)
    report = train(cli, "--target", target, "--json").json
    assert report["beats_baseline"]
    assert all(report[figure] >= value for figure, value in least.items())
