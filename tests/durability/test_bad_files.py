"""A full disk, and studies that are read-only, damaged, foreign or gone."""

import json
import resource
import shutil
from pathlib import Path

import pytest

from annotator.model.errors import StudyError
from annotator.store.database import Database
from annotator.store.rescue import rescue_files, rescue_folders, write_rescue
from annotator.workflows.labelling import saver
from tests.durability.studies import labels_in, make_read_only, obey_permissions, open_first, run, tamper
from tests.support import store_review, store_trace
from tests.terminal import Terminal
from tests.tui.driving import drive


@pytest.fixture(autouse=True)
def no_bytecode(monkeypatch):
    """A limit on file size would cut a child's bytecode short, and break the installation."""
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")


def files_of_at_most(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_a_full_disk_while_labelling(db):
    store_trace(db)
    with Terminal("label", columns=250, prepare=files_of_at_most(8192)) as terminal:
        terminal.expect("Task of run-1")
        terminal.send("13")
        terminal.expect("NOT SAVED")
        terminal.expect("full")
        terminal.send("qy")
        assert terminal.finish() == 1
    assert "Nothing is lost" in terminal.text
    assert labels_in(db.path) == [(0, "1.3")]


def test_a_full_disk_while_importing(cli, db, tmp_path):
    store_review(db, store_trace(db), "ann", [(0, "1.3")])
    (big := tmp_path / "big.json").write_text(json.dumps({"steps": [{"agent": "a", "content": "x" * 10**6}]}))
    result = run("import", big, prepare=files_of_at_most(db.path.stat().st_size))
    assert (result.returncode, "full" in result.stderr, "Traceback" in result.stderr) == (1, True, False)
    assert labels_in(db.path) == [(0, "1.3")]
    assert cli("import", big, "--json").json["added"] == 1


def test_a_study_that_can_grow_no_more(db):
    db.rows(f"PRAGMA max_page_count = {db.value('PRAGMA page_count')}")
    with pytest.raises(StudyError, match="the disk is full"):
        store_trace(db, steps=["x" * 100_000])
    assert db.value("SELECT count(*) FROM traces") == 0


def test_a_read_only_study_can_be_read_and_label_says_so_at_once(db):
    store_review(db, store_trace(db), "ann", [(0, "1.3")])
    make_read_only(db.path)
    for command in ("labels list", "show run-1", "status", "check"):
        result = run(*command.split(), prepare=obey_permissions)
        assert (result.returncode, bool(result.stdout)) == (0, True), result.stderr
    for command in ("label", "remove run-1"):
        result = run(*command.split(), prepare=obey_permissions)
        assert (result.returncode, "read-only" in result.stderr) == (1, True), result.stderr


@pytest.mark.parametrize("command", ["traces", "label", "check", "demo"])
def test_someone_elses_file_is_left_alone(cli, study_path, command):
    tamper(study_path, "CREATE TABLE traces (id); INSERT INTO traces VALUES (1)")
    before = study_path.read_bytes()
    assert "not a study" in cli(command, code=1).err
    assert study_path.read_bytes() == before
    study_path.write_text("name,mode\n" * 50)
    assert "not a study" in cli(command, code=1).err


@pytest.mark.parametrize("share", [0.001, 0.3, 0.95])
def test_a_truncated_file(cli, db, share):
    store_trace(db, steps=["x" * 100_000])
    data = db.path.read_bytes()
    db.path.write_bytes(data[: int(len(data) * share)])
    for command in (["check"], ["show", "run-1"]):
        assert "damaged" in cli(*command, code=1).err


@pytest.mark.parametrize(
    ("damage", "command"),
    [
        ("UPDATE steps SET content = CAST(x'61ff' AS TEXT)", "show run-1"),
        ("UPDATE steps SET parts = '[[1'", "show run-1"),
        ("UPDATE steps SET parts = '7'", "show run-1"),
        ("UPDATE trace_texts SET metadata = '{'", "show run-1"),
        ("UPDATE reviews SET covered = '[[0,'", "labels list"),
        ("UPDATE reviews SET covered = '[[0,'", "agree"),
        ("UPDATE labels SET mode = CAST(x'ff' AS TEXT)", "labels list"),
        ("DROP TRIGGER history_no_update; UPDATE history SET changes = '{\"tr'", "history run-1"),
    ],
)
def test_damage_inside_a_row(cli, db, damage, command):
    trace = store_trace(db)
    for annotator in ("ann", "other"):
        store_review(db, trace, annotator, [(0, "1.3")])
    tamper(db.path, damage)
    assert "damaged" in cli(*command.split(), code=1).err
    assert "cannot be read" in cli("check", code=1).out


def test_damage_met_in_the_interface_keeps_the_edits(db):
    store_trace(db), store_trace(db, "run-2")
    tamper(db.path, "UPDATE steps SET parts = '[' WHERE position = 2")
    with Terminal("label", columns=250) as terminal:
        terminal.send("13]")
        assert terminal.finish() == 1
    assert "damaged" in terminal.text
    assert b"Traceback" not in terminal.output
    assert db.rows("SELECT mode FROM labels") == [("1.3",)]


def test_a_bug_is_not_blamed_on_a_sound_study(db):
    with pytest.raises(KeyError), Database(db.path):
        raise KeyError


@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_a_study_that_goes_while_open_has_its_edits_rescued(db, tmp_path, fate):
    trace = store_trace(db)
    backup = Path(shutil.copy(db.path, tmp_path / "backup.db"))
    store_review(db, trace, "ann", [(3, "3.1")])
    session, opened = open_first(db)
    opened.editor.toggle("1.3", 0)
    assert session.saver.wait(30)
    db.path.unlink() if fate == "deleted" else backup.replace(db.path)
    opened.editor.toggle("2.6", 1)
    with pytest.raises(StudyError, match=r"(?s)deleted, moved or replaced.*2 unsaved edits"):
        session.close()
    if fate == "deleted":
        with Database(db.path, create=True) as fresh:
            assert rescue_files(db.path)
            store_trace(fresh)
    assert labels_in(db.path) == [(0, "1.3"), (1, "2.6"), (3, "3.1")]
    assert not rescue_files(db.path)


def test_edits_are_written_again_after_an_older_copy_overwrites_the_study(db):
    store_trace(db)
    older = db.path.read_bytes()
    session, opened = open_first(db)
    opened.editor.toggle("1.3", 0)
    assert session.saver.wait(30)
    db.path.write_bytes(older)
    opened.editor.toggle("2.6", 1)
    session.close()
    assert labels_in(db.path) == [(0, "1.3"), (1, "2.6")]


def test_an_unexpected_exception_in_the_saver_is_shown_and_outlived(db, monkeypatch):
    async def mend(pilot):
        monkeypatch.setattr(saver, "append_records", working)
        while pilot.app.session.saver.pending:
            await pilot.pause(0.05)

    store_trace(db)
    working = saver.append_records
    monkeypatch.setattr(saver, "_RETRY_SECONDS", 0.1)
    monkeypatch.setattr(saver, "append_records", lambda *arguments: 1 / 0)
    failed, mended = drive(db, "13", mend)
    assert "NOT SAVED" in failed
    assert "ZeroDivisionError" in failed
    assert "✓ saved" in mended
    assert labels_in(db.path) == [(0, "1.3")]


def unsaved_tag(db):
    store_trace(db)
    session, opened = open_first(db)
    session.saver.close()
    opened.editor.toggle("1.3", 0)
    records, session.saver.pending = session.saver.unsaved, []
    return records


@pytest.mark.parametrize("blocked", range(3))
def test_a_rescue_goes_to_the_first_folder_that_takes_it_and_counts_once(db, blocked):
    records, folders = unsaved_tag(db), rescue_folders(db.path)
    for folder in folders[:blocked]:
        folder.parent.mkdir(exist_ok=True)
        folder.touch()
    assert write_rescue(db, records).parent == write_rescue(db, records).parent == folders[blocked]
    assert labels_in(db.path) == [(0, "1.3")]
    assert db.value("SELECT count(*) FROM history") == 1


def test_with_nowhere_to_write_the_edits_are_printed(db):
    records, folders = unsaved_tag(db), rescue_folders(db.path)
    for folder in folders:
        folder.parent.mkdir(exist_ok=True)
        folder.touch()
    with pytest.raises(StudyError) as raised:
        write_rescue(db, records)
    folders[0].unlink(), folders[0].mkdir()
    (folders[0] / "edits.json").write_text(str(raised.value).splitlines()[-1])
    assert labels_in(db.path) == [(0, "1.3")]


def test_an_unreadable_rescue_file_is_kept_and_named(db, caplog):
    path = write_rescue(db, unsaved_tag(db))
    path.write_text(path.read_text()[:50])
    assert labels_in(db.path) == []
    assert path.exists()
    assert f"{path} cannot be read" in caplog.text
