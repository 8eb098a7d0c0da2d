import csv
import io
import random
import shlex
from collections import Counter

import pytest

from annotator import Study
from annotator.model.reviews.review import Cause, Label
from annotator.reports.prevalence.document import document
from annotator.reports.prevalence.measure import measure
from annotator.reports.render.charts import HeatMap
from annotator.store.settings import change_settings
from tests.support import store_review, store_trace

LATE = "silent:fabricated-result"
BEFORE = {"taxonomies": ("mast@3",)}


def counts(figure):
    return figure["count"], figure["known"]


def test_a_breakdown_by_any_key_matches_a_plain_count_and_where(db, cli):
    draw, marked, known = random.Random(0), Counter(), Counter()
    spellings = [("Hard", "hard"), (" hard", "hard"), (1, "1"), ("1.0", "1"), (None, None), ("n/a", None)]
    for at in range(60):
        written, group = draw.choice(spellings)
        has_it, is_unsure = draw.choice([(True, False), (False, False), (False, True)])
        trace = store_trace(db, f"r{at}", metadata={"info": {"level": written}} if written else {})
        store_review(db, trace, "ann", [(1, "1.3")] * has_it, unsure=("1.3",) * is_unsure)
        marked[group] += has_it
        known[group] += not is_unsure
    strata = cli("stats", "--by", "info.level", "--json").json["by"]["info.level"]
    assert len(strata) == 3
    for each in strata:
        group = each["name"] and each["name"].lower().removesuffix(".0")
        assert counts(each["modes"]["1.3"]) == (marked[group], known[group])
        narrowed = cli("stats", "--json", "--where", f"info.level={each['name'] or ''}").json
        assert narrowed["modes"] == each["modes"]


def test_the_grid_tells_solid_from_thin_and_unknown(db, cli):
    for at in range(8):
        store_review(db, store_trace(db, f"a{at}", system="big"), "ann", [(1, "1.3")] * (at < 2))
        store_review(db, store_trace(db, f"b{at}", system="one task", task_id="t"), "ann")
    store_review(db, store_trace(db, "c", system="thin"), "ann", [(1, "1.3")])
    store_review(db, store_trace(db, "d", system="unsure"), "ann", unsure=("1.3",))
    shown = cli("stats", "--by", "system", "--markdown").out
    assert "| 1.3 Step Repetition | 25% (2/8) | \\~0% (0/8) | \\~100% (1/1) | – |" in shown
    sections = document(measure(db, by=["system"])).sections
    grid = next(block for each in sections for block in each.blocks if isinstance(block, HeatMap))
    assert [cell.share for cell in grid.cells[0]] == [0.25, 0, 1, None]


def test_a_key_with_many_values_is_cut_short_except_for_programs(db, cli):
    for at in range(40):
        store_review(db, store_trace(db, f"r{at}", metadata={"seed": min(at, 30)}), "ann", [(1, "1.3")])
    shown = cli("stats", "--by", "seed", "--markdown").out
    assert "12 of 31 groups" in shown
    assert "| Mode | 30 |" in shown
    rows = csv.DictReader(io.StringIO(cli("stats", "--by", "seed", "--csv").out))
    assert sum(row["Table"] == "By seed" for row in rows) == 31
    assert "the keys are" in cli("stats", "--by", "sead", code=2).err


def test_a_round_has_its_own_figures(db, cli):
    first, second = store_trace(db, "a"), store_trace(db, "b")
    store_review(db, first, "ann", [(1, "1.3")], round="pilot")
    store_review(db, first, "ann", round="main")
    store_review(db, second, "ann", round="main")
    store_review(db, second, "lead", [(1, "1.3")], role="adjudication")
    assert counts(cli("stats", "--round", "pilot", "--json").json["modes"]["1.3"]) == (1, 1)
    assert counts(cli("stats", "--round", "main", "--json").json["modes"]["1.3"]) == (1, 2)
    assert "round pilot" in cli("stats", "--round", "pilot").out
    assert "main, pilot" in cli("stats", "--round", "3", code=1).err
    assert "--judge does not go with --round" in cli("stats", "--round", "main", "--judge", "m", code=2).err
    drill = {"round drill": {"number": 1, "plan": {}, "practice": True}}
    change_settings(db, drill, actor="lead", action="assign")
    assert "is a practice round" in cli("stats", "--round", "drill", code=1).err


def test_where_narrows_a_judge_and_is_named(db, cli):
    for at in range(6):
        trace = store_trace(db, f"r{at}", system="AB"[at % 2])
        store_review(db, trace, "bot", [(1, "1.3")], kind="model")
        store_review(db, trace, "ann", [(1, "1.3")] * (at % 2))
    asked = "stats", "--judge", "bot", "--assume-random", "--where", "system=B"
    report = cli(*asked, "--json").json
    assert (report["traces"], report["modes"]["1.3"]["human_rate"], report["where"]) == (3, 1, ["system=B"])
    assert "where system=B" in cli(*asked).out


def test_the_command_under_the_table_keeps_the_narrowing(db, cli):
    store_review(db, wanted := store_trace(db, "a", system="A b"), "ann", [(1, "1.3")])
    store_review(db, store_trace(db, "b"), "ann", [(1, "1.3")])
    store_review(db, store_trace(db, "c", system="A b"), "bob", [(1, "1.3")])
    shown = cli("stats", "--collection", "main", "--where", "system=A b", "--annotator", "ann").out
    [line] = [line for line in shown.splitlines() if "annotator find" in line]
    assert [hit["trace"] for hit in cli(*shlex.split(line)[1:], "--json").json] == [wanted.id]


def test_which_modes_lead_to_which(db, cli):
    effect = Label("3.2", "mast@3", 2, 3)
    for at, on_the_cause in enumerate([["1.3"], ["1.3", "2.6"], []]):
        marks = [*((0, mode) for mode in on_the_cause), effect, Cause(effect.key, 0)]
        store_review(db, store_trace(db, f"r{at}"), "ann", marks)
    leads = cli("stats", "--json").json["leads"]
    assert [tuple(each.values()) for each in leads] == [
        ("1.3", "3.2", 2),
        ("2.6", "3.2", 1),
        (None, "3.2", 1),
    ]
    shown = cli("stats", "--markdown").out
    assert "| (no mode) | 3.2 No or Incomplete Verification | 1 |" in shown
    assert "links that annotators made" in shown


@pytest.mark.parametrize("ruled", [False, True])
def test_marks_of_a_mode_made_later_do_not_inflate_it(db, cli, ruled):
    earlier = [store_trace(db, f"old{at}") for at in range(20)]
    for at, trace in enumerate(earlier):
        store_review(db, trace, "ann", [(1, LATE), (1, "1.3")] * (at < 5), **BEFORE)
        if ruled and at < 5:
            store_review(db, trace, "lead", [(1, LATE)], role="adjudication", whole_trace=False, covered=())
    alone = cli("stats", "--json").json["modes"][LATE]
    assert (alone["count"], alone["prevalence"]) == (5, None)
    for at in range(5):
        store_review(db, store_trace(db, f"new{at}"), "ann", [(1, LATE)] * (at < 1))
    report = cli("stats", "--json").json
    assert (*counts(report["modes"][LATE]), report["modes"][LATE]["late"]) == (1, 5, 5)
    assert counts(report["modes"]["1.3"]) == (5, 25)
    assert counts(report["by"]["collection"][0]["modes"][LATE]) == (1, 5)
    assert report["together"] == []
    assert "Fabricated result (5 traces). Complete all the earlier reviews again" in " ".join(
        report["warnings"]
    )
    for at, trace in enumerate(earlier):
        store_review(db, trace, "ann", [(1, LATE)] * (at < 5))
    report = cli("stats", "--json").json
    assert (counts(report["modes"][LATE]), report["warnings"]) == ((6, 25), [])


def test_a_recheck_that_is_half_done_is_warned_of(db):
    def complete(names, marked=()):
        with study.session("ann") as session:
            for name in names:
                if name in marked:
                    session.review(name).tag("Wrong depot", 1)
                session.review(name).complete()
        report = study.stats()
        return report["modes"].get("ours:wrong-depot", {}).get("prevalence"), " ".join(report["warnings"])

    for name in "abcde":
        store_trace(db, name)
    with Study(db.path) as study:
        complete("abcd")
        study.new_mode("Wrong depot")
        share, warnings = complete("ae", marked="a")
        assert (share, "May be too high" in warnings, "--recheck" in warnings) == (0.5, True, True)
        assert complete("bcd") == (0.2, "")
