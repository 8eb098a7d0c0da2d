"""What format 2 adds is read the same from its fixtures, and goes through history like a label."""

import shutil

import pytest

from annotator import Study
from annotator.model.reviews.review import Cause, Quote
from annotator.store.database import Database
from annotator.store.file.schema import ATTACHED
from annotator.store.reviews.reviews import find_review
from annotator.store.settings import change_settings
from annotator.store.taxonomies import load_catalog
from annotator.store.traces.runs import load_runs
from tests.durability.studies import LUNCH, unpack
from tests.support import store_trace

QUOTE, CAUSE = Quote("label 1.3 1 3", 0, "says", 0, 6, 10), Cause("label 1.3 1 3", 0)


@pytest.fixture(params=["opened", "dumped", "merged"])
def kept(request, cli, study_path, tmp_path):
    if request.param == "opened":
        unpack(2, study_path)
    elif request.param == "dumped":
        cli("import", unpack(2, tmp_path / "dump.jsonl", "-dump.jsonl"))
    else:
        cli("merge", unpack(2, tmp_path / "lead.db"), unpack(2, tmp_path / "ann1.db", "-handout.db"))
    assert cli("check", "--json").json["ok"]
    with Database(study_path) as db:
        yield db


def test_quotes_causes_and_judged_success(kept):
    review = find_review(kept, LUNCH, "ann1", round="pilot")
    assert set(review.links) == {
        Quote("label 1.3 0 1", 0, "Friday", 0, 12, 18),
        Quote("root_cause", 2, "Sold out", verified=False),
        Cause("label team:stale 2 2", 1),
    }
    assert review.success == "no"
    # The label's mode has been renamed since.
    assert Cause("label team:wasted 2 2", 1) in load_catalog(kept).current(review).links


def test_an_attached_outcome_and_a_practice_round(kept, cli):
    sql = "SELECT repeat, success, metadata FROM v_runs WHERE collection = 'table' AND task_id = 'lunch'"
    assert kept.rows(sql) == [(1, 0, '{"grader":"rerun"}')]
    assert cli("labels", "list", "--annotator", "trainee", "--json").json[0]["mode"] == "3.3"
    assert "trainee" not in cli("stats", "--json").json["annotators"]


def test_an_attached_outcome_is_the_traces_until_it_is_taken_back(db, cli):
    store_trace(db)
    [run] = load_runs(db)
    for attached, listed in (({"success": False}, 1), (None, 0)):
        change_settings(db, {ATTACHED + run.id: attached}, actor="lead", action="attach")
        assert len(cli("traces", "--outcome", "failure", "--json").json) == listed
        assert cli("reliability", "main", "--json").json["runs"] == listed


def links_after(path, edit):
    with Study(path) as study, study.session("ann") as session:
        edit(review := session.review("run-1"))
    with Database(path) as db:
        return set(find_review(db, review.review.trace, "ann").links)


def link(review):
    review.tag("1.3", 1, 3)
    review.put("quote", QUOTE)
    review.put("cause", CAUSE)


def test_links_go_where_their_label_goes(db):
    store_trace(db)
    assert links_after(db.path, link) == {QUOTE, CAUSE}
    assert {each.of for each in links_after(db.path, lambda review: review.untag("1.3", 1))} == {
        "label 1.3 2 3"
    }
    assert links_after(db.path, lambda review: review.untag("1.3", 2, 3)) == set()
    assert links_after(db.path, lambda review: (review.undo(), review.undo())) == {QUOTE, CAUSE}


def test_two_copies_quotes_of_one_label_both_survive_a_merge(db, cli, tmp_path):
    store_trace(db)
    links_after(db.path, link)
    copy = shutil.copy(db.path, tmp_path / "copy.db")
    ours, theirs = (Quote(QUOTE.of, step, "run-1", 0, 0, 5) for step in (1, 2))
    links_after(db.path, lambda review: review.put("quote", ours))
    links_after(copy, lambda review: review.put("quote", theirs))
    assert cli("merge", copy, "--json").json["conflicts"] == []
    assert links_after(db.path, lambda review: None) == {QUOTE, CAUSE, ours, theirs}


def test_links_are_carried_and_survive_a_label_file(db, cli, tmp_path):
    old = store_trace(db)
    links_after(db.path, link)
    (tmp_path / "all.csv").write_text(cli("labels", "list", "--csv").out + f"ann,{old.id},0,2.6\n")
    assert cli("labels", "import", tmp_path / "all.csv", "--json").json["replaced"] == 1
    store_trace(db, steps=5)
    cli("labels", "carry")
    cli("remove", old.id)
    assert links_after(db.path, lambda review: None) == {QUOTE, CAUSE}
