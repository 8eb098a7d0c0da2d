import csv
import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotator.importers.labels.schema import label_schema
from annotator.importers.tables.cells import unguarded
from annotator.model.reviews.review import Intervention, Label, Note, RootCause
from annotator.reports.render.csv import guarded
from annotator.store.database import Database
from annotator.store.records import load_history
from annotator.store.reviews.reviews import load_reviews
from tests.support import ROOT, SAMPLES, store_review, store_trace

SAMPLE = SAMPLES / "labels" / "synthetic.csv"
HEADER = "annotator,trace,step,mode\n"


@pytest.fixture(autouse=True)
def traces(db):
    return [store_trace(db, name) for name in ("run-1", "run-2", "12")]


@pytest.fixture
def load(cli, tmp_path):
    def run(content, *options, code=0):
        path = tmp_path / "labels.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return cli("labels", "import", path, *options, code=code)

    return run


def test_the_sample_is_listed_as_written(cli):
    assert cli("labels", "import", SAMPLE, "--json").json["added"] == 4
    keys = ("annotator", "trace_name", "step", "mode", "intervention", "outcome", "root_cause")
    assert [tuple(row[key] for key in keys) for row in cli("labels", "list", "--json").json] == [
        ("ann1", "run-1", 1, "1.3", None, None, True),
        ("ann1", "run-1", 2, None, "rollback", "no-effect", False),
        ("ann2", "run-1", 3, "silent:fabricated-result", None, None, False),
        ("ann2", "run-2", 0, "2.6", None, None, False),
    ]
    assert "1.3 Step Repetition, root cause, high: Repeats" in cli("labels", "list").out
    assert len(cli("labels", "list", "--json", "--annotator", "ann2", "--trace", "run-2").json) == 1


def test_a_second_import_changes_nothing_and_a_different_one_says_so(load, db):
    load(HEADER + "a,run-1,1,1.3")
    again = load(HEADER + "a,run-1,1,1.3", "--json")
    assert (again.json["unchanged"], again.err) == (1, "")
    assert "replaced a's complete review of run-1" in load(HEADER + "a,run-1,2,1.1").err
    [review] = load_reviews(db)
    assert review.labels == [Label("1.1", "mast@3", 2)]
    assert len(load_history(db, review.id)) == 2


@pytest.mark.parametrize(
    ("content", "listed", "covered", "whole"),
    [
        (HEADER + "a,run-1,1,1.3", False, ((0, 3),), True),
        (HEADER + "a,run-1,1,1.3\na,run-1,3,none", True, ((1, 1), (3, 3)), False),
        (HEADER + "a,run-1,1,1.3\na,run-1,,2.1", True, ((1, 1),), True),
        (HEADER + "".join(f"a,run-1,{step},none\n" for step in range(4)), True, ((0, 3),), True),
        ("annotator,trace,mode\na,run-1,1.3", False, (), True),
        ('{"annotator": "a", "trace": "run-1", "mode": 1.3}', False, (), True),
        ('{"annotator": "a", "trace": "run-1", "step": null, "mode": "none"}', False, ((0, 3),), True),
    ],
)
def test_coverage(load, db, content, listed, covered, whole):
    load(content, "--kind", "model", *["--listed-steps-only"] * listed)
    [review] = load_reviews(db)
    assert (review.covered, review.whole_trace) == (covered, whole)
    assert (review.kind, review.status, review.taxonomies) == ("model", "complete", ("mast@3", "silent@1"))


@pytest.mark.parametrize(
    "content",
    [
        "sep=;\r\nOur labels;;;\r\n\r\n Annotator ;TRACE;Step;Mode\r\n;;;\r\n a ;12,0;2,0;1,3\r\n",
        "annotator\ttrace\tstep\tmode\na\t12\t2.0\tfm-1.3\n".encode("utf-16"),
        "\ufeff" + HEADER + 'a, "12" ,2,step repetition\n\ufeff' + HEADER,
        ",annotator,trace,step,mode,severity\r0,a,12,2.00E+00,FM 1.3: Step Repetition,NA",
        gzip.compress((HEADER + "a,12,2,1.3").encode(), mtime=0),
        json.dumps(
            [{"Annotator": "a", "trace": 12, "step": 2.0, "mode": 1.3, "note": float("nan")}], indent=1
        ),
    ],
)
def test_files_as_people_save_them(load, db, traces, content):
    load(content)
    [review] = load_reviews(db)
    assert (review.annotator, review.trace, review.labels) == ("a", traces[2].id, [Label("1.3", "mast@3", 2)])


def test_a_huge_cell_on_standard_input(cli, db, monkeypatch):
    note = "x\n" * 200_000 + "y"
    data = f'annotator,trace,mode,note\na,12,1.3,"{note}"'.encode()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    cli("labels", "import", "-")
    assert load_reviews(db)[0].labels[0].note == note


def test_every_fault_is_listed_and_nothing_is_stored(load, db):
    faults = {
        "a,run-1,4,1.3": "run-1 has no step 4",
        "a,nowhere,0,1.3": "no trace is called 'nowhere'",
        "a,run-1,0,Step Repitition": "unknown mode 'Step Repitition'; did you mean 1.3",
        "a,run-1,0,1.10": "unknown mode '1.10'",
        "a,run-1,1.5,1.3": "step '1.5' is not a whole number",
        "a,run-1,1.000,1.3": "step '1.000' could be 1 or 1000",
        "a,run-1,1,none": "step 1 has both a mode and `none`",
        "a,run-1,2,": "the mode is empty",
        ",run-1,2,1.3": "annotator is missing",
        "a,run-1,2,1.3,yes": "a review has one root cause",
        "a,run-1,2,1.1,,extra": "more cells than the header",
        'a,run-1,2,"1.2': 'a quote (") opens here',
    }
    error = load("annotator,trace,step,mode,root cause\na,run-1,1,1.3,TRUE\n" + "\n".join(faults), code=1).err
    for line, message in enumerate(faults.values(), 3):
        assert f"line {line}: {message}" in error
    assert load_reviews(db) == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (HEADER, "no rows"),
        ("annotator,trace,step\na,12,1", "missing: mode"),
        ("annotator,trace,step_no,mode\na,12,1,1.3", "'step_no'"),
        ("annotator,trace,mode,Mode\na,12,1.1,1.3", "two columns"),
        (
            '[{"annotator": "a", "trace": "12", "mode": "1.3"},\n',
            "line 1: the file ends before",
        ),
        ('annotator,trace,mode,note\na,12,1.3,"open\na,12,1.1,"next"\n', "line 2: a quote"),
        (b"\x1f\x8bbroken", "damaged or cut off"),
    ],
)
def test_unreadable_files(load, content, message):
    assert message in load(content, code=1).err


def test_the_csv_rebuilds_every_review(cli, load, db, traces, tmp_path):
    one, two, _ = traces
    marks = [
        Label("1.3", "mast@3", 1, 3, "high", "coder", '=SUM(A1), "so"\nnext', "'+quoted", "FM-1.3"),
        Label("2.1", "mast@3"),
        Intervention(1, "append", proposed=True, note="- here"),
        Intervention(2, "rollback", "disrupted"),
        Note(0, "odd"),
        Note(None, "overall"),
    ]
    store_review(db, one, "@a", marks, root_cause=RootCause(1, "planner", "why"), seconds=9.0)
    store_review(db, two, "@a", covered=((0, 1), (3, 3)), whole_trace=False, unsure=("1.1",))
    store_review(db, one, "b", [(0, "1.1")], status="draft", covered=(), whole_trace=False, revealed=True)
    store_review(db, two, "b", status="skipped", skip_reason="garbled")
    store_review(db, one, "m", kind="model", taxonomies=(), root_cause=RootCause(2), source="Synthetic")
    store_review(db, one, "lead", [(0, "1.1")], role="adjudication", round="pilot", root_cause=RootCause(0))
    text = cli("labels", "list", "--csv").out
    assert not [
        cell for row in csv.reader(io.StringIO(text)) for cell in row if cell.startswith(tuple("=+-@"))
    ]
    same = load(text, "--json")
    assert (same.json["unchanged"], same.err) == (6, "")

    with Database(tmp_path / "other.db", create=True) as other:
        for trace in traces:
            store_trace(other, trace.name)
        load(text, "--db", other.path)
        for copy, review in zip(load_reviews(other), load_reviews(db), strict=True):
            copy.updated, copy.seconds, copy.selection = review.updated, review.seconds, review.selection
            copy.completed = review.completed
            assert copy == review


def test_spaces_around_a_note_are_no_reason_to_replace_a_review(cli, load, db, traces):
    store_review(db, traces[0], "a", [Note(0, " one\r\ntwo")], root_cause=RootCause(1, note="why "))
    assert load(cli("labels", "list", "--csv").out, "--json").json["unchanged"] == 1


def test_rows_filtered_by_mode_are_refused(cli, load):
    cli("labels", "import", SAMPLE)
    excerpt = cli("labels", "list", "--csv", "--mode", "FM-1.3")
    assert len(excerpt.out.splitlines()) == 2
    assert "filtered by mode" in load(excerpt.out, code=1).err


@given(st.text("'=+-@ \ta"))
def test_the_formula_guard_can_be_undone(text):
    assert unguarded(guarded(text)) == text
    assert not guarded(text).lstrip().startswith(tuple("=+-@"))


def test_the_published_schema_is_the_models():
    assert (ROOT / "schemas" / "label.schema.json").read_text(encoding="utf-8") == label_schema() + "\n"


@pytest.mark.parametrize(("planned", "written"), [("1", "1.0"), ("1.0", "1.0")])
def test_a_round_that_was_saved_as_a_number_is_the_same_round(cli, load, planned, written):
    cli("assign", "ann1", "--round", planned)
    load(f"annotator,trace,step,mode,round\nann1,run-1,1,1.3,{written}\n")
    assert [row["round"] for row in cli("labels", "list", "--json").json] == [planned]
