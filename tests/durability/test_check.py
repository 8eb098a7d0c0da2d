import pytest

from annotator.model.reviews.review import Label
from tests.durability.studies import tamper
from tests.support import store_review, store_trace
from tests.workflows.copies import state

UNGUARD = "DROP TRIGGER history_no_delete; DROP TRIGGER history_no_update;"


@pytest.fixture
def study(cli, db):
    first = store_trace(db)
    store_trace(db, "run-2")
    store_review(db, first, "anne", [(0, "1.3")])
    store_review(db, first, "anne", [(0, "1.3"), (1, "2.6")])
    cli("rename", "anne", "ann")
    cli("remove", "run-2")
    assert cli("check", "--json").json == {"ok": True, "faults": [], "repaired": 0}
    return db.path


@pytest.mark.parametrize(
    ("damage", "kind"),
    [
        ("DELETE FROM labels WHERE step = 1", "review"),
        ("UPDATE labels SET mode = '3.1'", "review"),
        ("INSERT INTO labels SELECT * FROM labels", "review"),
        ("UPDATE reviews SET covered = '['", "review"),
        ("UPDATE reviews SET annotator = 'anne'", "review"),
        ("DELETE FROM reviews", "review"),
        ("DELETE FROM settings", "setting"),
        ("UPDATE settings SET value = '{'", "setting"),
        ("UPDATE runs SET removed = 0", "run"),
        ("UPDATE traces SET removed = 1", "run"),
        ("INSERT INTO bookmarks VALUES ('ann', 'x', 0, '[', 0, 0)", "bookmark"),
    ],
)
def test_what_follows_from_history_is_found_and_repaired(cli, study, damage, kind):
    before = state(study)
    tamper(study, damage)
    assert kind in {fault["kind"] for fault in cli("check", "--json", code=1).json["faults"]}
    assert "--repair" in cli("check", code=1).err
    assert cli("check", "--repair", "--json").json["repaired"]
    assert state(study) == before


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        ("UPDATE steps SET content = 'other' WHERE step = 2", "does not match its id"),
        ("UPDATE steps SET step = 9 WHERE step = 3", "does not match its id"),
        ("DELETE FROM steps WHERE step = 3", "has 3 of its 4 steps"),
        ("DELETE FROM traces WHERE name = 'run-2'", "without a match in traces"),
        ("UPDATE runs SET metadata = '{'", "cannot be read"),
        ("UPDATE taxonomies SET text = '['", "taxonomy mast@3: the taxonomy is unsound"),
        (f"{UNGUARD} DELETE FROM history WHERE changes LIKE '%2.6%'", "history is missing or incomplete"),
        (f"{UNGUARD} DELETE FROM history WHERE subject = 'settings'", "has no history"),
    ],
)
def test_what_history_cannot_mend_is_found_and_no_label_is_dropped(cli, db, study, damage, said):
    tamper(study, damage)
    assert said in cli("check", "--repair", code=1).out
    assert db.value("SELECT count(*) FROM labels") == 2


@pytest.mark.parametrize(
    ("label", "said"),
    [
        (Label("1.3", "mast@3", 2, 4), "names step 4, but the trace has steps 0 to 3"),
        (Label("9.9", "mast@3", 0), "has no mode '9.9'"),
    ],
)
def test_a_label_out_of_place(cli, db, label, said):
    store_review(db, store_trace(db), "ann", [label])
    assert said in cli("check", code=1).out


@pytest.mark.parametrize("name", ["labels", "idx_history_subject_clock"])
def test_a_broken_page_is_found_and_nothing_is_written(cli, db, study, name):
    size, page = (
        db.value("PRAGMA page_size"),
        db.value("SELECT rootpage FROM sqlite_master WHERE name = ?", [name]),
    )
    data = bytearray(study.read_bytes())
    data[(page - 1) * size : page * size] = bytes(size)
    study.write_bytes(data)
    assert {fault["kind"] for fault in cli("check", "--repair", "--json", code=1).json["faults"]} == {"file"}
    assert study.read_bytes() == data


def test_check_creates_no_study(cli, study_path):
    cli("check", code=1)
    assert not study_path.exists()
