"""Every release must read the same from these files, which scripts/make_fixture.py made."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from annotator.model.reviews.review import Intervention, Label, Note, RootCause, Ruling
from annotator.model.traces.trace import Part, RecordedIntervention, Step
from annotator.store.database import Database
from annotator.store.file.study_file import FORMAT_VERSION
from annotator.store.reviews.blindness import Blindness
from annotator.store.reviews.reviews import load_reviews
from annotator.store.reviews.rounds import load_rounds, marked_owner
from annotator.store.taxonomies import load_catalog
from annotator.store.traces.traces import load_trace
from tests.durability.studies import DINNER, LUNCH, make_read_only, obey_permissions, run, unpack


@pytest.fixture
def old(study_path):
    with Database(unpack(1, study_path)) as db:
        yield db


def schema_of(path):
    with closing(sqlite3.connect(path)) as connection:
        rows = connection.execute("SELECT type, name, sql FROM sqlite_master")
        # Spacing and quoting are up to whoever writes the statements.
        return {(kind, name): re.sub(r'[\s"]', "", sql or "") for kind, name, sql in rows}


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_each_format_is_upgraded_to_exactly_the_schema_of_a_new_study(db, tmp_path, version):
    Database(kept := unpack(version, tmp_path / "kept.db")).close()
    assert schema_of(kept) == schema_of(db.path)


def test_it_passes_its_check(old, cli):
    assert cli("check", "--json").json["ok"]


def test_traces_and_runs(old):
    assert old.rows("SELECT id, name, task, success, system, metadata FROM v_traces ORDER BY 1") == [
        (LUNCH, "lunch", "Book lunch", 0, "synthetic", '{"level":1}'),
        (DINNER, "dinner", "Book dinner", 1, "synthetic", '{"level":1}'),
    ]
    assert load_trace(old, LUNCH).steps == [
        Step("planner", [Part("text", "Two people, Friday.")], to=("booker",)),
        Step("booker", [Part("tool_call", '{"seats": 2}', "book", "c1")], "tool_call", parent=0),
        Step("book", [Part("tool_result", "Complet 😀", None, "c1", True)], "tool_result", locator="span-2"),
        Step("critic", [Part("text", "Try again.")], intervention=RecordedIntervention("rollback")),
    ]
    assert old.rows("SELECT collection, task_id, repeat, success, trace FROM v_runs ORDER BY 1, 2") == [
        ("synthetic", "dinner", 0, 1, DINNER),
        ("synthetic", "lunch", 0, 0, LUNCH),
        ("table", "dinner", 0, 0, None),
        ("table", "lunch", 0, 1, None),
    ]


def test_reviews(old):
    reviews = {(review.trace, review.annotator): review for review in load_reviews(old)}
    assert {
        key: (one.kind, one.role, one.round, one.status, one.covered, one.whole_trace, one.revealed)
        for key, one in reviews.items()
    } == {
        (LUNCH, "ann1"): ("human", "annotation", "pilot", "complete", ((0, 3),), True, False),
        (LUNCH, "ann2"): ("human", "annotation", "pilot", "complete", ((0, 2),), False, True),
        (LUNCH, "judge"): ("model", "annotation", "", "complete", ((0, 3),), True, False),
        (LUNCH, "lead"): ("human", "adjudication", "", "complete", ((1, 1),), False, True),
        (DINNER, "ann1"): ("human", "annotation", "pilot", "draft", (), False, False),
        (DINNER, "ann2"): ("human", "annotation", "pilot", "skipped", (), False, False),
    }
    assert {key: set(review.marks.values()) for key, review in reviews.items()} == {
        (LUNCH, "ann1"): {
            Label("1.3", "mast@3", 0, 1),
            Label("2.2", "mast@3", None, None, "high", "planner", "Never asked", "Friday"),
            Label("team:stale", "team@1", 2),
            Intervention(3, "rollback", "disrupted"),
            Intervention(1, "human", proposed=True),
            Note(2, "Fully booked"),
        },
        (LUNCH, "ann2"): {Label("1.3", "mast@3", 0), Label("3.2", "mast@3", 2)},
        (LUNCH, "judge"): {Label("2.6", "mast@3", 1)},
        (LUNCH, "lead"): {
            Label("1.3", "mast@3", 1),
            Ruling(1, "modes", None, True, "ann1", "The call repeats the plan", True),
        },
        (DINNER, "ann1"): {Label("1.1", "mast@3", 0)},
        (DINNER, "ann2"): set(),
    }
    assert reviews[LUNCH, "ann1"].root_cause == RootCause(1, "booker")
    assert reviews[LUNCH, "ann1"].taxonomies == ("mast@3", "silent@1", "team@1")
    assert reviews[DINNER, "ann2"].skip_reason == "Unreadable"
    blind = Blindness(old).version(reviews[LUNCH, "ann2"])
    assert blind.labels == [Label("1.3", "mast@3", 0)]


def test_rounds_taxonomies_and_history(old):
    [pilot] = load_rounds(old)
    assert (pilot.name, pilot.queues) == ("pilot", {"ann1": [DINNER, LUNCH], "ann2": [DINNER, LUNCH]})
    catalog = load_catalog(old)
    assert catalog.active_keys == ("mast@3", "silent@1", "team@2")
    assert catalog.read_as("team:stale", "team@1") == "team:wasted"
    counts = dict(old.rows("SELECT actor, count(*) FROM v_history GROUP BY 1"))
    assert counts == {"ann1": 15, "an2": 5, "judge": 1, "lead": 10}
    reversals = old.rows("SELECT action FROM v_history WHERE action IN ('undo', 'redo') ORDER BY 1")
    assert reversals == [("redo",), ("undo",), ("undo",)]


def test_what_was_removed_comes_back(old, cli):
    cli("restore", "brunch")
    assert old.rows("SELECT annotator, step, mode FROM v_labels WHERE trace_name = 'brunch'") == [
        ("ann1", 3, "1.5")
    ]


@pytest.fixture
def handout(tmp_path):
    return unpack(1, tmp_path / "ann1.db", "-handout.db")


def assert_holds_the_handouts_work(db):
    reviews = {review.annotator: review for review in load_reviews(db, traces=[DINNER])}
    accepted = Label("2.6", "mast@3", 1, note="Books the wrong thing", evidence="seats")
    assisted, judged = reviews["ann1"], reviews["bot"]
    assert (assisted.status, assisted.revealed, assisted.round) == ("complete", True, "pilot")
    assert set(assisted.labels) == {Label("1.1", "mast@3", 0), accepted}
    assert (assisted.assisted_by, assisted.metadata) == ("bot", {"dismissed_suggestions": ["label 3.2 2 2"]})
    assert (judged.kind, judged.examples) == ("model", (LUNCH,))
    assert [label.mode for label in judged.labels] == ["2.6", "3.2"]


def test_the_handout_opens(handout, cli):
    assert cli("check", "--json", "--db", handout).json["ok"]
    with Database(handout) as db:
        assert marked_owner(db) == "ann1"
        assert_holds_the_handouts_work(db)


def test_the_handout_merges_and_is_left_as_it_was(old, handout, cli):
    before = handout.read_bytes()
    merged = cli("merge", handout, "--json").json
    assert (merged["reviews"], merged["updated"], merged["conflicts"]) == (1, 1, [])
    assert handout.read_bytes() == before
    assert_holds_the_handouts_work(old)
    assert cli("check", "--json").json["ok"]


def test_the_dump_imports_as_the_study_and_handout_merge(handout, db, tmp_path, cli):
    dump = unpack(1, tmp_path / "study.jsonl", "-dump.jsonl")
    cli("import", dump)
    assert cli("check", "--json").json["ok"]
    assert_holds_the_handouts_work(db)
    lines = map(json.loads, dump.read_text(encoding="utf-8").splitlines())
    dumped = sorted((line["history"]["id"],) for line in lines if "history" in line)
    assert db.rows("SELECT id FROM history ORDER BY 1") == dumped
    cli("merge", unpack(1, tmp_path / "lead.db"), handout, "--db", tmp_path / "merged.db")
    with Database(tmp_path / "merged.db") as merged:
        assert load_rounds(db) == load_rounds(merged) != []
        for view in ("traces", "steps", "runs", "reviews", "labels", "interventions", "history"):
            assert set(db.rows(f"SELECT * FROM v_{view}")) == set(merged.rows(f"SELECT * FROM v_{view}"))


def test_a_read_only_study_is_read_and_left_as_it_was(study_path):
    before = unpack(1, study_path).read_bytes()
    make_read_only(study_path)
    assert json.loads(run("stats", "--json", prepare=obey_permissions).stdout)["annotators"] == [
        "ann1",
        "ann2",
        "lead",
    ]
    assert "read-only" in run("remove", "lunch", prepare=obey_permissions).stderr
    assert study_path.read_bytes() == before
