"""A returned file that was edited behind the program's back."""

import json
import resource
import shutil

import pytest

from annotator.model.reviews.history import HistoryRecord
from annotator.store.database import Database
from annotator.store.records import load_history
from annotator.store.reviews.history import adopt_records, append_records
from annotator.store.reviews.reviews import load_reviews
from tests.durability.studies import run, tamper
from tests.support import store_review, store_trace
from tests.workflows.copies import state

UNGUARD = "DROP TRIGGER history_no_delete; DROP TRIGGER history_no_update;"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
HUGE_LABEL = {"mode": "1.3", "taxonomy": "mast@3", "step": 0, "last_step": 4 * 10**9}


def rewrite(old, new):
    return f"{UNGUARD} UPDATE history SET changes = replace(changes, '{old}', '{new}')"


def setting(changes):
    return f"INSERT INTO history VALUES ('s', 'settings', 1, 'a', 'x', '{json.dumps(changes)}')"


def endless(table):
    return f"ALTER TABLE {table} RENAME TO old; CREATE VIEW {table} AS {ENDLESS} SELECT old.* FROM n, old"


@pytest.fixture
def returned(db, tmp_path):
    trace = store_trace(db)
    store_review(db, trace, "ann2", [(1, "1.3")])
    with Database(shutil.copy(db.path, tmp_path / "ann1.db")) as copy:
        store_review(copy, trace, "ann1", [(2, "1.3")])
        store_review(copy, trace, "ann1", [(2, "1.3"), (3, "2.6")])
    return copy.path


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (rewrite('"last_step":2', '"last_step":7'), "names step 7, but the trace has steps 0 to 3"),
        (rewrite("2.6", "9.9"), "mast@3 has no mode '9.9'"),
        (rewrite("[[0,3]]", "[[0,4000000000]]"), "'covered' names step 4000000000"),
        (rewrite('"complete"', '"done"'), "status of the review"),
        (rewrite('"whole_trace":true', f'"seconds":{10**30}'), "too large a number"),
        (rewrite("ann1", "ann3"), "the review's id does not match"),
        (rewrite("silent@1", "silent@9"), "'silent@9', which is missing"),
        (f"{UNGUARD} UPDATE history SET clock = {2**63 - 1} WHERE changes LIKE '%2.6%'", "its clock"),
        (f"{UNGUARD} UPDATE history SET clock = 'noon'", "clock of the history record"),
        (f"{UNGUARD} DELETE FROM history WHERE changes LIKE '%2.6%'", "missing or incomplete"),
        (setting({"round r": 5}), "the setting 'round r'"),
        (setting({'assignment ["r","a"]': []}), "does not name a round"),
        ("UPDATE steps SET content = '[redacted]' WHERE step = 1", "does not match its id"),
        ("UPDATE steps SET step = 1.5 WHERE step = 1", "numbering"),
        ("UPDATE trace_texts SET metadata = '[]'", "its metadata should be an object"),
        ("UPDATE runs SET repeat = 'first'", "its repeat should be"),
        ("UPDATE taxonomies SET text = replace(text, 'definition', 'meaning')", "taxonomy is unsound"),
        ("INSERT INTO bookmarks SELECT 'a', id, 0, '[[0,4000000000]]', 0, 0 FROM traces", "names step"),
        *((endless(table), "taken the place") for table in ("history", "steps", "reviews", "labels")),
        ("DROP TABLE bookmarks", "the table is missing"),
        ("ALTER TABLE runs ADD COLUMN mine", "other columns"),
        ("CREATE TRIGGER t AFTER INSERT ON history BEGIN DELETE FROM labels; END", "the trigger t"),
    ],
)
def test_check_finds_it_and_merge_refuses_it(cli, db, returned, edit, said):
    tamper(returned, edit)
    before = db.path.read_bytes()
    assert said in cli("check", "--db", returned, code=1).out
    refusal = cli("merge", returned, code=1).err
    assert said in refusal
    assert "ann1.db: the file is damaged" in refusal
    assert db.path.read_bytes() == before


def test_a_merge_goes_by_history_and_minds_nothing_added_beside_it(cli, db, returned):
    whole = state(returned)
    tamper(
        returned, "DELETE FROM labels; CREATE VIEW mine AS SELECT * FROM v_labels; CREATE TABLE memo (text)"
    )
    cli("merge", returned)
    assert state(db.path) == whole


def test_edits_after_the_latest_possible_clock_are_sound(cli, db, returned):
    tamper(returned, f"{UNGUARD} UPDATE history SET clock = 253402214400000000 WHERE changes LIKE '%2.6%'")
    assert "in the future" in cli("merge", returned).err
    [review] = load_reviews(db, annotator="ann1")
    append_records(db, [HistoryRecord(review.id, "ann1", "skip", {"status": "skipped"})])
    assert load_history(db, review.id)[-1].clock == 253402214400000001
    assert cli("check", "--json").json["ok"]


def with_little_memory():
    resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9, 4 * 10**9))


@pytest.mark.parametrize(
    ("changes", "clock", "command"),
    [
        ({"covered": [[0, 4 * 10**9]]}, 2**60, "stats"),
        ({"covered": [[0, 4 * 10**9]]}, 2**60, "export step-critic --out data"),
        ({"label 1.3 0 4000000000": HUGE_LABEL}, 2**60, "stats"),
        ({"round r": 5}, 1, "status"),
        ({}, 2**63 - 1, "labels import more.csv"),
        ({}, 2**63 - 1, "history run-1"),
    ],
)
def test_a_study_that_took_it_in_says_so(db, tmp_path, monkeypatch, changes, clock, command):
    store_review(db, trace := store_trace(db), "ann2", [(1, "1.3")])
    review = store_review(db, trace, "ann1", [(2, "1.3")])
    subject = "settings" if "round r" in changes else review.id
    adopt_records(db, [HistoryRecord(subject, "ann1", "import", changes, clock=clock)])
    (tmp_path / "more.csv").write_text("annotator,trace,step,mode\nann1,run-1,0,1.1\n")
    monkeypatch.chdir(tmp_path)
    result = run(*command.split(), prepare=with_little_memory)
    assert (result.returncode, "Traceback" in result.stderr) == (1, False), result.stderr
    assert "damaged" in result.stderr
