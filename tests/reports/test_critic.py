import json

import pytest
from sklearn.metrics import roc_auc_score

from annotator.model.reviews.review import RootCause
from annotator.model.traces.trace import Part, Step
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


def run(name, label, scores, split="test"):
    return [f"{name},{step},{name},{split},{label},{score}" for step, score in enumerate(scores)]


def words(result):
    return " ".join(result.out.split())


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
    rows = [row for name, (label, *scores) in runs.items() for row in run(name, label, [*scores, 0])]
    report = cli("critic", write(FULL, *rows), *RATES, "--json").json
    assert setting(report, 0.5, 0) == pytest.approx((2 / 3, 1, (2 * 0.5 - 0.25) / 4))
    assert setting(report, 0.5, 1) == pytest.approx((1 / 3, 0, 0.5 / 4))
    assert (report["effect"]["chosen_on"], report["effect"]["best"]["threshold"]) == ("test", 0.45)

    path = write(FULL, *rows, *run("v", 1, [0.78, 0], "validation"), *run("w", 0, [0.72, 0], "validation"))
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


def test_the_step_number_is_no_better_than_the_baselines(cli, write):
    lengths = [2 + n % 3 + 3 * (n % 2) for n in range(20)]
    runs = [run(f"t{n}", n % 2, [step / 10 for step in range(size)]) for n, size in enumerate(lengths)]
    path = write(FULL, *(row for each in runs for row in each))
    report = cli("critic", path, "--json").json
    labels, steps = zip(*((n % 2, at) for n, size in enumerate(lengths) for at in range(size)), strict=True)
    assert report["auroc"] == pytest.approx(roc_auc_score(labels, steps))
    assert report["baselines"]["position"]["auroc"] >= report["auroc"] - 1e-12
    assert (list(report["baselines"]), report["beats_baseline"]) == (["position", "chance"], False)
    assert (report["top1"], report["top3"]) == (None, None)
    text = words(cli("critic", path, "--full"))
    assert "no better than the baselines" in text
    assert "Without a study there is no task text" in text


def test_a_critic_that_only_knows_the_task_is_matched_by_its_text(db, cli, write):
    for n in range(30):
        store_trace(db, f"r{n}", task=f"{'refund' if n % 2 else 'book'} order{n}", success=not n % 2)
    path = write("trace,step,score,split", *(f"r{n},1,{n % 2},test" for n in range(30)))
    report = cli("critic", path, "--json").json
    assert (report["auroc"], report["baselines"]["task_text"]["auroc"]) == (1, 1)
    assert "no clear lead over the task text alone." in words(cli("critic", path))


def test_training_rows_get_no_verdict(cli, write):
    def path(split):
        return write(FULL, *(row for n in range(20) for row in run(f"t{n}", n % 2, [n % 2] * 2, split)))

    assert cli("critic", path("test"), "--json").json["beats_baseline"] is True
    assert "It beats the baselines." in words(cli("critic", path("test")))
    assert cli("critic", path("train"), "--json").json["beats_baseline"] is False
    text = words(cli("critic", path("train")))
    assert text.startswith("Critic scores The critic was trained on every labelled step")
    assert "cross-validation that `annotator train` prints" in text
    assert "baselines" not in text


def test_a_small_test_split_is_pooled_with_validation(cli, write):
    test = [row for n in range(3) for row in run(f"t{n}", n % 2, [0.2 + 0.6 * (n % 2)], "test")]
    path = write(FULL, *reference("validation"), *test)
    report = cli("critic", path, *RATES, "--json").json
    assert (report["assessed_on"], report["effect"]["chosen_on"]) == ("validation+test",) * 2
    assert report["auroc"] == pytest.approx(roc_auc_score([*LABELS, 0, 1, 0], [*SCORES, 0.2, 0.8, 0.2]))
    assert (report["splits"]["test"]["auroc"], report["splits"]["test"]["enough_tasks"]) == (1, False)
    text = words(cli("critic", path, *RATES))
    assert text.startswith("Critic scores On validation and test together (13 tasks)")
    assert "picked on the runs that it is shown on" in words(cli("critic", path, *RATES, "--full"))

    enough = cli("critic", write(FULL, *reference("validation"), *reference("test")), "--json").json
    assert (enough["assessed_on"], list(enough["splits"])) == ("test", ["validation", "test"])


def test_too_few_tasks_give_no_headline_figure(cli, write):
    path = write(FULL, *reference("test")[:5], *run("v", 1, [0.5], "validation"))
    report = cli("critic", path, "--json").json
    assert (report["assessed_on"], report["enough_tasks"], report["beats_baseline"]) == ("test", False, False)
    text = words(cli("critic", path))
    assert text.startswith("Critic scores There are too few held-out tasks for a figure")
    assert "it takes 5 tasks with" in text
    assert "0.83" not in text
    assert "0.83 too few tasks" in words(cli("critic", path, "--full"))


@pytest.mark.parametrize(
    ("stated", "options", "target", "warned"),
    [
        (("step", "step"), (), "step", False),
        (("step", "step"), ("--target", "outcome"), "outcome", True),
        (("step", "step"), ("--target", "step"), "step", False),
        (("step", "root-cause"), (), "outcome", False),
        (("step", ""), (), "outcome", False),
        (("1", "1"), (), "outcome", False),
    ],
)
def test_the_file_can_name_its_target(cli, write, stated, options, target, warned):
    path = write("trace,step,score,label,target", f"a,0,0.9,1,{stated[0]}", f"b,0,0.1,0,{stated[1]}")
    result = cli("critic", path, *options, "--json")
    assert (result.json["target"], "its target is step" in result.err) == (target, warned)


@pytest.mark.parametrize(("hindsight", "live"), [(True, False), (False, True), ("some", True)])
def test_scores_with_hindsight_cannot_fire(cli, write, hindsight, live):
    rows = [{"trace": "a", "step": n, "score": 0.9, "label": 1, "hindsight": hindsight} for n in (0, 1)]
    result = cli("critic", write(*map(json.dumps, rows)), *RATES, "--json")
    assert (bool(result.json["sweep"]), bool(result.json["effect"])) == (live, live)
    assert ("made with hindsight" in result.err) != live


def test_root_causes_are_guessed_and_an_unscored_one_is_a_miss(db, cli, write):
    # The guesses are the steps 1, 2, 3 and 0, in that order, and step 4 has no score.
    causes, rows = [1, 1, 1, 2, 3, 0, 4, 4, None, 4], []
    for n, cause in enumerate(causes):
        trace = store_trace(db, f"r{n}", 5, success=False)
        store_review(db, trace, "ann", root_cause=None if cause is None else RootCause(cause))
        split = "train" if n == 9 else "test"
        rows += [f"r{n},{step},{score},{split},root-cause" for step, score in enumerate([0.1, 0.9, 0.5, 0.3])]
    path = write("trace,step,score,split,target", *rows)
    report = cli("critic", path, "--json").json
    assert (report["top1"], report["top3"], report["unknown"]) == (3 / 8, 5 / 8, 4)
    assert report["baselines"]["chance"]["top1"] == 6 / 4 / 8
    text = words(cli("critic", path))
    assert "the first guess in 38% of runs and among the first three in 62%" in text
    assert "In 2 runs the root cause has no score" in text


@pytest.mark.parametrize("earlier", [None, 0, 0.12])
def test_firing_on_the_last_agent_step_gains_nothing(db, cli, write, earlier):
    rows = []
    for n, success in enumerate([False, False, False, True]):
        store_trace(db, f"r{n}", ["a", "b", "c", Step("user", [Part("text", "Bye")])], success=success)
        rows += [f"r{n},{step},{earlier},test" for step in (0, 1) if earlier is not None]
        rows.append(f"r{n},2,{0.3 if success else 0.9},test")
    path = write("trace,step,score,split", *rows)
    report = cli("critic", path, *RATES, "--json").json
    assert setting(report, 0.5, 0) == (1, 0, 0)
    assert setting(report, 0.2, 0) == (1, 1, -0.25 / 4)
    assert {each["too_late"] for each in report["sweep"] if each["threshold"] == 0.5} == {3}
    always = report["effect"]["always"]
    assert (always["net_effect"], always["steps_left"]) == ((3 * 0.5 - 0.25) / 4, 2)
    assert not report["effect"]["beats_always"]
    text = words(cli("critic", path, *RATES))
    assert "so it gains nothing" in text
    assert "does no better than always intervening" in text


def test_how_early_it_fires_and_its_lead_over_always(cli, write, tmp_path):
    scores = {"a": [0.9, 0, 0, 0], "b": [0, 0.9, 0.9, 0, 0], "c": [0, 0, 0, 0.9], "d": [0, 0]}
    rows = [row for name, each in scores.items() for row in run(name, 1, each)]
    path = write(FULL, *rows, *(row for name in "wxyz" for row in run(name, 0, [0] * 5)))
    rates, page = ("--recovery-rate", "0.5", "--disruption-rate", "0.4"), tmp_path / "c.html"
    effect = cli("critic", path, *rates, "--json", "--html", page).json["effect"]
    best = effect["best"]
    assert [best[key] for key in ("first_step", "first_share", "steps_left", "too_late")] == [1, 0.4, 3, 1]
    assert best["net_effect"] == 2 * 0.5 / 8
    assert effect["always"]["net_effect"] == pytest.approx((4 * 0.5 - 4 * 0.4) / 8)
    text = words(cli("critic", path, *rates))
    assert "not shown to do better than always intervening: 7.5 points ahead" in text
    assert "gains nothing" not in text
    assert "Always intervene" in page.read_text().rpartition("<svg")[2].partition("</svg")[0]


def test_a_held_out_lead_over_always_is_stated_plainly(cli, write):
    runs = [run(f"t{n}", n % 2, [n % 2] * 2, "test" if n < 20 else "validation") for n in range(24)]
    text = words(cli("critic", write(FULL, *(row for each in runs for row in each)), *RATES))
    assert "The critic does better than always intervening, by an estimated 12.5 points." in text


def test_what_waiting_gains_is_not_the_critics(cli, write):
    path = write(FULL, *run("long", 1, [0.9] * 6), *run("short", 0, [0.9] * 2))
    effect = cli("critic", path, *RATES, "--json").json["effect"]
    assert (effect["best"]["min_step"], effect["always"]["min_step"], effect["beats_always"]) == (2, 2, False)


def test_a_single_step_is_too_late_for_any_intervention(cli, write):
    result = cli("critic", write(FULL, *reference("test")), *RATES, "--json")
    effect = result.json["effect"]
    assert (effect["best"], effect["always"]["net_effect"]) == (None, -5 * 0.25 / 10)
    assert "5 failing runs with a single scored step" in result.err
