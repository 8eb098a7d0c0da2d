import inspect
import re

import pytest

import annotator
from annotator import DataError, Study, StudyError
from annotator.workflows.importing.demo import build_demo
from tests.support import ROOT, store_review, store_trace

PAGE = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")


def test_the_example_prints_what_it_says(tmp_path, monkeypatch, capsys):
    example = re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]
    monkeypatch.chdir(tmp_path)
    exec(example, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print.*  # (.*)", example)


def test_the_public_surface_is_the_documented_one():
    def call(name, function):
        parameters = list(inspect.signature(function).parameters.values())[1:]
        bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
        return f"{name}{bare}"

    methods = {call(name, each) for name, each in vars(Study).items() if not name.startswith("_")}
    assert methods | {call("Study", Study.__init__)} == set(
        re.findall(r"^\| `(\w+\(.*?\))` \|", PAGE, re.MULTILINE)
    )
    assert set(annotator.__all__) == {
        "AnnotatorError",
        "DataError",
        "Study",
        "StudyError",
        "UsageError",
        "__version__",
    }


def test_methods_give_what_their_commands_print(cli, db, tmp_path):
    build_demo(db)
    trace = store_trace(db, "mine")
    for name in ("ann1", "ann2"):
        store_review(db, trace, name, [(1, "1.3")])
    with Study(db.path) as study:
        results = {
            ("traces", "--collection", "demo"): list(study.traces(collection="demo")),
            ("show", "mine"): study.trace("mine"),
            ("labels", "list"): list(study.labels()),
            ("agree",): study.agreement(),
            ("stats", "--annotator", "ann1"): study.stats(annotators="ann1"),
            ("compare", "baseline", "with-critic"): study.compare("baseline", "with-critic"),
            ("reliability", "baseline"): study.reliability("baseline"),
            ("export", "sft", "--out", tmp_path / "sft"): study.export("sft", tmp_path / "sft"),
            ("export", "dump", "--out", tmp_path / "dump"): study.export("dump", tmp_path / "dump"),
        }
    for command, result in results.items():
        assert result == cli(*command, "--json").json, command


def test_errors(db, tmp_path):
    with pytest.raises(StudyError, match="no such study"):
        Study(tmp_path / "missing.db")
    with Study(db.path) as study, pytest.raises(DataError, match="no trace is called"):
        study.trace("missing")
