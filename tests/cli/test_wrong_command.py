"""A file given to the wrong command is pointed to the right one."""

import json
from pathlib import Path

import pytest

from annotator.model.errors import StudyError
from annotator.store.database import Database

LABELS = "annotator,trace,step,mode\nann1,t1,0,1.1\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = Path("runs")
    folder.mkdir()
    trace = {"name": "t1", "steps": [{"agent": "bot", "content": "Hello"}]}
    (folder / "traces.jsonl").write_text(json.dumps(trace) + "\n")
    (folder / "labels.csv").write_text(LABELS)
    (folder / "labels.jsonl").write_text('{"Annotator": "ann1", "trace": "t1", "mode": "1.1"}\n')
    Database(folder / "ann1.db", create=True).close()
    return folder


@pytest.mark.parametrize(
    ("command", "name", "right"),
    [
        ("import", "labels.csv", "labels import"),
        ("import", "labels.jsonl", "labels import"),
        ("import", "ann1.db", "merge"),
        ("labels import", "traces.jsonl", "import"),
        ("labels import", "ann1.db", "merge"),
    ],
)
def test_the_right_command_is_named(cli, folder, command, name, right):
    cli("import", folder / "traces.jsonl")
    assert f"use `annotator {right}`" in cli(*command.split(), folder / name, code=1).err


def test_in_a_folder_they_are_only_warnings(cli, folder):
    summary = json.loads(cli("import", folder, "--json").out)
    assert (summary["added"], summary["failed"]) == (1, [])
    assert [warning.split("`")[1] for warning in summary["warnings"]] == [
        "annotator merge",
        "annotator labels import",
        "annotator labels import",
    ]


def test_a_folder_of_nothing_else_fails(cli, folder):
    (folder / "traces.jsonl").unlink()
    assert "holds no trace files" in cli("import", folder, code=1).err


def test_the_study_being_written_is_never_read(cli, folder):
    study = folder / "ann1.db"
    assert "ann1.db" not in cli("import", folder, "--db", study).err
    assert "being imported into" in cli("import", study, "--db", study, code=1).err


def test_annotators_that_differ_only_in_case_are_warned_of(cli, folder):
    cli("import", folder / "traces.jsonl")
    assert "letter case" not in cli("labels", "import", folder / "labels.csv").err
    (folder / "labels.csv").write_text(LABELS + "Ann1,t1,0,1.2\n")
    assert "Ann1 and ann1 differ only in letter case" in cli("labels", "import", folder / "labels.csv").err


def test_a_missing_default_study_mentions_the_demo(folder):
    def refusal(name):
        with pytest.raises(StudyError, match="no such study") as caught:
            Database(name)
        return str(caught.value)

    assert "demo" not in refusal("annotator.db")
    Path("annotator-demo.db").touch()
    assert "--db annotator-demo.db" in refusal("annotator.db")
    assert "demo" not in refusal("other.db")
