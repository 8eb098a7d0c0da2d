import csv
import io

import pytest
from scipy import stats

from annotator.model.reviews.review import Label, RootCause
from annotator.model.traces.trace import Run
from annotator.reports.prevalence.document import overview_section
from annotator.reports.prevalence.measure import measure
from annotator.reports.render.charts import IntervalChart
from annotator.reports.render.document import Table
from annotator.store.traces.runs import add_run
from tests.support import store_review, store_trace


def counts(figure):
    return figure["count"], figure["known"]


def strata(report, key, mode="1.3"):
    return {each["name"]: counts(each["modes"][mode]) for each in report["by"][key] if mode in each["modes"]}


@pytest.fixture
def study(db):
    """Ten traces of ten steps. 1.3 is in the first four, by the coder; 2.6 is in the third to fifth."""
    for at in range(10):
        trace = store_trace(db, f"r{at}", 10, system="AB"[at % 2], success=(False, True, None)[at // 4])
        marks = [(1, "1.3")] * (at < 4) + [(8, "2.6")] * (2 <= at < 5)
        store_review(db, trace, "ann1", marks, root_cause=RootCause(marks[0][0]) if marks else None)
    return db


def test_figures_match_scipy(study, cli):
    report = cli("stats", "--json").json
    figure = report["modes"]["1.3"]
    assert (*counts(figure), figure["prevalence"], figure["method"]) == (4, 10, 0.4, "wilson")
    assert figure["interval"] == pytest.approx(list(stats.binomtest(4, 10).proportion_ci(method="wilson")))
    assert counts(report["categories"]["2"]) == (3, 10)
    assert strata(report, "system") == {"A": (2, 5), "B": (2, 5)}
    assert strata(report, "model") == {None: (4, 10)}
    assert strata(report, "outcome") == {"failure": (4, 4), "success": (0, 4), None: (0, 2)}
    assert strata(report, "agent") == {"coder": (4, 10), "planner": (0, 10)}
    assert report["position"]["2.6"] == {"traces": 3, "steps_by_fifth": [0, 0, 0, 0, 3], "median_first": 0.85}
    assert {agent: counts(each) for agent, each in report["root_causes"].items()} == {
        "coder": (4, 5),
        "planner": (1, 5),
    }
    [pair] = report["together"]
    assert (pair["both"], pair["either"], pair["known"], pair["expected"]) == (2, 5, 10, 1.2)
    assert pair["phi"] == pytest.approx(
        stats.pearsonr([1] * 4 + [0] * 6, [0, 0, 1, 1, 1] + [0] * 5).statistic
    )
    assert report["warnings"] == []


def test_a_tie_is_half_a_case_and_unknown_is_missing(study, cli):
    tied, unsure, draft = (store_trace(study, name) for name in ("tied", "unsure", "draft"))
    store_review(study, tied, "ann1", [(0, "1.3")])
    store_review(study, tied, "ann2", [(0, "1.1")])
    store_review(study, unsure, "ann1", [(0, "2.6")], unsure=("1.3",))
    store_review(study, draft, "ann1", [(0, "1.3")], status="draft")
    report = cli("stats", "--json").json
    assert (*counts(report["modes"]["1.3"]), report["modes"]["1.3"]["ties"]) == (4.5, 11, 1)
    assert counts(report["categories"]["1"]) == (5, 11)
    assert (report["together"][0]["known"], report["together"][0]["expected"]) == (10, 1.2)
    assert (report["left_out"]["traces"], report["left_out"]["drafts"]) == (1, 1)
    store_review(study, tied, "lead", [(0, "1.3")], role="adjudication")
    assert counts(cli("stats", "--json").json["modes"]["1.3"]) == (5, 11)


def test_models_count_only_when_asked_for(study, cli):
    store_review(study, store_trace(study, "extra"), "judge", [(0, "1.3")], kind="model")
    assert cli("stats", "--json").json["left_out"]["models"] == 1
    assert counts(cli("stats", "--json", "--include-models").json["modes"]["1.3"]) == (5, 11)
    assert counts(cli("stats", "--json", "--annotator", "judge").json["modes"]["1.3"]) == (1, 1)


def test_only_positives_give_no_prevalence(db, cli):
    store_review(db, store_trace(db, "a"), "ann1", [(0, "1.3")], whole_trace=False, covered=())
    result = cli("stats", "--json")
    assert (result.json["modes"]["1.3"]["count"], result.json["modes"]["1.3"]["prevalence"]) == (1, None)
    assert "a count but no share" in result.err
    store_review(db, store_trace(db, "b"), "published", source="A paper")
    pooled, _, too_high = cli("stats", "--json").json["warnings"]
    assert "published labels with the team's own" in pooled
    assert "1.3 Step Repetition (1 trace)" in too_high


def test_the_blamed_agent_comes_before_the_speaker(db, cli):
    store_review(db, store_trace(db, "a"), "ann1", [Label("1.3", "mast@3", 0, agent="coder")])
    store_review(db, store_trace(db, "nobody named"), "ann1", [(None, "1.3")])
    store_review(db, store_trace(db, "no steps judged"), "ann1", covered=())
    assert strata(cli("stats", "--json").json, "agent") == {"coder": (1, 1), "planner": (0, 1)}


def test_runs_of_one_task_widen_the_interval(db, cli):
    for at in range(12):
        store_review(db, store_trace(db, f"r{at}", task_id=f"t{at // 3}"), "ann1", [(0, "1.3")] * (at < 3))
    figure = cli("stats", "--json").json["modes"]["1.3"]
    assert (figure["method"], figure["tasks"]) == ("wilson-by-task", 4)
    assert figure["interval"] == pytest.approx(list(stats.binomtest(1, 4).proportion_ci(method="wilson")))
    assert "runs of one task" in cli("stats", "--markdown").out


def test_a_trace_in_two_collections_counts_once_overall(db, cli):
    trace = store_trace(db)
    add_run(db, Run("other", trace.task_id, trace=trace.id, id="again"))
    store_review(db, trace, "ann1", [(0, "1.3")])
    store_review(db, store_trace(db, "b"), "ann1")
    report = cli("stats", "--json").json
    assert counts(report["modes"]["1.3"]) == (1, 2)
    assert strata(report, "collection") == {"main": (1, 2), "other": (1, 1)}
    assert cli("stats", "--json", "--collection", "other").json["traces"] == 1


def test_the_tables_show_the_breakdowns_asked_for(study, cli, monkeypatch):
    rows = list(csv.DictReader(io.StringIO(cli("stats", "--csv", "--by", "system", "--by", "agent").out)))
    assert [row["Share"] for row in rows if row["System"] == "A"] == ["0.4", "0.4"]
    assert [row["Agent"] for row in rows if row["Table"] == "By agent"] == ["coder", "planner"]
    monkeypatch.setenv("COLUMNS", "80")
    assert "40.0%  ━━━━ " in cli("stats", "--full").out
    assert {IntervalChart, Table} <= {type(block) for block in overview_section(measure(study)).blocks}


def test_empty_studies_and_wrong_names(db, cli):
    assert "No figures yet" in cli("stats", "--by", "agent").out
    assert "no annotator is called" in cli("stats", "--annotator", "nobody", code=1).err
    assert "no collection is called" in cli("stats", "--collection", "none", code=1).err
    cli("stats", "--by", "colour", code=2)
