import csv
import io

import pytest

from annotator.model.reviews.review import Label, Note, RootCause
from annotator.reports.render.csv import for_spreadsheet
from tests.support import store_review, store_trace


def table(cli, *options):
    return list(csv.DictReader(io.StringIO(cli("labels", "list", "--csv", *options).out, newline="")))


@pytest.fixture
def trace(db):
    trace = store_trace(db, "run", ["=1+1", "Again", "3/4", "🙂" * 20_000], system="A")
    store_review(db, trace, "a", [Label("1.3", "mast@3", 1, 2, note="Same again"), Note(0, "No source")])
    store_review(
        db, trace, "step", [(1, "1.3")], covered=((0, 2),), whole_trace=False, root_cause=RootCause(1)
    )
    store_review(db, trace, "bot", [(0, "1.1")], kind="model")
    store_review(db, trace, "unfinished", [(0, "1.1")], status="draft")
    return trace


def test_each_note_stands_beside_its_text(trace, cli, tmp_path):
    rows = table(cli, "--text", "--annotator", "a")
    assert [(row["text"], row["mode"], row["note"]) for row in rows] == [
        ("'=1+1", "", "No source"),
        ("Again\n\n3/4", "1.3 Step Repetition", "Same again"),
    ]
    [row] = cli("labels", "list", "--json", "--text", "--annotator", "a").json
    assert (row["mode"], row["speaker"], row["text"]) == ("1.3", "coder, planner", "Again\n\n3/4")
    (file := tmp_path / "table.csv").write_text(
        cli("labels", "list", "--csv", "--text").out, encoding="utf-8"
    )
    assert "not its whole review" in cli("labels", "import", file, code=1).err


def test_marked_clean_and_unknown_differ(trace, cli):
    rows = cli("labels", "list", "--json", "--wide").json
    assert [list(row.values())[4:] for row in rows] == [
        [[], [], ["1.1"], []],
        [["1.3", "root cause"], ["1.3"], [], ["1.3", "root cause"]],
        [None, ["1.3"], [], []],
        [[], [], [], None],
    ]
    rows = table(cli, "--wide", "--text")
    assert list(rows[0])[4:] == ["text", "consensus", "a", "bot", "step (annotator)"]
    assert [row["step (annotator)"] for row in rows] == [
        "clean",
        "1.3 Step Repetition; root cause",
        "clean",
        "",
    ]
    assert rows[2]["text"] == "'3/4"
    assert 32_000 < len(rows[3]["text"].encode("utf-16-le")) / 2 <= 32_767
    assert "cut" in rows[3]["text"]


def test_one_mode_is_unknown_where_it_was_not_looked_for(db, trace, cli):
    store_review(db, trace, "early", taxonomies=("silent@1",))
    rows = cli("labels", "list", "--json", "--wide", "--mode", "1.1").json
    assert [rows[0][name] for name in ("consensus", "a", "bot", "early")] == [[], [], ["1.1"], None]


@pytest.mark.parametrize("form", ["--wide", "--text"])
def test_whoever_is_still_labelling_sees_no_labels_there(trace, cli, form):
    result = cli("labels", "list", "--json", form, "--as", "unfinished", "--annotator", "a")
    assert result.json == []
    assert "1 trace that you have yet to finish" in result.err


def test_where_narrows_every_form(db, trace, cli):
    store_review(db, store_trace(db, "other", system="B"), "a", [(0, "1.1")])
    for form in ((), ("--wide",), ("--text",)):
        assert {row["trace_name"] for row in table(cli, "--where", "system=B", *form)} == {"other"}
    cli("labels", "list", "--wide", code=2)


@pytest.mark.parametrize(
    "text", ["1.3", "1-2", "007", "1e5", "Mar 1", "12:30", "2024-01-02T10:00", "5%", "1" * 20]
)
def test_what_a_spreadsheet_would_convert_is_guarded(text):
    assert for_spreadsheet(text) == f"'{text}"


@pytest.mark.parametrize("text", ["12", "0..4 7", "run-1", "may", "1.3 Step Repetition", ""])
def test_other_text_is_left_alone(text):
    assert for_spreadsheet(text) == text
