"""Expected figures are from statsmodels and scipy, or from the publications named."""

import json
from itertools import product

import pytest
from scipy import stats

from annotator.model.traces.trace import Run
from annotator.store.traces.runs import add_run
from tests.support import store_trace

# Cells, then: p, r, d, threshold, net effect, Tango, Wilson for r and d, McNemar, flip rate, the success of
# baseline, treatment and oracle, and the verdict. From Bentur et al. (2009), arXiv 2602.03338 and tau-bench.
# fmt: off
CASES = {
    'mcnemar_bentur': ((12, 1, 7, 1), (0.619048, 0.076923, 0.875, 0.919192, -0.285714, [-0.517232,
        -0.026003], [0.01371, 0.33314], [0.529112, 0.977583], 0.070312, 0.380952, 0.380952, 0.095238,
        0.428571, 'inconclusive')),
    'alfworld_pilot_counts': ((118, 16, 9, 7), (0.893333, 0.119403, 0.5625, 0.824897, 0.046667, [-0.019816,
        0.115956], [0.074848, 0.185171], [0.331786, 0.769013], 0.229523, 0.166667, 0.106667, 0.153333,
        0.213333, 'inconclusive')),
    'hotpotqa_qwen_one_run': ((35, 7, 11, 47), (0.42, 0.166667, 0.189655, 0.532258, -0.04, [-0.129081,
        0.046422], [0.083159, 0.30604], [0.109343, 0.308524], 0.480682, 0.18, 0.58, 0.54, 0.65,
        'inconclusive')),
    'minimax_table21': ((451, 61, 62, 116), (0.742029, 0.119141, 0.348315, 0.745129, -0.001449, [-0.033273,
        0.030355], [0.093877, 0.150076], [0.282197, 0.420841], 1.0, 0.178261, 0.257971, 0.256522, 0.346377,
        'inconclusive')),
    'paired_clear_harm': ((16, 2, 15, 17), (0.36, 0.111111, 0.46875, 0.808383, -0.26, [-0.408745,
        -0.111455], [0.03102, 0.327998], [0.308694, 0.635505], 0.00235, 0.34, 0.64, 0.38, 0.68, 'harms')),
    'paired_clear_help': ((25, 14, 2, 9), (0.78, 0.358974, 0.181818, 0.336207, 0.24, [0.094566, 0.387673],
        [0.227421, 0.515819], [0.051368, 0.476981], 0.004181, 0.32, 0.22, 0.46, 0.5, 'helps')),
    'paired_no_flips': ((20, 0, 0, 30), (0.4, 0.0, 0.0, None, 0.0, [-0.071348, 0.071348], [0.0, 0.161125],
        [0.0, 0.113513], 1.0, 0.0, 0.6, 0.6, 0.6, 'inconclusive')),
    'paired_no_baseline_success': ((15, 5, 0, 0), (1.0, 0.25, None, None, 0.25, [0.048594, 0.468701],
        [0.111862, 0.468701], None, 0.0625, 0.25, 0.0, 0.25, 0.25, 'inconclusive')),
    'tau_bench_noise_floor': ((19, 10, 9, 12), (0.58, 0.344828, 0.428571, 0.55414, 0.02, [-0.154351,
        0.193436], [0.199407, 0.526549], [0.2447, 0.634534], 1.0, 0.38, 0.42, 0.44, 0.62, 'inconclusive')),
}
# fmt: on
# tau-bench's GPT-4o airline results: a task a word, a trial a digit.
AIRLINE = (
    "0000 0100 0010 0000 0000 0100 1000 0010 0000 0000 0000 1000 1111 0110 0000 0011 0001 "
    "0001 1111 0000 1111 0111 0000 0000 1111 0000 1010 0110 0000 1000 0101 1001 0000 0000 "
    "1101 1111 1111 0111 1111 1000 1101 0101 1111 1000 1010 1001 0110 0100 1111 1111"
)


def near(value):
    return pytest.approx(value, abs=1e-5)


def arm(db, name, tasks):
    """A task a word, a repeat a character: 1, 0, ? for unknown or . for no run."""
    with db.write():
        for task, outcomes in enumerate(tasks.split()):
            for repeat, outcome in enumerate(outcomes):
                if outcome != ".":
                    success = {"1": True, "0": False}.get(outcome)
                    add_run(db, Run(name, f"t{task}", repeat, success, id=f"{name}/{task}/{repeat}"))


def arms(db, both_fail, recovered, disrupted, both_succeed):
    arm(db, "base", "0 " * (both_fail + recovered) + "1 " * (disrupted + both_succeed))
    arm(db, "new", "0 " * both_fail + "1 " * recovered + "0 " * disrupted + "1 " * both_succeed)


def airline(start, stop):
    return " ".join(task[start:stop] for task in AIRLINE.split())


def words(result):
    return " ".join(result.out.split())


@pytest.mark.parametrize("case", CASES)
def test_reference_cases(db, cli, case):
    cells, expected = CASES[case]
    arms(db, *cells)
    got = cli("compare", "base", "new", "--json").json
    assert tuple(got[key] for key in ("both_fail", "recovered", "disrupted", "both_succeed")) == cells
    assert got["pairs"] == sum(cells)
    figures = [
        *(
            got[key]
            for key in ("failure_rate", "recovery_rate", "disruption_rate", "threshold", "net_effect")
        ),
        *(
            got[key]
            for key in ("tango_interval", "recovery_rate_interval", "disruption_rate_interval", "mcnemar_p")
        ),
        (got["recovered"] + got["disrupted"]) / got["pairs"],
        got["baseline_success"],
        got["treatment_success"],
        got["oracle"]["success"],
        got["verdict"],
    ]
    assert figures == [near(value) for value in expected]
    low, high = got["tango_interval"]
    if (low > 0 or high < 0) == (got["verdict"] != "inconclusive"):
        assert got["interval"] == near([low, high])
    else:
        assert got["interval"][0] < 0 < got["interval"][1]
    assert got["p"] == near(got["mcnemar_p"])
    for key in ("these_tasks_interval", "threshold", "disruption_rate", "tasks_needed", "noise", "best_of_2"):
        assert (got[key] is None) == (key in got["reasons"])
    text = words(cli("compare", "base", "new", "--full"))
    assert f"Verdict: {'' if got['verdict'] == 'inconclusive' else 'new '}{expected[-1]}." in text
    assert "There is no noise floor" in text


def test_ratios_say_what_they_are_of(db, cli):
    arms(db, *CASES["minimax_table21"][0])
    ratios = cli("compare", "base", "new", "--json").json["disrupted_per_recovered"]
    assert ratios == pytest.approx({"counts": 1.02, "rates": 2.92}, abs=0.005)


def test_repeats_are_handled_by_task(db, cli):
    arm(db, "base", airline(0, 2))
    arm(db, "new", airline(2, 4))
    got = cli("compare", "base", "new", "--json").json
    assert (got["pairs"], got["tasks"], got["net_effect"]) == (100, 50, near(-0.02))
    # Near the t interval over tasks.
    assert got["interval"] == pytest.approx([-0.110602, 0.070602], abs=0.01)
    text = words(cli("compare", "base", "new", "--full"))
    assert "For new tasks like these, the 95% interval is" in text
    assert "On these same tasks, the 95% interval is" in text


def test_repeating_two_lucky_tasks_is_no_verdict(db, cli):
    arm(db, "base", "00000 " * 10)
    arm(db, "new", "11111 " * 2 + "00000 " * 8)
    got = cli("compare", "base", "new", "--json").json
    assert got["mcnemar_p"] == near(2 / 2**10)
    assert got["p"] == near(stats.binomtest(2, 2).pvalue)
    assert got["verdict"] == "inconclusive"
    assert got["interval"][0] < 0 < got["these_tasks_interval"][0]


@pytest.mark.parametrize(
    ("base", "new", "flips"),
    [
        (["0" * 20] * 5, ["1" * 20] * 5, 5),
        (["0" * 20] * 5, ["1" * 20] * 4 + ["1" * 19 + "0"], 5),
        (["00"] * 5, ["10"] * 5, 5),
        (["00"] * 5, ["10"] * 4 + ["00"], 4),
        (["0"] * 50, ["1"] * 4 + ["0"] * 46, 4),
        (["0"] * 49 + ["00"], ["1"] * 4 + ["0"] * 45 + ["00"], 4),
    ],
)
def test_one_test_decides_however_tasks_are_repeated(db, cli, base, new, flips):
    arm(db, "base", " ".join(base))
    arm(db, "new", " ".join(new))
    got = cli("compare", "base", "new", "--json").json
    assert (got["p"], got["verdict"]) == (near(stats.binomtest(flips, flips).pvalue), "inconclusive")
    assert got["interval"][0] < 0


def test_every_run_counts_whatever_its_number(db, cli):
    arm(db, "new", "1 " * 20 + "0 " * 20)
    results = []
    for name, numbers in {"a": (0, 1, 2, 3), "b": (1, 2, 3, 0), "c": (None,) * 4}.items():
        with db.write():
            for task, (at, solved) in product(range(40), enumerate((17, 8, 8, 7))):
                add_run(db, Run(name, f"t{task}", numbers[at], task < solved, id=f"{name}/{task}/{at}"))
        got = cli("compare", name, "new", "--json").json
        assert (got["runs"], got["left_out"], got["verdict"]) == (200, [], "helps")
        keys = ("net_effect", "failure_rate", "recovery_rate", "disruption_rate", "recovered", "pairs")
        assert [got[key] for key in keys] == near([0.25, 0.75, 1 / 3, 0, 10, 40])
        results.append([got[key] for key in ("interval", "p", "recovery_rate_interval", "threshold")])
    assert results[0] == results[1] == results[2]


def test_each_task_counts_once_however_often_it_ran(db, cli):
    arm(db, "base", "0000 1 0")
    arm(db, "new", "1111 0 0")
    got = cli("compare", "base", "new", "--json").json
    assert [got["net_effect"], got["baseline_success"], got["treatment_success"]] == near([0, 1 / 3, 1 / 3])


@pytest.mark.parametrize(("tasks", "verdict"), [(1, "inconclusive"), (5, "inconclusive"), (6, "helps")])
def test_tasks_that_all_change_alike(db, cli, tmp_path, tasks, verdict):
    arm(db, "base", "00000000 " * tasks)
    arm(db, "new", "11111111 " * tasks)
    got = cli("compare", "base", "new", "--json", "--html", tmp_path / "page.html").json
    assert got["verdict"] == verdict
    if tasks == 1:
        assert (got["interval"], got["reasons"]["interval"]) == (None, "every pair is of one task")
    else:
        assert got["p"] == near(stats.binomtest(tasks, tasks).pvalue)
        assert got["interval"][0] < 0.5


def test_noise_and_best_of_2_from_repeats(db, cli):
    arm(db, "base", AIRLINE)
    arm(db, "new", airline(0, 1))
    got = cli("compare", "base", "new", "--json").json
    assert got["noise"]["flip_rate"] == near(0.293333)
    # The sums over the six pairs of trials.
    assert list(got["noise"]["cells"].values()) == [130, 43, 45, 82]
    assert [got["best_of_2"][key] for key in ("baseline_success", "success")] == near([0.42, 0.566667])


def test_noise_from_a_second_baseline(db, cli):
    for trial, name in enumerate(("base", "again", "new")):
        arm(db, name, airline(trial, trial + 1))
    got = cli("compare", "base", "new", "--noise", "again", "--json").json
    keys = ("flip_rate", "recovery_rate", "disruption_rate", "oracle_gain")
    assert [got["noise"][key] for key in keys] == near([0.38, 0.344828, 0.428571, 0.2])
    assert got["best_of_2"]["success"] == near(0.62)
    assert "by chance alone in 38.0%" in words(cli("compare", "base", "new", "--noise", "again"))


def test_holm_decides_among_several(db, cli):
    arms(db, 14, 6, 0, 0)
    arm(db, "idle", "0 " * 20)
    assert cli("compare", "base", "new", "--json").json["verdict"] == "helps"
    got = cli("compare", "base", "new", "idle", "--json").json["treatments"]["new"]
    assert [got["mcnemar_p"], got["adjusted_p"], got["verdict"]] == near([1 / 32, 1 / 16, "inconclusive"])
    assert got["interval"][0] < 0 < got["tango_interval"][0]
    assert "p = 0.0625 after Holm's correction" in words(cli("compare", "base", "new", "idle", "--full"))


def test_what_is_left_out_is_reported(db, cli):
    arm(db, "base", "0 1 ? 1")
    arm(db, "new", "1 1 1")
    result = cli("compare", "base", "new", "--json")
    assert result.json["pairs"] == 2
    assert {(each["collection"], each["reason"], *each["task_ids"]) for each in result.json["left_out"]} == {
        ("base", "unknown_outcome", "t2"),
        ("new", "no_partner", "t2"),
        ("base", "no_partner", "t3"),
    }
    assert "Left out: 3 runs" in result.err
    assert "outcome unknown" in words(cli("compare", "base", "new", "--markdown"))


def test_no_pairs_is_an_error_that_shows_the_ids(db, cli):
    arm(db, "base", "0")
    arm(db, "new", ". 1")
    assert "'base' has t0; 'new' has t1" in cli("compare", "base", "new", code=1).err
    assert "the study has: base, new" in cli("compare", "base", "old", code=1).err


def test_every_form_of_output(db, cli, tmp_path):
    arms(db, *CASES["alfworld_pilot_counts"][0])
    page = tmp_path / "page.html"
    assert "0.8248" in cli("compare", "base", "new", "--csv", "--html", page).out
    assert "Threshold 82.5%</text>" in page.read_text()
    assert "This pilot" in page.read_text()
    assert "82.5\\%" in cli("compare", "base", "new", "--latex").out
    assert "annotator pairs" not in cli("compare", "base", "new").out


def test_it_points_to_the_pairs_that_have_traces(db, cli):
    store_trace(db, "one", collection="base", task_id="t", success=True)
    store_trace(db, "two", collection="my critic", task_id="t", success=False)
    assert words(cli("compare", "base", "my critic")).endswith(
        "annotator pairs base 'my critic' --only disrupted"
    )


def rates(failure, recovery, disruption):
    return ["--failure-rate", failure, "--recovery-rate", recovery, "--disruption-rate", disruption]


@pytest.mark.parametrize("given", ["0.89 0.12 0.56", "89 12 56", "89% 0.12 56%"])
def test_what_if_needs_no_study(cli, study_path, given):
    got = cli("compare", *rates(*given.split()), "--json").json
    assert [got["threshold"], got["net_effect"], got["verdict"]] == near([0.823529, 0.0452, None])
    assert 650 <= got["tasks_needed"] <= 750
    assert "This is not a verdict" in cli("compare", *rates(*given.split())).out
    assert not study_path.exists()


@pytest.mark.parametrize(("given", "threshold"), [("0.5 0 0", None), ("0.25 0.3 0.1", 0.25)])
def test_what_if_with_no_effect(cli, tmp_path, given, threshold):
    got = cli("compare", *rates(*given.split()), "--json", "--html", tmp_path / "page.html").json
    assert [got["threshold"], got["net_effect"], got["tasks_needed"]] == [near(threshold), 0, None]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name two collections"),
        (["base"], "name two collections"),
        (["base", "base"], "named twice"),
        (["base", "new", "--noise", "new"], "named twice"),
        (["base", *rates(1, 1, 1)], "three rates alone"),
        (rates(1, 1, 1)[:4], "add --disruption-rate"),
        (rates(89, 12, 1), "could be 1% or 100%"),
        *((rates(bad, 0, 0), "give a share") for bad in ("nan", "101", "-0.1", "most", "")),
    ],
)
def test_wrong_calls(db, cli, arguments, message):
    assert message in cli("compare", *arguments, code=2).err


def summary(cli):
    got = cli("compare", "base", "new", "--json").json
    return got["pairs"], got["recovered"], got["disrupted"], got["verdict"]


def test_corpus_alfworld(cli, corpus):
    for name, kind in (("base", "base"), ("new", "reflexion")):
        path = corpus / "interventions" / f"alfworld_{kind}_env_results_trial_6.json"
        cli("import", path, "--collection", name, "--map", "task_id=name", "--map", "success=is_success")
    assert summary(cli) == (134, 23, 1, "helps")


def test_corpus_tau2(cli, corpus):
    for name, suffix in (("base", ""), ("new", "_retry_agent")):
        path = corpus / "tau2_bench" / f"airline_gemini2_5_flash_10tasks_2t{suffix}.json"
        cli("import", path, "--collection", name)
    assert summary(cli) == (20, 2, 2, "inconclusive")


def test_corpus_cooperbench(cli, corpus):
    for name, kind in (("base", "control"), ("new", "handshake")):
        cli("import", corpus / "interventions" / f"cooperbench_nano_{kind}_rows.csv", "--collection", name)
    got = cli("compare", "base", "new", "--json").json
    assert (got["pairs"], got["tasks"], got["left_out"]) == (300, 20, [])
    assert [got["baseline_success"], got["treatment_success"]] == near([30 / 300, 53 / 300])


def test_corpus_tau_bench_trial_0_against_1(cli, corpus, tmp_path):
    runs = json.loads((corpus / "tau_bench" / "gpt-4o-airline.json").read_bytes())
    for trial, name in enumerate(("base", "new")):
        path = tmp_path / f"{name}.json"
        path.write_text(json.dumps([run for run in runs if run["trial"] == trial]))
        cli("import", path, "--collection", name)
    assert summary(cli) == (50, 10, 9, "inconclusive")
