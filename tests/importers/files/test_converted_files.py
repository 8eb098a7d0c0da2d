"""Parquet, SQLite and workbooks."""

import gzip
import json
import re
import sqlite3
import sys
import zipfile
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from annotator.importers.files.containers import Folder
from annotator.importers.files.source import Source
from annotator.importers.tables.scores import read_scores
from annotator.importers.tables.table import read_table
from annotator.model.errors import DataError
from tests.importers.reading import told, traces


def rows_of(path):
    return [record.value for record in Source(Folder(path.parent), path.name).records()]


def call(**arguments):
    function = {"name": "look", "arguments": arguments}
    return {"role": "assistant", "tool_calls": [{"id": "c", "type": "function", "function": function}]}


def test_parquet_gives_the_trace_ids_of_json_lines(tmp_path):
    asked = {"role": "user", "content": "Where is the café?"}
    runs = [{"id": f"r{at}", "messages": [asked, call(**{"ab"[at % 2]: at})]} for at in range(2500)]
    runs[1]["success"] = True
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, runs)))
    pq.write_table(pa.Table.from_struct_array(pa.array(runs)), tmp_path / "a.parquet", row_group_size=1100)
    (tmp_path / "a.gz").write_bytes(gzip.compress((tmp_path / "a.parquet").read_bytes()))
    expected, *found = (
        [one.id for one in traces(tmp_path / name)] for name in ("a.jsonl", "a.parquet", "a.gz")
    )
    assert found == [expected, expected]


@pytest.mark.parametrize(
    ("value", "kind", "expected"),
    [
        (1_700_000_000_123_456_789, pa.timestamp("ns"), "2023-11-14T22:13:20.123456789"),
        (datetime(2026, 1, 2, 3, tzinfo=UTC), pa.timestamp("ms", "Asia/Tokyo"), "2026-01-02T03:00:00.000Z"),
        (date(2026, 1, 2), pa.date32(), "2026-01-02"),
        (timedelta(seconds=1.5), pa.duration("us"), 1.5),
        (Decimal("1.50"), pa.decimal128(9, 2), 1.5),
        (Decimal(2**70), pa.decimal128(38, 0), 2**70),
        (0.1, pa.float32(), 0.1),
        (float("nan"), pa.float64(), None),
        (b"caf\xc3\xa9\n", pa.binary(), "café\n"),
        (b"\x00\xff", pa.binary(2), "00ff"),
        (b"\xff" * 2000, pa.large_binary(), "[binary: 2,000 bytes]"),
        (bytes(16), pa.uuid(), "00000000-0000-0000-0000-000000000000"),
        ('{"a": null}', pa.json_(), {"a": None}),
        ("x", pa.dictionary(pa.int32(), pa.string()), "x"),
        ([("k", 1), ("n", None)], pa.map_(pa.string(), pa.int8()), {"k": 1, "n": None}),
        ([[1], None, []], pa.large_list(pa.list_(pa.int8())), [[1], None, []]),
        ({"a": float("nan"), "b": 2}, pa.struct({"a": pa.float64(), "b": pa.int8()}), {"b": 2}),
    ],
    ids=lambda value: str(value)[:20],
)
def test_parquet_values_become_plain_json(tmp_path, value, kind, expected):
    pq.write_table(pa.table({"x": pa.array([None, value, None, value], kind)}), tmp_path / "a.parquet")
    assert rows_of(tmp_path / "a.parquet") == [{"x": None}, {"x": expected}] * 2


def test_parquet_tables_and_their_faults(cli, tmp_path, monkeypatch):
    path = tmp_path / "a.parquet"
    columns = {"task_id": [7, 8], "success": [None, True], "trace": ["a", "b"], "step": [0.0, 2.0]}
    pq.write_table(pa.table(columns | {"score": [0.25, 1e-05]}), path)
    assert [(row.step, row.score) for row in read_scores(path, None, print).rows] == [(0, 0.25), (2, 1e-05)]
    assert cli("import", path, "--json").json["runs"] == 2
    path.write_bytes(path.read_bytes()[:-30])
    assert "Parquet file is damaged or cut off" in cli("import", path, code=1).err
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "pip install 'mast-annotator[parquet]'" in cli("import", path, code=1).err


def test_sessions_are_read_with_their_latest_writes_and_left_alone(tmp_path):
    path = tmp_path / "session #1.db"
    said = [("a", "user", "Hi."), ("b", "user", "Go."), ("a", "assistant", "Hello.")]

    def check():
        before = {file: file.read_bytes() for file in tmp_path.iterdir()}
        first, second = traces(path)
        assert told(first) == [("user", "message", "Hi."), ("assistant", "message", "Hello.")]
        assert (first.name, second.name, len(second.steps)) == ("a", "b", 1)
        assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before

    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("CREATE TABLE agent_messages (id INTEGER PRIMARY KEY, session_id, message_data)")
        for session, role, text in said:
            item = json.dumps({"role": role, "content": text}, indent=1)
            db.execute("INSERT INTO agent_messages VALUES (NULL, ?, ?)", (session, item))
        check()
    check()


@pytest.mark.parametrize(
    ("script", "advice"),
    [
        ("CREATE TABLE checkpoints AS SELECT 't9' thread_id, x'00' checkpoint", "\"thread_id\": 't9'"),
        ("CREATE TABLE orders (id)", "its tables: orders"),
        (
            "CREATE TABLE m (id, session_id, message_data);"
            "CREATE TABLE message_structure AS SELECT 'b' branch_id",
            "have branches",
        ),
    ],
)
def test_other_databases_get_advice(cli, tmp_path, script, advice):
    (folder := tmp_path / "in").mkdir()
    with closing(sqlite3.connect(folder / "a.sqlite")) as db:
        db.executescript(script)
    assert advice in cli("import", folder / "a.sqlite", code=1).err
    (folder / "chat.json").write_text('[{"role": "user", "content": "Hi."}]')
    assert advice in cli("import", folder, "--json").json["warnings"][0]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_gives_the_sheet_that_has_the_columns(cli, tmp_path):
    labels = [
        ["Labels"],
        [],
        ["Trace", "Mode", "Note"],
        [12.0, 1.1, 'a "b",\nc'],
        [],
        [7, date(2026, 3, 1), 0.1 + 0.2],
    ]
    path = workbook(
        tmp_path / "a.xlsx", about=[["Read me"]], labels=labels, runs=[["Task ID", "success"], [1, True]]
    )
    warnings = []
    assert [row[:2] for row in read_table(path, ["trace", "mode"], warnings.append)] == [
        (4, {"trace": "12", "mode": "1.1", "note": 'a "b",\nc'}),
        (6, {"trace": "7", "mode": "2026-03-01", "note": "0.3"}),
    ]
    assert warnings == [f"{path}: only the sheet 'labels' was read, and not 'about', 'runs'"]
    assert cli("import", path, "--json").json["runs"] == 1
    with pytest.raises(DataError, match="'ann' and 'bo' each hold"):
        list(read_table(workbook(path, ann=labels, bo=labels), ["trace"], print))


def test_formulas_give_their_saved_values(cli, tmp_path):
    path = workbook(tmp_path / "a.xlsx", runs=[["task_id", "success"], ["t", "=1>0"]])
    assert "formula in B2 has no saved value" in cli("import", path, code=1).err
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(saved := tmp_path / "b.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"</f><v ?/>|</f><v></v>", b"</f><v>1</v>", old.read(name)))
    assert [row.cells for row in read_table(saved, ["success"], print)] == [{"task_id": "t", "success": "1"}]
