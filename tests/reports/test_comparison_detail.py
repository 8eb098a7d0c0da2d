import json
from itertools import product

import pytest

from annotator.model.errors import DataError
from annotator.model.reviews.review import INTERVENTION, Intervention, Ruling
from annotator.model.shape import json_of
from annotator.model.traces.pairing import pair_runs
from annotator.model.traces.trace import Part, RecordedIntervention, Run, Step
from annotator.reports.comparison.detail.document import detail_sections
from annotator.reports.comparison.detail.measure import measure_detail
from annotator.reports.render.document import Document
from annotator.reports.render.markdown import document_markdown
from annotator.store.traces.runs import add_run, load_runs
from tests.support import SAMPLES, store_review, store_trace
from tests.support import acting as scripted


def measured(db, arms="ab", **options):
    detail = measure_detail(db, pair_runs(*(load_runs(db, arm) for arm in arms)), **options)
    text = document_markdown(Document("", detail_sections(detail)))
    return json.loads(json.dumps(json_of(detail), allow_nan=False)), text


def acting(marks):
    """Six rounds of thought, call and result after a prompt. `marks` maps (round, kind) to a mechanism."""
    steps = [Step("user", [Part("text", "Go")])]
    for place in product(range(6), ("thought", "tool_call", "tool_result")):
        mark = RecordedIntervention(marks[place]) if place in marks else None
        steps.append(Step("agent", [Part("text", str(place))], place[1], intervention=mark))
    return steps


def pair(db, task, before, after, steps=4, baseline=None, **treatment):
    return (
        store_trace(db, f"a{task}", 4, "a", task_id=str(task), success=before, **(baseline or {})),
        store_trace(db, f"b{task}", steps, "b", task_id=str(task), success=after, **treatment),
    )


def row(db, collection, task, success, repeat=None, **metadata):
    name = f"{collection}/{task}/{repeat}"
    add_run(db, Run(collection, str(task), repeat, bool(success), metadata=metadata, id=name))


def counts(groups):
    return {each["value"]: (each["pairs"], each["recovered"], each["disrupted"]) for each in groups}


def test_bare_outcomes_give_one_line_on_what_is_needed(db):
    row(db, "a", 1, True)
    row(db, "b", 1, False)
    result, text = measured(db)
    assert not any(result.values())
    assert text.count("Not shown") == 1
    assert not any(json_of(measure_detail(db, pair_runs([], []), by=["model"])).values())


def rerun(*script, at):
    steps = scripted(*script)
    steps[at].intervention = RecordedIntervention("rollback")
    return steps


THOUGHT = Step("bot", [Part("text", "Hm.")], "thought")


@pytest.mark.parametrize(
    ("baseline", "treatment", "fork"),
    [
        (["a", "b", "c"], rerun("a", "b", "x", at=2), None),
        (["a", "b", "c"], rerun("a", "x", "y", at=2), (1, 2)),
        (["a", "b"], rerun("x", "y", at=0), None),
        (["a"], rerun("a", "b", "c", at=2), (1, 2)),
        (["a", "find {}"], rerun("a", "done", at=1), None),
        (["a", "b"], rerun("?Be careful", "a", "x", at=2), None),
        (["a", "b"], [*scripted("a"), THOUGHT, *rerun("x", at=0)], None),
        (['find {"a": 1, "b": 2}', "b"], rerun('find {"b":2,"a":1}', "x", at=1), None),
        (['find {"a": 1}', "b"], rerun("?Go", 'find {"a": 2}', "x", at=2), (1, 2)),
        (["a", "find {}", "b"], rerun("a", "give up", "x", at=2), (0, 2)),
    ],
)
def test_a_pair_that_differs_before_its_intervention_is_no_replay(db, cli, baseline, treatment, fork):
    store_trace(db, "a", scripted(*baseline), "a", task_id="t", success=False)
    store_trace(db, "b", treatment, "b", task_id="t", success=True)
    result = cli("compare", "a", "b", "--json")
    found = result.json["interventions"]
    assert found["checked_for_replay"] == 1
    forks = [(each["step"], each["intervention_step"]) for each in found["differ_before"]]
    assert forks == [fork] * bool(fork)
    for said in (result.err, cli("compare", "a", "b").out, cli("compare", "a", "b", "--full").out):
        assert ("In 1 of 1 pair with an intervention" in said) == bool(fork)


def test_interventions_are_placed_by_agent_action(db):
    pair(db, 1, True, False, acting({(1, "tool_result"): "rollback"}))
    pair(db, 2, True, False, acting({(2, "thought"): "rollback", (3, "tool_call"): "append"}))
    pair(db, 3, False, True, acting({(number, "tool_call"): "append" for number in (0, 1, 2)}))
    pair(db, 4, True, False, acting({}))
    pair(db, 5, True, True, acting({(5, "tool_call"): "append"}))
    row(db, "a", 6, True)
    row(db, "b", 6, False)
    result, text = measured(db)
    found = result["interventions"]
    assert counts(found["by_first_step"]) == {"0-1": (2, 1, 1), "2-4": (1, 0, 1), "5-9": (1, 0, 0)}
    assert counts(found["by_mechanism"]) == {
        "append": (2, 1, 0),
        "append + rollback": (1, 0, 1),
        "rollback": (1, 0, 1),
    }
    assert counts([found["never_fired"], found["cascades"]]) == {
        "never fired": (1, 0, 1),
        "3 or more": (1, 1, 0),
    }
    assert (found["early_harm_share"], found["no_trace"]) == (1 / 3, 1)
    assert "1 of 3 disrupted pairs" in text


def test_an_unknown_answer_is_neither_given_nor_missing(db):
    pair(db, 1, False, False, baseline={"no_answer": True}, no_answer=True)
    pair(db, 2, False, False, no_answer=False)
    pair(db, 3, False, False)
    result, text = measured(db)
    assert result["no_answer"] == {
        "baseline": {"no_answer": 1, "answered": 0, "unknown": 2, "rate": None},
        "treatment": {"no_answer": 1, "answered": 1, "unknown": 1, "rate": 0.5},
    }
    assert "33.3% to 66.7%" in text


def test_modes_count_only_where_both_sides_are_known(db):
    before, after = pair(db, 1, False, True)
    store_review(db, before, "ann1", [(0, "1.1"), (1, "1.3")])
    store_review(db, after, "ann1", [(2, "1.3"), (2, "3.1")])
    for task, fields in enumerate([{"whole_trace": False}, {"status": "draft"}, {"kind": "model"}], 2):
        before, after = pair(db, task, False, True)
        store_review(db, before, "ann1", [(0, "1.1")])
        store_review(db, after, f"ann{task}", **fields)
    modes = measured(db)[0]["modes"]
    found = {
        each["mode"]: (each["pairs"], each["recovered"], each["introduced"], each["in_both"])
        for each in modes
    }
    assert found == {"1.1": (1, 1, 0, 0), "1.3": (1, 0, 0, 1), "3.1": (1, 0, 1, 0)}


def test_judged_outcomes_are_set_against_the_measured_cell(db):
    _, after = pair(db, 1, False, False)
    for name, second in (("ann1", "recovered"), ("ann2", "unclear")):
        outcomes = enumerate(["disrupted", second, "no-effect"])
        marks = [Intervention(step, "append", outcome) for step, outcome in outcomes]
        store_review(db, after, name, [*marks, Intervention(3, "append", proposed=True)])
    store_review(db, after, "lead", [Ruling(2, INTERVENTION, settled=True)], role="adjudication")
    cells = {"both_fail": 1, "recovered": 0, "disrupted": 0, "both_succeed": 0}
    assert measured(db)[0]["judged"] == [
        {"outcome": "disrupted", **cells},
        {"outcome": "no-majority", **cells},
    ]


def test_by_any_field(db):
    pair(db, 1, True, False, baseline={"model": "small"}, model="large", metadata={"env": {"Level": 10}})
    pair(db, 2, False, True, metadata={"env": {"Level": 2.0}})
    row(db, "a", 3, False, **{"env.level": "2"})
    row(db, "b", 3, True)
    result, text = measured(db, by=["env.level", "model"])
    assert list(counts(result["by"]["env.level"]).items()) == [("2", (2, 2, 0)), ("10", (1, 0, 1))]
    assert counts(result["by"]["model"]) == {"small → large": (1, 0, 1), None: (2, 2, 0)}
    assert "help or harm by chance" in text
    with pytest.raises(DataError, match=r"they have: env\.Level, model, task_id"):
        measured(db, by=["env.levl"])


def test_groups_and_the_gap_use_the_runs_that_are_in_no_pair(db):
    for task, level in enumerate("xy"):
        for repeat in range(4):
            row(db, "a", task, repeat <= task, repeat, level=level, setting="coop")
        row(db, "b", task, True, 0, setting="solo")
    result, _ = measured(db, by=["level", "repeat"])
    effects = {
        name: {each["value"]: each["net_effect"] for each in own} for name, own in result["by"].items()
    }
    assert effects == {"level": {"x": 0.75, "y": 0.5}, "repeat": {"0": 0}}
    assert result["coordination"]["gap"] == 0.625


@pytest.mark.parametrize(("arms", "solo_arm"), [("ab", "baseline"), ("ba", "treatment")])
def test_difficulty_comes_only_from_other_solo_runs(db, arms, solo_arm):
    for task in range(20):
        row(db, "a", task, task < 12, Setting="Solo")
        row(db, "b", task, task < 6, setting="coop")
    result, text = measured(db, arms)
    found = result["coordination"]
    assert (found["solo_arm"], found["gap"]) == (solo_arm, pytest.approx(0.3))
    assert (found["by_difficulty"], found["retention"]) == ([], None)
    assert "would bias the gap" in text
    for task in range(20):
        row(db, "earlier", task, task < 10, setting="solo")
    found = measured(db, arms)[0]["coordination"]
    assert [(each["solo"], each["coop"]) for each in found["by_difficulty"]] == [(1, 0.6), (0.2, 0)]
    assert found["retention"] == pytest.approx(0.6 / 1.2)


def test_luck_alone_makes_no_gap_at_any_difficulty(db):
    """Every way that four coin tosses can fall, with the opposite tosses for the cooperating agents."""
    with db.write():
        for task, tosses in enumerate(product((0, 1), repeat=4)):
            for repeat, toss in enumerate(tosses):
                row(db, "a", task, toss, repeat, setting="solo")
                row(db, "b", task, not toss, repeat, setting="coop")
    found = measured(db)[0]["coordination"]
    assert [each["gap"] for each in found["by_difficulty"]] == [0, 0, 0, 0]
    assert found["retention"] == 1


def test_a_missing_setting_is_not_taken_for_cooperation(db):
    row(db, "a", 1, True, setting="solo")
    row(db, "b", 1, False)
    result, text = measured(db)
    assert result["coordination"] is None
    assert "coordination gap needs" in text


def test_a_cooperbench_table_names_tasks_as_run_folders_do(cli, db, tmp_path):
    sample = (SAMPLES / "cooperbench-table" / "rows.csv").read_text()
    (tmp_path / "rows.csv").write_text(sample.replace('"1,2"', '"10, 2"'))
    cli("import", tmp_path / "rows.csv")
    assert {run.task_id for run in load_runs(db)} == {"tides_task/7/f2_f10"}


def test_real_solo_and_cooperating_runs(cli, db, corpus):
    for name, folder in zip("ab", ("flash_solo_1", "flash_msg_1"), strict=True):
        cli("import", corpus / "cooperbench" / folder, "--collection", name)
    result, _ = measured(db, by=["repo"])
    assert result["coordination"]["solo_arm"] == "baseline"
    assert sum(each["pairs"] for each in result["by"]["repo"]) == result["coordination"]["pairs"] > 0
