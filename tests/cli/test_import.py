import gzip
import io
import json
import zipfile

import pytest

from annotator.importers.contract import Fit, Format, detect
from annotator.importers.files.containers import Folder
from annotator.importers.files.source import Source
from annotator.importers.items import TraceItem
from annotator.importers.pipeline import read_path
from annotator.model.errors import DataError
from tests.support import SAMPLES, make_trace

CHAT = SAMPLES / "openai-chat" / "tides.json"
PLAIN = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]


def counts(result):
    return result.json["added"], result.json["unchanged"], len(result.json["failed"])


def test_a_second_import_adds_nothing(cli):
    first = cli("import", SAMPLES / "who-and-when", "--json")
    assert (counts(first), first.json["reviews"], len(first.json["warnings"])) == ((2, 0, 0), 2, 1)
    second = cli("import", SAMPLES / "who-and-when", "--json")
    assert (counts(second), second.json["reviews"], second.json["runs"]) == ((0, 2, 0), 0, 0)
    assert cli("import", SAMPLES / "who-and-when", "--collection", "other", "--json").json["runs"] == 2


def test_a_dry_run_foretells_the_import_and_writes_nothing(cli, study_path):
    preview = cli("import", SAMPLES / "who-and-when", "--dry-run", "--json").json
    assert not study_path.exists()
    assert [(file["format"], file["traces"]) for file in preview.pop("files")] == [("who-and-when", 1)] * 2
    assert preview == cli("import", SAMPLES / "who-and-when", "--json").json
    assert counts(cli("import", SAMPLES / "who-and-when", "--dry-run", "--json")) == (0, 2, 0)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32-le", "cp1252"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_ids_do_not_depend_on_the_name_or_encoding(cli, tmp_path, encoding, pack):
    copy = tmp_path / "OTHER.JSON"
    copy.write_bytes(pack(CHAT.read_text(encoding="utf-8").replace("\n", "\r\n").encode(encoding)))
    result = cli("import", CHAT, copy, "--json")
    assert (counts(result), len(result.json["warnings"])) == ((1, 1, 0), encoding == "cp1252")


def test_archives_and_standard_input(cli, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "runs.zip", "w") as archive:
        archive.write(CHAT, "inner/a.json")
        archive.writestr("README.md", "Notes")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CHAT.read_bytes())))
    result = cli("import", tmp_path / "runs.zip", "-", "--json")
    assert (counts(result), result.json["collections"]) == ((1, 1, 0), ["runs", "stdin"])
    assert "README.md" in result.err


def test_plain_messages_read_the_same_in_every_layout_and_either_chat_format(cli, tmp_path):
    path = tmp_path / "chat.json"
    path.write_text(json.dumps(PLAIN))
    assert counts(cli("import", path, "--json")) == (1, 0, 0)
    for text in (json.dumps({"messages": PLAIN}), "\n".join(map(json.dumps, PLAIN))):
        path.write_text(text)
        assert counts(cli("import", path, "--format", "anthropic-messages", "--json")) == (0, 1, 0)


def test_a_broken_record_is_named_and_the_rest_import(cli, tmp_path):
    path = tmp_path / "runs.jsonl"
    path.write_text('{"steps":[{"agent":"a","content":"\\ud800"}],"x":NaN}\n{"steps":[{"agent":"a"}]}\n')
    result = cli("import", path, "--json", code=1)
    assert result.json["added"] == 1
    assert result.json["failed"] == [{"path": str(path), "error": "line 2: steps.0.content: Field required"}]


@pytest.mark.parametrize("text", ["", "[]", '{"steps": []}', '{"messages": []}', '{"a": 1}'])
def test_no_steps_is_an_error_that_leaves_no_study(cli, tmp_path, study_path, text):
    (tmp_path / "a.json").write_text(text)
    assert "a.json" in (error := cli("import", tmp_path / "a.json", code=1).err)
    assert "no steps" in error
    assert not study_path.exists()


def test_wrong_calls(cli, tmp_path):
    assert "No such file" in cli("import", tmp_path / "absent.json", code=1).err
    assert "openai-chat" in cli("import", CHAT, "--format", "nope", code=2).err


def test_a_tie_asks_for_the_format():
    rivals = [Format(name, "", lambda source: Fit.SPECIFIC, lambda source: []) for name in "ba"]
    with pytest.raises(DataError, match=r"a and b .* `format`"):
        detect(Source(Folder(CHAT.parent), CHAT.name, print), rivals)


def test_siblings_stay_inside_the_imported_folder(tmp_path):
    root = tmp_path / "root"
    root.mkdir()
    for path in (tmp_path / "outside.txt", root / "a.txt", root / "b.txt"):
        path.write_text("text")
    (root / "link.txt").symlink_to(tmp_path / "outside.txt")
    source = Source(Folder(root), "a.txt", print)
    for name in ("../outside.txt", str(tmp_path / "outside.txt"), "link.txt", "absent"):
        assert source.sibling(name) is None
    assert [other.name for other in source.siblings()] == ["b.txt"]
    assert source.siblings("..") == []


def test_a_companion_is_not_also_read_alone(tmp_path):
    for name in ("child.txt", "parent.txt"):
        (tmp_path / name).write_text(name)
    family = Format(
        "family",
        "",
        lambda source: Fit.SPECIFIC,
        lambda source: [TraceItem(make_trace(source.text()))],
        lambda source: source.siblings() if source.name == "parent.txt" else [],
    )
    assert [item.trace.name for item in read_path(tmp_path, family)] == ["parent.txt"]
