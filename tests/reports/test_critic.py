import json

import pytest

from tests.export.exporting import documented_split
from tests.support import store_review, store_trace

LABELS = [0, 0, 1, 0, 1, 0, 1, 1, 0, 1]
SCORES = [0.05, 0.15, 0.25, 0.35, 0.55, 0.55, 0.75, 0.85, 0.95, 0.97]
FULL = "trace,step,task_id,split,label,score"
RATES = ("--recovery-rate", "50%", "--disruption-rate", "0.25")


@pytest.fixture
def write(tmp_path):
    def write(*lines):
        path = tmp_path / "scores.csv"
        path.write_text("\n".join(lines) + "\n")
        return path

    return write


def reference(split, labels=LABELS):
    rows = enumerate(zip(labels, SCORES, strict=True))
    return [f"{split}{n},0,{split}{n},{split},{label},{score}" for n, (label, score) in rows]


def setting(report, threshold, min_step):
    (row,) = (row for row in report["sweep"] if (row["threshold"], row["min_step"]) == (threshold, min_step))
    return row["fires_in_failing"], row["fires_in_succeeding"], row["net_effect"]


def test_reference_figures_need_no_study(cli, write, study_path):
    flipped = [1 - label for label in LABELS]
    report = cli("critic", write(FULL, *reference("train", flipped), *reference("test")), "--json").json
    assert (report["auroc"], report["brier"], report["ece"]) == pytest.approx((0.74, 0.22034, 0.272))
    assert report["splits"]["train"]["auroc"] == pytest.approx(0.26)
    assert report["temperature"]["value"] is None
    assert not study_path.exists()


def test_the_temperature_comes_from_validation_and_is_assessed_on_test(cli, write):
    path = write(FULL, *reference("val"), "a,0,a,test,1,0.9")
    temperature = cli("critic", path, "--json").json["temperature"]
    assert temperature["value"] == pytest.approx(2.240977, abs=1e-5)
    assert temperature["after"]["ece"] == pytest.approx(1 / (1 + 9 ** (1 / 2.240977)), abs=1e-5)


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ([FULL, *reference("train")], "these are training rows"),
        ([FULL, *reference("validation")], "no labelled test rows to assess it on"),
        (["trace,step,label,score", "a,0,1,0.5"], "may include training rows"),
        ([FULL, "a,0,t,train,1,0.5", "b,0,t,test,1,0.5"], "1 task in more than one split"),
    ],
)
def test_weak_splits_are_named(cli, write, lines, said):
    assert said in cli("critic", write(*lines), "--markdown").out


def test_sweep_and_net_effect(cli, write):
    runs = {"a": (1, 0.9, 0.1), "b": (1, 0.1, 0.7), "c": (1, 0.5, 0.5), "d": (0, 0.8, 0.1)}
    rows = [f"{name},{n},{name},test,{run[0]},{run[n + 1]}" for name, run in runs.items() for n in (0, 1)]
    report = cli("critic", write(FULL, *rows), *RATES, "--json").json
    assert setting(report, 0.5, 0) == pytest.approx((2 / 3, 1, (2 * 0.5 - 0.25) / 4))
    assert setting(report, 0.5, 1) == pytest.approx((1 / 3, 0, 0.5 / 4))
    assert (report["effect"]["chosen_on"], report["effect"]["best"]["threshold"]) == ("test", 0.45)

    path = write(FULL, *rows, "v,0,v,validation,1,0.78", "w,0,w,validation,0,0.72")
    effect = cli("critic", path, *RATES, "--json").json["effect"]
    assert (effect["chosen_on"], effect["best"]["threshold"]) == ("validation", 0.75)
    assert effect["best"]["net_effect"] == pytest.approx((0.5 - 0.25) / 4)
    useless = cli("critic", path, "--recovery-rate", "0", "--disruption-rate", "0.2", "--markdown")
    assert "no setting is estimated to do better" in useless.out


def test_outcomes_and_splits_come_from_the_study(db, cli, write):
    traces = [store_trace(db, f"r{n}", success=None if n == 0 else n % 2 == 0) for n in range(60)]
    rows = [{"trace": each.name, "step": 1, "score": 0.2 if each.success else 0.8} for each in traces]
    report = cli("critic", write(*map(json.dumps, rows)), "--json").json
    assert (report["unknown"], report["labels_from"], report["splits"]["train"]["auroc"]) == (1, "study", 1)
    assert report["splits"]["test"]["rows"] == sum(
        documented_split(each.task_id) == "test" for each in traces[1:]
    )


def test_step_labels_are_the_consensus_and_unlabelled_steps_can_fire(db, cli, write):
    trace = store_trace(db, "a", success=False)
    store_trace(db, "b", success=True)
    store_review(db, trace, "ann1", [(1, "1.3"), (2, "1.3")])
    store_review(db, trace, "ann2", [(1, "1.3")])
    path = write("trace,step,score,split", "a,0,0.1,test", "a,1,0.6,test", "a,2,0.9,test", "b,0,0.9,test")
    report = cli("critic", path, "--target", "step", "--json").json
    assert (report["unknown"], report["brier"]) == (2, pytest.approx((0.01 + 0.16) / 2))
    assert setting(report, 0.8, 0) == (1, 1, None)


def test_a_contradiction_is_reported(db, cli, write):
    store_trace(db, "a", success=False)
    store_trace(db, "b", success=False)
    result = cli("critic", write("trace,step,score,label", "a,0,0.1,1", "b,0,0.2,0"), "--json")
    assert result.json["contradictions"] == 1
    assert "contradicts 1 label in the file (line 3)" in result.err


def test_rates_from_two_collections_and_the_page(db, cli, write, tmp_path):
    for arm, outcomes in {"base": "001111", "with": "100111"}.items():
        for n, success in enumerate(outcomes):
            store_trace(db, f"{arm}{n}", collection=arm, task_id=f"t{n}", success=success == "1")
    path, page = write("trace,step,score,split", "base0,0,0.9,test", "base2,0,0.3,test"), tmp_path / "c.html"
    effect = cli("critic", path, "--compare", "base", "with", "--json", "--html", page).json["effect"]
    assert (effect["recovery_rate"], effect["disruption_rate"]) == (0.5, 0.25)
    assert page.read_text().count("<svg") == 3
    assert "over all pairs" in page.read_text()
    assert "picked on the runs that it is shown on" in page.read_text()


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("a,1,2.5,0,test", "logit"),
        ("a,1,-0.1,0,test", "outside 0 to 1"),
        ("a,1,NaN,0,test", "not a number"),
        ("a,1,,0,test", "score is missing"),
        ("main/a,0,0.5,0,test", "already have a score on line 2"),
        ("z,0,0.5,0,test", "no trace is called 'z'"),
        ("a,4,0.5,0,test", "steps 0 to 3"),
        ("a,1,0.5,-1,test", "neither true nor false"),
        ("a,1,0.5,1,test", "--target step"),
        ("a,1,0.5,0,train", "in test on line 2"),
        ("a,1,0.5,0,", "split is missing"),
        ("a,1,0.5,0,holdout", "not one of"),
    ],
)
def test_a_bad_row_is_refused_by_line(db, cli, write, row, said):
    store_trace(db, "a")
    error = cli("critic", write("trace,step,score,label,split", "a,0,0.5,0,test", row), code=1).err
    assert "line 3" in error
    assert said in error


def test_files_with_nothing_to_assess(cli, write):
    assert "no scores" in cli("critic", write("trace,step,score"), code=1).err
    assert "needs a study" in cli("critic", write("trace,step,score", "a,0,0.5"), code=1).err
    assert "NaN" in cli("critic", write('{"trace": "a", "step": 0, "score": NaN}'), code=1).err


@pytest.mark.parametrize(
    "options", [("--target", "run"), RATES[:2], ("--compare", "a", "b", *RATES), ("--label", "--json")]
)
def test_wrong_calls(db, cli, write, options):
    assert options[0] in cli("critic", write(FULL, *reference("test")), *options, code=2).err


def test_labelling_follows_each_traces_highest_score(db, cli, write, monkeypatch):
    for name in "abcd":
        store_trace(db, name)
    seen = []

    def read_all(session, greeting):
        opened = map(session.open, session.home.walk(None, 1))
        seen.extend((each.trace.name, each.editor.review.selection) for each in opened)
        session.saver.close()

    monkeypatch.setattr("annotator.tui.launch.label", read_all)
    cli("critic", write("trace,step,score", "a,0,0.6", "b,0,0.1", "b,1,0.9", "c,0,0.7"), "--label")
    assert seen == [(name, "scores") for name in "bca"]
