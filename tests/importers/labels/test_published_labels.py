import json
from collections import Counter

import pytest

from annotator.model.rules.verdicts import Verdicts
from annotator.store.reviews.reviews import load_reviews
from annotator.store.taxonomies import load_catalog
from annotator.store.traces.traces import load_trace
from tests.support import SAMPLES, store_trace


@pytest.fixture
def saved(tmp_path):
    def save(name, records):
        (tmp_path / name).write_text(json.dumps(records))
        return tmp_path / name

    return save


def faults(db, annotator):
    catalog = load_catalog(db)
    reviews = {load_trace(db, one.trace).name: one for one in load_reviews(db, annotator=annotator)}
    return {name: [Verdicts(one, catalog).faulty(step) for step in range(4)] for name, one in reviews.items()}


def test_ratings_come_with_their_traces(cli, db):
    cli("import", SAMPLES / "agentprocessbench")
    assert faults(db, "agentprocessbench") == {
        "synthetic:0:0": [None, False, None, True],
        "synthetic:0:1": [None, False, None, False],
    }
    shown = cli("show", "synthetic:0:0", "--json")
    assert [step["agent"] for step in shown.json["steps"]] == ["user", "assistant", "search", "assistant"]
    assert "_label" not in shown.out


def test_a_failed_or_missing_model_rating_is_unknown(cli, db, saved):
    rated = {"annotator": "m", "record_id": "synthetic:0:0", "step_labels": {"1": None, "3": -1}}
    failed = {**rated, "record_id": "synthetic:0:1", "comment": "llm_annotate_failed: timeout"}
    path = saved("m.json", [{**rated, "explanations": {}}, failed])
    assert "first run `annotator import`" in cli("labels", "import", path, code=1).err
    assert "labels import" in cli("import", path, code=1).err
    cli("import", SAMPLES / "agentprocessbench")
    assert "1 record failed" in cli("labels", "import", path).err
    assert faults(db, "m") == {"synthetic:0:0": [None, None, None, True], "synthetic:0:1": [None] * 4}
    assert {review.kind for review in load_reviews(db, annotator="m")} == {"model"}


def test_agentrx_lands_only_on_its_own_run(cli, db, saved):
    def run(answer, numbered):
        said = [("system", "# Retail agent policy"), ("user", "Hello"), ("assistant", answer)]
        messages = [
            {"role": role, "content": text} | ({"index": at} if numbered else {})
            for at, (role, text) in enumerate(said, 1)
        ]
        return [{"task_id": 2, "trial": 2, "reward": 0, "traj": messages}]

    failure = {"step_number": 3, "failure_category": "invalid invocation", "failed_agent": " Assistant"}
    failures = [{**failure, "failure_id": at, "step_reason": f"reason {at}"} for at in (7, 8)]
    path = saved("truth.json", [{"trajectory_id": 2, "failures": failures, "root_cause": {"failure_id": 8}}])
    cli("import", saved("other.json", run("Another run", numbered=False)))
    assert "tau_dataset_failed.json" in cli("labels", "import", path, code=1).err
    assert "labels import" in cli("import", path, code=1).err
    cli("import", saved("own.json", run("Its own run", numbered=True)))
    cli("labels", "import", path)
    [review] = load_reviews(db)
    [label] = review.labels
    assert load_trace(db, review.trace).steps[label.step].content == "Its own run"
    assert (label.agent, label.note, review.root_cause.step) == ("assistant", "reason 7\nreason 8", 2)
    assert cli("labels", "import", path, "--json").json["unchanged"] == 1


def test_another_taxonomy_is_added_and_says_nothing_about_mast(cli, db, saved):
    store_trace(db)
    modes = {"a": "agentrx:system-failure", "b": "1.3"}
    rows = [{"annotator": name, "trace": "run-1", "step": 1, "mode": mode} for name, mode in modes.items()]
    path = saved("labels.json", [*rows, {**rows[0], "annotator": "c", "step": 99}])
    cli("labels", "import", path, code=1)
    assert "agentrx" not in load_catalog(db).latest
    assert "stay unknown" in cli("labels", "import", saved("labels.json", rows)).err
    assert [review.taxonomies for review in load_reviews(db)] == [("agentrx@1",), ("mast@3", "silent@1")]
    assert load_catalog(db).active_keys == ("mast@3", "silent@1")
    assert "agentrx" in load_catalog(db).latest


def test_agentprocessbench_as_published(cli, db, corpus):
    cli("import", corpus / "openai_chat" / "agentprocessbench_hotpotqa.jsonl")

    def ratings(annotator):
        reviews = load_reviews(db, annotator=annotator)
        return {(one.trace, label.step): label.original for one in reviews for label in one.labels}

    people = ratings("agentprocessbench")
    assert Counter(people.values()) == {"1": 499, "-1": 179, "0": 56}
    for model, kappa in (("gpt-5.2", 0.434), ("deepseek-chat", 0.4472)):
        cli("labels", "import", corpus / "labels" / f"agentprocessbench_hotpotqa__blind_{model}.jsonl")
        given = ratings(model)
        observed = sum(given[place] == rating for place, rating in people.items()) / 734
        counts = Counter(given.values())
        chance = sum(counts[rating] for rating in people.values()) / 734**2
        assert (observed - chance) / (1 - chance) == pytest.approx(kappa, abs=5e-5)
    catalog = load_catalog(db)
    actual, predicted = (
        {
            (one.trace, step)
            for one in load_reviews(db, annotator=name)
            for step in Verdicts(one, catalog).faulty_steps
        }
        for name in ("agentprocessbench", "gpt-5.2")
    )
    assert (len(actual & predicted), len(predicted), len(actual)) == (64, 80, 179)


def test_agentrx_as_published(cli, db, corpus):
    path = corpus / "labels" / "agentrx_tau_ground_truth.json"
    cli("import", corpus / "tau_bench" / "tau_dataset_failed.json")
    summary = cli("labels", "import", path, "--json").json
    assert (summary["added"], summary["labels"], summary["root_causes"]) == (29, 39, 29)
    rows = cli("labels", "list", "--json", "--trace", "retail-2-trial-2").json
    assert {(row["step"], row["mode"]) for row in rows if row["mode"]} == {
        (2, "agentrx:instruction-adherence"),
        (6, "agentrx:misread-tool-output"),
    }
    assert {row["step"] for row in rows if row["root_cause"]} == {6}
