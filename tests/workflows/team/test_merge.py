import shutil
import sqlite3
import time
from contextlib import closing, suppress
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotator.model.errors import AnnotatorError
from annotator.model.reviews.review import Note
from annotator.model.taxonomies.taxonomy import parse_taxonomy
from annotator.store.database import Database
from annotator.store.reviews.bookmarks import Bookmark, load_bookmark, save_bookmark
from annotator.store.reviews.reviews import load_reviews
from annotator.store.settings import change_settings, setting
from annotator.store.taxonomies import add_taxonomy, load_catalog
from annotator.store.transfer import copying
from annotator.workflows.corrections.removing import remove_imported_labels, remove_runs, restore_runs
from annotator.workflows.corrections.renaming import rename_annotator
from annotator.workflows.team.merging import merge_files
from tests.support import adjudicate, store_review
from tests.workflows.copies import TRACES, edit, labels, make_copies, state, tag


@pytest.fixture
def files(tmp_path):
    return make_copies(tmp_path, "a", "b")


def note(path, text, **how):
    edit(path, "ann1", lambda editor: editor.put("note", Note(2, text)), **how)


def add_version(path, version, code="x", previous=None):
    follows = f'previous = "{previous}"\n' if previous else ""
    text = (
        f'name = "own"\nversion = "{version}"\n{follows}[[groups]]\ncode = "g"\nname = "G"\n'
        f'[[groups.modes]]\ncode = "{code}"\nname = "X"\ndefinition = "An x."\n'
    )
    with Database(path) as db:
        add_taxonomy(db, parse_taxonomy(text))


def test_merge_creates_the_study_and_leaves_its_inputs(cli, files, study_path):
    tag(files[0], "ann1", "1.3")
    tag(files[1], "ann2", "2.1")
    before = [path.read_bytes() for path in files]
    planned = cli("merge", *files, "--json", "--dry-run").json
    assert not study_path.exists()
    assert cli("merge", *files, "--json").json == planned
    assert (planned["traces"], planned["reviews"], planned["conflicts"]) == (3, 2, [])
    assert labels(study_path) == [("ann1", "1.3"), ("ann2", "2.1")]
    assert state(study_path)["v_steps"] == state(files[0])["v_steps"]
    assert "No new" in cli("merge", *files).out
    assert [path.read_bytes() for path in files] == before


def test_a_later_edit_of_a_merged_review_is_no_conflict_even_by_a_slow_clock(cli, files, study_path):
    tag(files[0], "ann1", "1.3")
    cli("merge", files[0])
    tag(files[0], "ann1", "1.3", clock=5)
    merged = cli("merge", files[0], "--json").json
    assert (merged["updated"], merged["conflicts"], merged["warnings"]) == (1, [], [])
    assert labels(study_path) == []


def test_a_conflict_says_whose_where_and_which_won(cli, files, study_path):
    note(files[0], "first")
    note(files[1], "second")
    [conflict] = cli("merge", *files, "--json", "--dry-run").json["conflicts"]
    assert conflict["kept"] == {"file": str(files[1]), "value": {"step": 2, "text": "second"}}
    assert conflict["lost"]["value"]["text"] == "first"
    assert "Conflict in ann1's review of run-0, note on step 2" in cli("merge", *files).out
    assert [row[2] for row in state(study_path)["notes"]] == ["second"]
    assert len(cli("history", "run-0", "--json").json) == 2
    assert cli("merge", *files, "--json").json["conflicts"] == []


def test_a_fast_clock_is_reported_and_can_be_overruled(cli, files, study_path):
    note(files[0], "from tomorrow", clock=int((time.time() + 86400) * 1e6))
    assert "future" in cli("merge", *files).err
    note(study_path, "corrected")
    cli("merge", *files)
    assert [row[2] for row in state(study_path)["notes"]] == ["corrected"]


def test_edits_after_a_reveal_in_another_copy_are_reported(cli, files):
    edit(files[0], "ann1", lambda editor: editor.act("reveal", {"revealed": True}))
    tag(files[1], "ann1", "1.3")
    assert "do not count as blind" in cli("merge", *files).err


def test_settings_and_bookmarks_go_by_the_latest(cli, files, study_path):
    for step, path in enumerate(files, 1):
        with Database(path) as db:
            change_settings(db, {"key": step}, actor="lead", action="set")
            save_bookmark(db, Bookmark("ann1", TRACES[0].id, step))
    cli("merge", files[1])
    assert "setting 'key'" in cli("merge", files[0]).out
    with Database(study_path) as db:
        assert (setting(db, "key"), load_bookmark(db, "ann1", TRACES[0].id).step) == (2, 2)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("one", "other"), [(["9"], ["9", "10"]), (["pilot"], ["pilot", "final"])])
def test_the_latest_version_of_a_taxonomy_stays_in_force(cli, files, study_path, order, one, other):
    for path, versions in zip(files, (one, other), strict=True):
        for previous, version in pairwise([None, *versions]):
            add_version(path, version, previous=previous)
    for path in files[::order]:
        cli("merge", path)
    with Database(study_path) as db:
        assert load_catalog(db).latest["own"].version == other[-1]


def test_versions_made_separately_are_reported(cli, files):
    for path, version in zip(files, "23", strict=True):
        add_version(path, "1")
        add_version(path, version, previous="1")
    assert "made separately" in cli("merge", *files).err


def run_sql(sql):
    def spoil(path):
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(sql)

    return spoil


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.unlink(), "no such file"),
        (lambda path: path.write_bytes(b""), "empty"),
        (lambda path: path.write_text("annotator,trace\n" * 99), "not a study"),
        (lambda path: path.write_bytes(path.read_bytes()[:70_000]), "damaged"),
        (run_sql("PRAGMA application_id = 7"), "not a study"),
        (run_sql("PRAGMA user_version = 99"), "newer"),
        (run_sql("DELETE FROM steps WHERE step = 2"), "damaged"),
        (run_sql("INSERT INTO history VALUES ('i', 's', 1, 'a', 'tag', '{')"), "damaged"),
        (lambda path: add_version(path, "1", "y"), "other modes"),
    ],
)
def test_one_bad_input_stops_everything(cli, files, study_path, spoil, cause):
    add_version(files[0], "1")
    spoil(files[1])
    error = cli("merge", *files, code=1).err
    assert cause in error
    assert "b.db" in error
    assert not study_path.exists()


def test_an_unfinished_write_is_not_played_back(cli, files, tmp_path):
    with closing(sqlite3.connect(files[0])) as connection:
        connection.execute("PRAGMA cache_size = 1")
        connection.execute("UPDATE steps SET content = zeroblob(99999)")
        for suffix in ("", "-journal"):
            shutil.copy(f"{files[0]}{suffix}", f"{files[1]}{suffix}")
    before = files[1].read_bytes()
    assert "cut short" in cli("merge", files[1], code=1).err
    assert files[1].read_bytes() == before


def test_the_target_is_not_an_input(cli, files):
    assert "being merged into" in cli("merge", *files, "--db", files[1], code=2).err


@pytest.mark.parametrize("batches", range(5))
def test_an_interrupted_merge_is_finished_by_the_next(files, tmp_path, monkeypatch, batches):
    for number in range(3):
        tag(files[0], "ann1", "1.3", trace=number)
    left = iter(range(batches))

    def few(weighed, limit):
        for item, _ in weighed:
            if next(left, None) is None:
                raise KeyboardInterrupt
            yield [item]

    with monkeypatch.context() as patch:
        patch.setattr(copying, "_batches", few)
        with pytest.raises(KeyboardInterrupt):
            merge_files(tmp_path / "out.db", files)
    partial = state(tmp_path / "out.db")
    assert len(partial["v_steps"]) == 4 * len(partial["v_traces"]) == 4 * len(partial["runs"])
    merge_files(tmp_path / "out.db", files)
    assert state(tmp_path / "out.db") == state(files[0])


def test_copying_a_part_takes_no_one_elses_history(files, db):
    tag(files[0], "ann1", "1.3")
    tag(files[0], "ann2", "2.1")
    with Database(files[0]) as source:
        own = [review.id for review in load_reviews(source, annotator="ann1")]
        copying.copy_study(source, db, traces=[TRACES[0].id], reviews=own)
    copied = state(db.path)
    assert labels(db.path) == [("ann1", "1.3")]
    assert [len(copied[table]) for table in ("v_traces", "runs", "history")] == [1, 1, 1]


def perform(paths, file, kind, who, trace, clock):
    path, other = paths[file], ("ann1", "ann2")[who == "ann1"]
    edits = {
        "tag": lambda editor: editor.toggle("1.3", 1),
        "undo": lambda editor: editor.undo(),
        "complete": lambda editor: editor.complete(range(4)),
    }
    if kind in edits:
        edit(path, who, edits[kind], trace, clock)
    elif kind == "merge":
        merge_files(path, [paths[file - 1]])
    else:
        with Database(path) as db, suppress(AnnotatorError):
            {
                "import": lambda: store_review(db, TRACES[trace], who, [(0, "2.1")]),
                "unimport": lambda: remove_imported_labels(db, who, actor="lead"),
                "rename": lambda: rename_annotator(db, who, other, actor="lead"),
                "remove": lambda: remove_runs(db, None, [TRACES[trace].name], actor="lead"),
                "restore": lambda: restore_runs(db, "main", [], actor="lead"),
            }[kind]()


KINDS = ["tag", "undo", "complete", "merge", "import", "unimport", "rename", "remove", "restore"]
ACTS = st.tuples(
    st.integers(0, 2),
    st.sampled_from(KINDS),
    st.sampled_from(["ann1", "ann2"]),
    st.integers(0, 1),
    st.none() | st.integers(1, 4),
)


@settings(max_examples=12)
@given(acts=st.lists(ACTS, min_size=12, max_size=24), order=st.permutations(range(3)))
def test_any_order_and_any_repeat_give_the_same_study(tmp_path_factory, acts, order):
    folder = tmp_path_factory.mktemp("copies")
    paths = make_copies(folder, "a", "b", "c")
    for act in acts:
        perform(paths, *act)
    merge_files(folder / "all.db", paths)
    expected = state(folder / "all.db")
    assert set(expected["history"]) == {row for path in paths for row in state(path)["history"]}
    target, *rest = (paths[number] for number in order)
    for path in [*rest, *rest]:
        merge_files(target, [path])
    assert state(target) == expected


@pytest.mark.parametrize("last", [0, 1])
def test_a_merge_says_which_review_stops_counting(files, last):
    for path, round in ((files[1 - last], "pilot"), (files[last], "main")):
        with Database(path) as db:
            store_review(db, TRACES[0], "ann1", round=round)
    [warning] = merge_files(files[0], files[1:]).warnings
    assert "ann1's reviews in round 'main' take the place of those in round 'pilot'" in warning
    assert merge_files(files[0], files[1:]).warnings == []


def test_a_merge_says_when_a_review_comes_too_late_for_a_ruling(files):
    with Database(files[1]) as db:
        store_review(db, TRACES[0], "ann3", [(1, "2.4")])
    with Database(files[0]) as db:
        store_review(db, TRACES[0], "ann1", [(1, "1.1")])
        store_review(db, TRACES[0], "ann2")
        adjudicate(db, "lead", TRACES[0], "ann1")
    [warning] = merge_files(files[0], files[1:]).warnings
    assert "1 trace already ruled on" in warning
