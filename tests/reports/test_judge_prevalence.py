import pytest

from tests.support import store_review, store_trace

SAMPLE = [(True, True)] * 12 + [(True, False)] * 4 + [(False, True)] * 6 + [(False, False)] * 78
#: Computed with numpy and ppi_py 0.2.3, for 207 marks in 900 other items.
EXPECTED = {
    "judge_rate": 0.23,
    "sensitivity": 0.75,
    "specificity": 0.928571,
    "rogan_gladen": 0.233684,
    "prevalence": 0.183512,
    "human_interval": (0.100953, 0.244203),
}


def store_case(db, name, human, judge, collection="main", **fields):
    trace = store_trace(db, name, 1, collection)
    store_review(db, trace, "judge", [(0, "1.3")] * judge, kind="model")
    if human is not None:
        store_review(db, trace, "a", [(0, "1.3")] * human, **{"selection": "random", **fields})
    return trace


def corrected(cli, *options):
    return cli("stats", "--judge", "judge", "--json", *options).json


def test_the_reference_case_through_a_study(db, cli):
    with db.write():
        for number, case in enumerate([*SAMPLE, *[(None, True)] * 207, *[(None, False)] * 693]):
            store_case(db, f"t{number}", *case)
    report = corrected(cli)
    for key, value in EXPECTED.items():
        assert report["modes"]["1.3"][key] == pytest.approx(value, abs=1e-6)
    assert (report["traces"], report["sample"], report["warnings"]) == (1000, 100, [])


def test_only_a_random_blind_sample_corrects(db, cli):
    store_case(db, "drawn", True, False)
    store_case(db, "browsed", False, False, selection="browsed")
    store_case(db, "assisted", True, True, revealed=True)
    store_case(db, "partial", True, True, whole_trace=False)
    store_case(db, "elsewhere", None, False, "other")
    example = store_case(db, "example", True, True)
    store_review(
        db,
        store_trace(db, "failed"),
        "judge",
        kind="model",
        status="skipped",
        examples=(example.id,),
    )
    report = corrected(cli)
    assert [report["modes"]["1.3"][key] for key in ("sample", "judge_only", "judge_rate")] == [1, 4, 0.5]
    causes = ["not_random", "not_blind", "not_judged", "failed", "examples"]
    assert report["left_out"] == {"unfinished": 0, **dict.fromkeys(causes, 1)}
    shown = " ".join(cli("stats", "--judge", "judge").out.split())
    for text in ("fewer than 100 human labels", "no trace of other", "--assume-random", "1 failed review"):
        assert text in shown
    vouched = corrected(cli, "--assume-random")
    assert (vouched["modes"]["1.3"]["sample"], vouched["left_out"]["not_blind"]) == (2, 1)


def test_plain_stats_points_to_it_and_wrong_calls_are_refused(db, cli):
    store_review(db, store_trace(db), "a")
    assert "--judge" not in cli("stats").out
    store_case(db, "judged", None, True)
    assert "add --judge judge" in cli("stats").out
    assert "annotator assign" in " ".join(cli("stats", "--judge", "judge").out.split())
    assert "models are: judge" in cli("stats", "--judge", "a", code=1).err
    cli("stats", "--assume-random", code=2)
    cli("stats", "--judge", "judge", "--by", "agent", code=2)
    cli("stats", "--judge", "judge", "--annotator", "judge", code=2)


def test_peoples_own_rate_stands_beside_the_corrected_one(db, cli):
    with db.write():
        for number in range(105):
            store_case(
                db, f"t{number}", number < 20 if number < 100 else None, 2 <= number < 22 or number > 100
            )
    brief, full = (" ".join(cli("stats", "--judge", "judge", *more).out.split()) for more in ([], ["--full"]))
    assert "What goes wrong most is 1.3 Step Repetition, in about 22% of traces." in brief
    assert "22.2% 13% to 29% 20.0% 13% to 29% 80.0%" in full


@pytest.mark.parametrize(("from_pilot", "withheld"), [(16, True), (2, False)])
def test_rounds_that_drew_at_different_rates_are_not_pooled(db, cli, from_pilot, withheld):
    for collection, size, drawn in (("pilot", 20, from_pilot), ("main", 100, 10)):
        failing = collection == "pilot"
        stored = [store_case(db, f"{collection}{n}", None, failing, collection) for n in range(size)]
        plan = ("--sample", drawn, "--collection", collection, "--round", collection)
        queue = cli("assign", "a", *plan, "--json").json["queues"]["a"]
        for trace in (each for each in stored if each.id in queue):
            store_review(db, trace, "a", [(0, "1.3")] * failing, selection="random", round=collection)
    figure = corrected(cli)["modes"]["1.3"]
    if withheld:
        assert (figure["prevalence"], figure["interval"], figure["human_interval"]) == (None, None, None)
        assert "10 of 100 in main, 16 of 20 in pilot" in " ".join(
            cli("stats", "--judge", "judge").out.split()
        )
    else:
        assert figure["prevalence"] == pytest.approx(20 / 120)
    assert corrected(cli, "--collection", "pilot")["modes"]["1.3"]["human_rate"] == 1
