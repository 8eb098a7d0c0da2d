import json

import pytest

from annotator.store.database import Database
from annotator.store.reviews.names import current_name
from tests.support import store_trace
from tests.workflows.copies import edit, labels, make_copies, state, tag


@pytest.fixture
def copy(tmp_path):
    """An older copy of the test's study."""
    return make_copies(tmp_path, "study", "copy")[1]


@pytest.fixture
def sheet(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("annotator,trace,step,mode\nann1,run-0,0,2.1\nann1,run-1,0,2.2\n")
    return path


def names(cli):
    return [trace["name"] for trace in cli("traces", "--json").json]


def test_a_rename_holds_for_files_merged_later_and_can_be_undone(cli, copy, study_path):
    tag(copy, "amn", "1.3")
    cli("merge", copy)
    assert cli("rename", "amn", "ann1", "--json").json["reviews"] == 1
    tag(copy, "amn", "1.1")
    tag(copy, "amn", "1.2", trace=1)
    cli("merge", copy)
    assert labels(study_path) == [("ann1", "1.1"), ("ann1", "1.2"), ("ann1", "1.3")]
    cli("rename", "amn", "ann1", "--undo")
    assert labels(study_path) == labels(copy)


@pytest.mark.parametrize(("old", "known"), [("ann", True), ("lab/bo", True), ("round", False), ("1", False)])
def test_someone_with_no_review_can_be_renamed_only_if_assigned(cli, copy, old, known):
    cli("assign", "ann", "lab/bo")
    result = cli("rename", old, "cat", code=0 if known else 1)
    assert ("no annotator is called" in result.err) != known


def test_renames_chain_and_turn_back(cli, copy, study_path):
    tag(study_path, "a", "1.3")
    for old, new in ("ab", "bc", "ca"):
        cli("rename", old, new)
        assert labels(study_path) == [(new, "1.3")]
    with Database(study_path) as db:
        assert [current_name(db, name) for name in "abcd"] == list("aaad")


def test_of_two_reviews_of_a_trace_the_completed_one_counts(cli, copy, study_path):
    tag(study_path, "amn", "1.3")
    edit(study_path, "amn", lambda editor: editor.complete(range(4)))
    tag(study_path, "ann1", "2.1")
    assert "Both reviewed run-0: amn's counts" in cli("rename", "amn", "ann1").out
    edit(study_path, "ann1", lambda editor: editor.undo())
    assert labels(study_path) == [("ann1", "1.3")]
    cli("rename", "amn", "ann1", "--undo")
    assert labels(study_path) == [("amn", "1.3"), ("ann1", "2.1")]


def test_a_label_file_under_the_old_name_is_the_same_work(cli, copy, sheet):
    cli("labels", "import", sheet)
    cli("rename", "ann1", "ann2")
    assert cli("labels", "import", sheet, "--json").json["unchanged"] == 2


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["rename", "nobody", "x"], 1),
        (["rename", "x", "x"], 2),
        (["rename", "x", " "], 2),
        (["rename", "x", "y", "--undo"], 1),
        (["remove"], 2),
        (["remove", "run-0", "--labels-by", "x"], 2),
        (["remove", "run-0", "run-9"], 1),
        (["remove", "--collection", ""], 1),
        (["remove", "--labels-by", "nobody"], 1),
        (["restore", "run-0"], 1),
    ],
)
def test_a_wrong_call_changes_nothing(cli, copy, study_path, arguments, code):
    cli(*arguments, code=code)
    assert state(study_path) == state(copy)


def test_a_removed_collection_stays_removed_but_for_shared_traces(cli, copy, study_path):
    with Database(study_path) as db:
        store_trace(db, "run-1", collection="other")
    tag(study_path, "ann1", "1.3")
    done = cli("remove", "--collection", "main", "--json").json
    assert [done[key] for key in ("runs", "traces", "reviews", "shared")] == [3, 2, 1, 1]
    cli("merge", copy)
    assert (names(cli), cli("labels", "list", "--json").json) == (["run-1"], [])
    cli("restore", "run-0")
    assert (names(cli), labels(study_path)) == (["run-0", "run-1"], [("ann1", "1.3")])


def test_importing_again_restores(cli, tmp_path):
    path = tmp_path / "one.json"
    path.write_text(json.dumps({"name": "one", "steps": [{"agent": "a", "content": "Hello."}]}))
    cli("import", path)
    cli("remove", "one")
    assert names(cli) == []
    assert cli("import", path, "--json").json["added"] == 1
    assert names(cli) == ["one"]


def test_removing_a_label_file_brings_back_what_it_replaced(cli, copy, sheet, study_path):
    tag(study_path, "ann1", "1.3")
    cli("labels", "import", sheet)
    cli("merge", study_path, "--db", copy)
    imported = labels(study_path)
    for again in (["restore", "--labels-by", "ann1"], ["labels", "import", sheet]):
        done = cli("remove", "--labels-by", "ann1", "--json").json
        assert (done["reviews"], done["reverted"]) == (1, 1)
        cli("merge", copy)
        assert labels(study_path) == [("ann1", "1.3")]
        assert len(state(study_path)["reviews"]) == 1
        cli(*again)
        assert labels(study_path) == imported


def test_labelling_after_a_removal_starts_afresh_and_is_kept(cli, copy, sheet, study_path):
    cli("labels", "import", sheet)
    cli("remove", "--labels-by", "ann1")
    with Database(study_path) as db:
        assert db.rows("SELECT DISTINCT annotator FROM v_history") == [("ann1",)]
    tag(study_path, "ann1", "1.3")
    assert cli("remove", "--labels-by", "ann1", "--json").json["edited"] == 1
    assert labels(study_path) == [("ann1", "1.3")]
    assert "ann (ann1's review): remove import" in cli("history", "run-0").out
