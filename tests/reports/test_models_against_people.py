import json
import random

import pytest
from sklearn.metrics import cohen_kappa_score, precision_recall_fscore_support

from annotator.model.reviews.review import WHOLE_TRACE, RootCause, Ruling
from annotator.workflows.importing.demo import build_demo
from tests.support import store_review, store_trace

COUNTS = ("true_positives", "false_positives", "false_negatives", "true_negatives")
RULING = {"role": "adjudication", "revealed": True, "whole_trace": False}


def counts(figure):
    return tuple(figure[key] for key in COUNTS)


def scored(cli, *options):
    return cli("agree", "--json", *options).json["models"]["judge"]


def words(result):
    return " ".join(result.out.split())


def test_scores_match_scikit_learn_with_one_person_and_partial_coverage(db, cli):
    draw, pairs = random.Random(1), {"1.3": [], "2.6": [], "any": []}
    for number in range(12):
        trace, last = store_trace(db, f"t{number}", 9), draw.randrange(3, 9)
        person = {(step, mode) for step in range(last + 1) for mode in ("1.3", "2.6") if draw.random() < 0.2}
        judge = {(step, mode) for step in range(9) for mode in ("1.3", "2.6") if draw.random() < 0.3}
        store_review(db, trace, "a", person, covered=((0, last),))
        store_review(db, trace, "judge", judge, kind="model")
        for step in range(last + 1):
            for mode in ("1.3", "2.6"):
                pairs[mode].append(((step, mode) in person, (step, mode) in judge))
            pairs["any"].append(tuple(any(at == step for at, _ in side) for side in (person, judge)))
    report = scored(cli)
    overall = report["overall"]["step"]
    for figure, answers in [
        (report["step"]["1.3"], pairs["1.3"]),
        (overall["any_fault"], pairs["any"]),
        (overall["micro"], pairs["1.3"] + pairs["2.6"]),
    ]:
        sides = list(zip(*answers, strict=True))
        expected = precision_recall_fscore_support(*sides, average="binary")[:3]
        assert [figure[key] for key in ("precision", "recall", "f1")] == pytest.approx(expected)
        if figure is not overall["micro"]:
            assert (figure["kappa"], figure["units"]) == (
                pytest.approx(cohen_kappa_score(*sides)),
                len(answers),
            )
    assert (report["step"]["1.1"]["f1"], report["step"]["1.1"]["reason"]) == (None, "neither side marked it")


def test_a_tie_is_missing_until_it_is_adjudicated(db, cli):
    trace = store_trace(db)
    store_review(db, trace, "a", [(0, "1.3")])
    store_review(db, trace, "b")
    store_review(db, trace, "judge", [(0, "1.3")], kind="model")
    assert counts(scored(cli)["step"]["1.3"]) == (0, 0, 0, 3)
    assert counts(scored(cli, "--annotator", "a")["step"]["1.3"]) == (1, 0, 0, 3)
    store_review(db, trace, "lead", covered=((0, 0),), **RULING)
    report = scored(cli, "--annotator", "judge")
    assert counts(report["step"]["1.3"]) == (0, 1, 0, 3)
    assert counts(report["trace"]["1.3"]) == counts(report["overall"]["trace"]["any_fault"]) == (0, 1, 0, 0)


@pytest.mark.parametrize(("side", "expected"), [("b", (0, 0, 0, 1)), ("judge", (0, 0, 1, 0))])
def test_an_adjudication_that_follows_a_model_is_no_reference(db, cli, side, expected):
    trace = store_trace(db)
    store_review(db, trace, "a", [(None, "1.3")])
    store_review(db, trace, "judge", kind="model")
    store_review(db, trace, "lead", [Ruling(None, WHOLE_TRACE, "1.3", True, side)], covered=(), **RULING)
    assert counts(scored(cli)["overall"]["trace"]["any_fault"]) == expected


def test_assisted_failed_and_example_traces_are_counted_and_not_scored(db, cli):
    good, assisted, failed, example = (store_trace(db, name) for name in "wxyz")
    for trace in (good, failed, example):
        store_review(db, trace, "a", [(0, "1.3")])
    store_review(db, good, "a", [(1, "1.3")], revealed=True)
    store_review(db, assisted, "a", [(0, "1.3")], revealed=True)
    store_review(db, failed, "judge", kind="model", status="skipped")
    for trace in (good, assisted, example):
        store_review(db, trace, "judge", [(0, "1.3")], kind="model")
    elsewhere = store_trace(db, "other", collection="other")
    store_review(db, elsewhere, "judge", kind="model", examples=(example.id,))
    report = scored(cli, "--collection", "main")
    assert counts(report["step"]["1.3"]) == (1, 0, 0, 3)
    assert report["left_out"] == {"failed": 1, "examples": 1, "no_reference": 1}
    assert "1 failed review, 1 trace that it was given as an example" in words(cli("agree"))


def test_root_causes_and_trace_length(db, cli):
    for steps, cause in [(10, 2), (11, 3), (30, 9), (101, None)]:
        trace = store_trace(db, f"t{steps}", steps)
        store_review(db, trace, "a", root_cause=RootCause(2))
        store_review(db, trace, "judge", kind="model", root_cause=cause and RootCause(cause))
    report = scored(cli)
    cause = report["root_cause"]
    assert [cause[key] for key in ("accuracy", "within_one", "traces", "unanswered")] == [1 / 3, 2, 3, 1]
    assert [
        (band["min_steps"], band["max_steps"], band["traces"], band["root_cause"]["accuracy"])
        for band in report["by_length"]
    ] == [(1, 10, 1, 1), (11, 30, 2, 0), (101, None, 1, None)]


def test_a_newcomer_to_the_demo_gets_scores(db, cli, tmp_path):
    build_demo(db)
    assert "No scores until a person completes" in words(cli("agree"))
    (tmp_path / "own.csv").write_text("annotator,trace,step,mode\nann,demo/invoice-rounding,7,1.1\n")
    cli("labels", "import", tmp_path / "own.csv")
    plain = cli("agree")
    assert "model-labelled-a found 1 of 1 faulty step, and marked 1 more, against ann on 1 trace" in words(
        plain
    )
    assert "Any fault, by step" in plain.out
    cli("agree", "--html", tmp_path / "page.html")
    for text in (words(cli("agree", "--full")), (tmp_path / "page.html").read_text(encoding="utf-8")):
        assert "Models by mode" in text
        assert "Models by trace length" in text


def check_agentprocessbench(cli):
    """The counts are the data set's; the three-class kappas were computed independently."""
    models = cli("agree", "--json").json["models"]
    judge = models["gpt-5.2"]
    for figure in (judge["step"]["agentprocessbench:incorrect"], judge["overall"]["step"]["any_fault"]):
        assert (figure["precision"], figure["recall"], figure["units"]) == (64 / 80, 64 / 179, 734)
    for name, expected in {"gpt-5.2": (0.434, 0.7207), "deepseek-chat": (0.4472, 0.7439)}.items():
        sets = models[name]["overall"]["step"]["label_sets"]
        assert (sets["kappa"], sets["percent_agreement"]) == pytest.approx(expected, abs=5e-5)


def test_agentprocessbench(cli, corpus):
    cli("import", corpus / "openai_chat" / "agentprocessbench_hotpotqa.jsonl")
    for path in corpus.glob("labels/agentprocessbench_*.jsonl"):
        cli("labels", "import", path)
    check_agentprocessbench(cli)


def test_agentprocessbench_as_plain_label_files(cli, corpus, tmp_path):
    def records(path):
        return [json.loads(line) for line in path.read_bytes().splitlines()]

    def write(name, rows):
        (tmp_path / name).write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
        return tmp_path / name

    def import_labels(annotator, labelled, *options):
        rows = [
            {
                "annotator": annotator,
                "trace": name,
                "step": int(step),
                "mode": "1.1" if rating == -1 else "none",
            }
            for name, record in labelled.items()
            for step, rating in record["step_labels"].items()
        ]
        cli("labels", "import", write("labels.jsonl", rows), "--listed-steps-only", *options)

    people = {
        "{data_source}:{query_index}:{sample_index}".format(**record): record
        for record in records(corpus / "openai_chat" / "agentprocessbench_hotpotqa.jsonl")
    }
    traces = [
        {"name": name, "steps": [{"agent": each["role"], "content": "text"} for each in record["messages"]]}
        for name, record in people.items()
    ]
    cli("import", write("traces.jsonl", traces))
    import_labels("people", people)
    judged = records(corpus / "labels" / "agentprocessbench_hotpotqa__blind_gpt-5.2.jsonl")
    import_labels("judge", {record["record_id"]: record for record in judged}, "--kind", "model")
    assert counts(scored(cli)["step"]["1.1"]) == (64, 80 - 64, 179 - 64, 734 - 179 - 16)
