import json
import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from annotator.model.matching import Phrase, searchable
from annotator.model.traces.filters import TraceFilter
from annotator.model.traces.trace import Part, Step
from annotator.queries.finding import likeness
from annotator.queries.finding.hits import Sought
from annotator.queries.finding.steps import find_steps
from annotator.store.database import Database
from annotator.store.traces.finding import index, lookups
from annotator.store.traces.finding.index import drop_index, index_path, open_index, update_index
from annotator.store.traces.listing import trace_ids
from tests.support import store_trace

PIECES = [
    *[
        "dead",
        "lock",
        "Error",
        "a",
        "n",
        "1",
        "tool",
        "é",
        "e\u0301",
        "ß",
        "SS",
        "İ",
        "Ж",
        "हिन्दी",
        "ไทย",
        "한",
    ],
    *[
        "库",
        "存",
        "不",
        "😀",
        " ",
        " ",
        "\n",
        "\u1680",
        "，",
        ".",
        "-",
        "_",
        '"',
        "*",
        "%",
        "\0",
        "\\",
        "\\u5e93",
    ],
]


@pytest.fixture(autouse=True)
def any_study_is_large(monkeypatch):
    monkeypatch.setattr(index, "LEAST_BYTES", 0)
    monkeypatch.setattr(index, "_BATCH_TERMS", 1)


def found(db, text="", **fields):
    hits = find_steps(db, Sought(text, **fields), "ann", own_only=False, limit=1000).hits
    return [(hit.name, hit.step) for hit in hits]


def reach(db):
    with open_index(db) as opened:
        return opened.reach


@pytest.mark.parametrize("seed", range(4))
def test_the_index_finds_what_reading_every_step_does(db, monkeypatch, seed):
    monkeypatch.setattr(lookups, "_PAGE", 3)
    monkeypatch.setattr(lookups, "_MOST_WORDS", 8)
    monkeypatch.setattr(likeness, "_COMMON", 12)
    rng = random.Random(seed)

    def text(most=25):
        return "".join(rng.choices(PIECES, k=rng.randint(1, most)))

    def step():
        written = rng.choice([str, json.dumps, ascii, lambda one: json.dumps(json.dumps(one))])(text())
        return Step("a", [Part(rng.choice(["text", "tool_call"]), written, rng.choice([None, text(3)]))])

    traces = [store_trace(db, f"t{n}", [step() for _ in range(8)], task="", task_id=None) for n in range(8)]
    update_index(db)
    traces.append(store_trace(db, "t8", [step() for _ in range(8)], task="", task_id=None))
    assert reach(db) == 8
    steps = {(one.name, n): searchable(each) for one in traces for n, each in enumerate(one.steps)}
    cuts = [one[(at := rng.randrange(len(one))) : at + rng.randint(1, 14)] for one in steps.values()]
    for sought in [*cuts, *(text(3) for _ in range(60))]:
        expected = [place for place, one in steps.items() if Phrase(sought).is_in(one)]
        assert found(db, sought) == expected, sought
        holding = {
            one.id for one in traces if one.name in dict(expected) or Phrase(sought).is_in(f"{one.name}  ")
        }
        assert trace_ids(db, TraceFilter(text=sought)) == holding, sought
    alike = [found(db, like=(one.id, 0)) for one in traces]
    drop_index(db)
    assert any(alike)
    assert alike == [found(db, like=(one.id, 0)) for one in traces]


def test_indexed_steps_that_lack_the_text_are_not_read(db):
    store_trace(db, "a", ["a deadlock", "库存", "存库", "other"])
    update_index(db)
    assert list(lookups.candidates(db, Phrase("adloc"))) == [(1, 0)]
    db.rows("UPDATE steps SET content = '库存'")
    assert list(lookups.candidates(db, Phrase("库存"))) == [(1, 1)]


def test_it_follows_imports_and_removals_and_leaves_the_study_alone(db, cli):
    store_trace(db, "a", ["needle"])
    before = db.path.read_bytes()
    assert "Indexed 1 of 1 step" in cli("find", "needle").err
    assert db.path.read_bytes() == before
    store_trace(db, "b", ["hay", "needle"])
    assert "Indexed 2 of 2 steps" in cli("find", "needle").err
    cli("remove", "a")
    assert found(db, "needle") == [("b", 1)]
    cli("restore", "a")
    assert "Indexed" not in cli("find", "needle").err
    assert found(db, "needle") == [("a", 0), ("b", 1)]
    cli("find", "--drop-index")
    assert not index_path(db).exists()


def test_another_study_at_the_same_path_is_not_taken_for_it(study_path, tmp_path):
    for path, text in ((study_path, "old"), (tmp_path / "other.db", "new")):
        with Database(path, create=True) as db:
            store_trace(db, "a", [text])
            update_index(db)
    shutil.copyfile(tmp_path / "other.db", study_path)
    with Database(study_path) as db:
        assert found(db, "new") == [("a", 0)]
        update_index(db)
        assert (reach(db), found(db, "new"), found(db, "old")) == (1, [("a", 0)], [])


def test_a_build_that_is_interrupted_or_overtaken_is_carried_on(db):
    expected = [(store_trace(db, f"t{n}", ["needle"]).name, 0) for n in range(4)]

    def interrupt(done, total):
        raise KeyboardInterrupt

    def overtake(done, total):
        with Database(db.path, create=False) as other:
            other.wait_at_most(0)
            store_trace(other, "written meanwhile", ["hay"])
            update_index(other)

    with pytest.raises(KeyboardInterrupt):
        update_index(db, interrupt)
    assert (reach(db), found(db, "needle")) == (1, expected)
    update_index(db, overtake)
    assert (reach(db), found(db, "needle")) == (5, expected)


@pytest.mark.parametrize("spoil", [lambda _: b"", lambda _: b"junk" * 999, lambda whole: whole[:9000]])
def test_a_damaged_index_is_built_again(db, spoil):
    store_trace(db, "a", ["needle"])
    update_index(db)
    index_path(db).write_bytes(spoil(index_path(db).read_bytes()))
    assert found(db, "needle") == [("a", 0)]
    update_index(db)
    assert reach(db) == 1


def test_a_locked_or_impossible_index_is_done_without(db, monkeypatch):
    monkeypatch.setattr(index, "_WAIT_SECONDS", 0)
    store_trace(db, "a", ["needle"])
    update_index(db)
    with closing(sqlite3.connect(index_path(db))) as other:
        other.execute("BEGIN EXCLUSIVE")
        update_index(db)
        assert found(db, "needle") == [("a", 0)]
    drop_index(db)
    index_path(db).mkdir()
    update_index(db)
    assert found(db, "needle") == [("a", 0)]


@pytest.mark.parametrize("mode", [0o600, 0o660, 0o644])
def test_it_has_the_permissions_of_the_study(db, mode):
    db.path.chmod(mode)
    update_index(db)
    assert index_path(db).stat().st_mode & 0o777 == mode


def test_a_small_study_gets_none(db, monkeypatch):
    monkeypatch.setattr(index, "LEAST_BYTES", 10**7)
    update_index(db)
    assert not index_path(db).exists()
