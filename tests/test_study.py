import ast
import inspect
import json
import re
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

import annotator
from annotator import DataError, Study, StudyError, UsageError
from annotator.cli.main import flag_of
from annotator.model.text import to_json
from annotator.workflows.importing.demo import build_demo
from tests.cli.surface import commands
from tests.support import ROOT, SAMPLES, store_review, store_trace

PAGE = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
PROMISED = dict(re.findall(r"^\| `(\w+)(\(.*?\))` \|", PAGE, re.MULTILINE))
STEPS = [{"agent": "planner", "content": "Book it."}, {"agent": "booker", "content": "Booked."}]

# The methods behind each command that is not simply the method of its own name.
METHODS = {
    "label": "session",
    "import": "import_traces",
    "show": "trace case_study",
    "labels list": "labels",
    "labels import": "import_labels",
    "labels carry": "carry_labels",
    "taxonomy list": "taxonomies",
    "taxonomy show": "taxonomy",
    **{f"taxonomy {verb}": f"{verb}_taxonomy" for verb in ("check", "add", "enable", "disable")},
    "taxonomy guide": "codebook",
    **{f"taxonomy {verb}": f"{verb}_mode" for verb in ("new", "rename", "retire")},
    "taxonomy merge": "merge_modes",
    "agree": "agreement",
    "adjudicate": "disagreements accept_majorities",
    "dashboard": "dashboard_session",
    "pairs": "pairs_session",
    "compare": "compare what_if",
    "pilot": "pilot test_proposals",
}
# Flags that choose the study, the actor or what is shown, and those with a method of their own.
NOT_PARAMETERS = {
    "": "db as json csv markdown latex html charts chart_format full",
    "label": "trace assist hints critic learn recheck",
    "import": "list_formats",
    "find": "drop_index label",
    "taxonomy show": "toml",
    "adjudicate": "list accept_majorities",
    "export": "list print_recipe",
    "reliability": "label",
    "critic": "label",
    "pilot": "proposals",
}


def example(page):
    return re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]


def test_the_example_prints_what_it_says(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(example(PAGE), {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print.*  # (.*)", example(PAGE))


RELEASED_EXPORT = """
from annotator.export import export_dataset
from annotator.store.database import Database

with Database("annotator.db") as db:
    summary = export_dataset(db, "step-critic", "data", annotators=["ann1", "ann2"], min_step=1)
print(summary.rows, summary.left_out.steps["ties"])
"""
EXPORTS_PAGE = (ROOT / "docs" / "exports.md").read_text(encoding="utf-8").partition("## From Python")[2]


@pytest.mark.parametrize("program", [RELEASED_EXPORT, example(EXPORTS_PAGE)], ids=["released", "documented"])
def test_the_export_examples_run(db, tmp_path, monkeypatch, capsys, program):
    trace = store_trace(db, steps=4)
    store_review(db, trace, "ann1", [(1, "1.3"), (3, "2.2")])
    store_review(db, trace, "ann2", [(1, "1.3")])
    monkeypatch.chdir(tmp_path)
    shutil.copy(db.path, "annotator.db")
    exec(program, {})
    # Steps 1 and 2 are rows, and step 3 is tied.
    assert capsys.readouterr().out == "2 1\n"


def test_the_page_gives_each_signature():
    def call(function):
        _, *parameters = inspect.signature(function).parameters.values()
        public = [each.replace(annotation=each.empty) for each in parameters if each.name[:3] != "on_"]
        return str(inspect.Signature(public))

    assert {name: call(getattr(Study, name, Study.__init__)) for name in PROMISED} == PROMISED
    assert set(annotator.__all__) == {
        "AnnotatorError",
        "Critic",
        "DataError",
        "Study",
        "StudyError",
        "UsageError",
        "__version__",
    }


@pytest.mark.parametrize(
    ("name", "command"), list(commands()), ids=lambda each: each if isinstance(each, str) else ""
)
def test_every_command_has_a_method_and_every_flag_a_parameter(name, command):
    methods = METHODS.get(name, name).split()
    assert all(method in PROMISED or method.endswith("_session") for method in methods)
    taken = {each for method in methods for each in inspect.signature(getattr(Study, method)).parameters}
    taken.update(NOT_PARAMETERS[""].split(), NOT_PARAMETERS.get(name, "").split())
    flags = [each.opts[0][2:].replace("-", "_") for each in command.params if each.opts[0].startswith("--")]
    assert [flag for flag in flags if flag not in taken and f"{flag}s" not in taken] == []


@pytest.fixture
def study(db):
    build_demo(db)
    trace = store_trace(db, "mine")
    store_review(db, trace, "ann1", [(1, "1.3")])
    store_review(db, trace, "ann2", [(1, "1.3"), (3, "2.2")])
    with Study(db.path) as opened:
        yield opened


def test_plain_results_are_what_the_commands_print(cli, study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = {
        "traces --collection demo --outcome failure --limit 2": list(
            study.traces(collection="demo", outcome="failure", limit=2)
        ),
        "show mine": study.trace("mine"),
        "labels list": list(study.labels()),
        "history mine": study.history("mine"),
        "agree --include-models --within 3": study.agreement(include_models=True, within=[3]),
        "stats --annotator ann1": study.stats(annotators="ann1"),
        "compare baseline with-critic": study.compare("baseline", "with-critic"),
        "reliability baseline": study.reliability("baseline"),
        "export sft --out sft --max-chars 900": study.export("sft", "sft", max_chars=900),
        "export dump --out dump": study.export("dump", Path("dump")),
        "export --list": study.recipes(),
    }
    for command, result in results.items():
        assert result == cli(*command.split(), "--json").json, command


@pytest.mark.parametrize(
    ("command", "call"),
    [
        (
            "assign a b --overlap 0.5 --seed 3",
            lambda study: study.assign("a", "b", overlap=0.5, seed=3).as_json(),
        ),
        ("status", lambda study: study.status().as_json()),
        ("adjudicate --mode 2.2", lambda study: study.disagreements(mode="2.2").as_json()),
        (
            "compare --failure-rate 50% --recovery-rate 20% --disruption-rate 10%",
            lambda study: study.what_if(failure_rate=0.5, recovery_rate="20%", disruption_rate=0.1).as_json(),
        ),
        (
            "judge --model m --dry-run --limit 2",
            lambda study: study.judge("m", dry_run=True, limit=2).as_json(),
        ),
        ("taxonomy list", lambda study: study.taxonomies().as_json()),
        ("taxonomy show 1.3", lambda study: study.taxonomy("1.3").as_json()),
        ("taxonomy add harm --no-enable", lambda study: study.add_taxonomy("harm", enable=False).as_json()),
        ("taxonomy disable silent", lambda study: study.disable_taxonomy("silent").as_json()),
        ("rename ann1 anne", lambda study: asdict(study.rename("ann1", "anne"))),
        ("remove mine", lambda study: asdict(study.remove("mine"))),
        ("check", lambda study: asdict(study.check())),
    ],
)
def test_typed_results_hold_what_the_commands_print(cli, study, tmp_path, command, call):
    copy = shutil.copy(study.path, tmp_path / "copy.db")
    assert json.loads(to_json(call(study))) == cli(*command.split(), "--json", "--db", copy).json


@pytest.mark.parametrize(
    "native",
    [
        *map(json.loads, (SAMPLES / "native" / "runs.jsonl").read_text(encoding="utf-8").splitlines()),
        {"name": "odd", "steps": ({"agent": "a", "content": "\ud800 é"},), "metadata": {1: float("nan")}},
    ],
)
def test_a_trace_from_memory_is_the_one_from_a_file(tmp_path, native):
    file = tmp_path / "runs.json"
    file.write_text(json.dumps(native))
    with Study(tmp_path / "a.db", lazy=True) as memory, Study(tmp_path / "b.db", lazy=True) as disk:
        trace = memory.add_trace(native, collection=" runs ")
        assert memory.add_trace(native, collection="runs") == trace
        assert disk.import_traces(file)["added"] == 1
        assert memory.trace(trace) == disk.trace(trace) | {"name": native.get("name", trace[:10])}
        again = memory.import_traces(file)
        assert (again["added"], again["runs"], memory.check().ok) == (0, 0, True)


def test_a_trace_with_no_name_is_called_by_its_id(db):
    with Study(db.path) as study:
        trace = study.add_trace({"steps": STEPS})
        assert [each["name"] for each in study.traces(collection="main")] == [trace[:10]]


@pytest.mark.parametrize(
    ("native", "cause"),
    [
        ({"steps": []}, "steps"),
        ({"steps": [{"content": "Hello"}]}, "agent"),
        ({"steps": [{**STEPS[0], "parent": 3}]}, "parent"),
        ({"steps": STEPS, "metadata": {"when": object()}}, "not JSON"),
        (STEPS, "object"),
    ],
)
def test_a_bad_trace_is_refused_and_creates_no_study(study_path, native, cause):
    with Study(study_path, lazy=True) as study, pytest.raises(DataError, match=cause):
        study.add_trace(native)
    assert not study_path.exists()


@pytest.mark.parametrize(
    "call",
    [
        lambda study: study.traces(outcome="won"),
        lambda study: study.traces(status="done"),
        lambda study: study.traces(limit=-1),
        lambda study: study.import_labels("labels.csv", kind="robot"),
        lambda study: study.import_traces("runs.csv", format="native", map="agent=who"),
        lambda study: study.agreement(within=[-1]),
        lambda study: study.stats(assume_random=True),
        lambda study: study.stats(judge="bot", include_models=True),
        lambda study: study.what_if(failure_rate=0.5),
        lambda study: study.export("dump", "out", modes="1.3"),
        lambda study: study.judge("m"),
        lambda study: study.judge("m", dry_run=True, concurrency=0),
        lambda study: study.remove(),
        lambda study: study.restore("run", labels_by="ann"),
        lambda study: study.carry_labels(new="run"),
        lambda study: study.session(" "),
        lambda study: study.add_trace({"steps": STEPS}, collection=" "),
    ],
)
def test_a_wrong_call_is_a_usage_error(db, call):
    with Study(db.path) as study, pytest.raises(UsageError):
        call(study)


def test_errors(db, tmp_path):
    with pytest.raises(StudyError, match="no such study"):
        Study(tmp_path / "missing.db")
    with Study(db.path) as study, pytest.raises(DataError, match="no trace is called"):
        study.trace("missing")


def test_damage_is_told_from_a_bug(db):
    store_trace(db, "run")
    with pytest.raises(KeyError), Study(db.path):
        raise KeyError("a bug")
    db.rows("UPDATE steps SET parts = '[[1]]'")
    with pytest.raises(StudyError, match="damaged"), Study(db.path) as study:
        study.trace("run")


def test_warnings_point_at_the_caller_or_go_to_warn(db):
    with Study(db.path) as study, pytest.warns(UserWarning, match="nobody") as caught:
        study.labels(annotator="nobody")
    assert caught[0].filename == __file__
    said = []
    with Study(db.path, warn=said.append) as study:
        study.labels(annotator="nobody")
    assert said == [str(caught[0].message)]


def test_history_credits_the_actor(db):
    store_trace(db)
    with Study(db.path) as default, Study(db.path, actor="lead") as named:
        default.remove(collection="main")
        named.restore(collection="main")
        assert [entry["actor"] for entry in named.history()[-2:]] == ["ann", "lead"]


def test_a_study_stays_the_same_file_when_the_folder_changes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("elsewhere").mkdir()
    with Study("mine.db", create=True) as study:
        trace = study.add_trace({"steps": STEPS})
        monkeypatch.chdir("elsewhere")
        with study.session("ann") as session:
            session.review(trace).tag("1.3", step=0)
        assert [row["mode"] for row in study.labels()] == ["1.3"]
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("wrong", ["no such mode", ""])
def test_a_listing_refuses_a_wrong_mode_at_once(study, cli, wrong):
    for listing in (study.traces, study.labels):
        with pytest.raises(annotator.DataError):
            listing(mode=wrong)
    assert cli("labels", "list", "--csv", "--mode", wrong, code=1).out == ""


def test_an_error_names_a_parameter_in_python_and_a_flag_on_the_command_line(db, cli):
    store_trace(db)
    assert "--min-step cannot" in cli("export", "step-critic", "--min-step=-1", "--out", "x", code=2).err
    with pytest.raises(UsageError, match="`min_step` cannot"):
        Study(db.path).export("step-critic", "x", min_step=-1)


def test_no_error_below_the_command_line_spells_a_flag():
    flags = {option for _, command in commands() for each in command.params for option in each.opts}
    named = set()
    for path in (ROOT / "annotator").rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        named.update(re.findall(r"\barg\(['\"](\w+)['\"]\)", text))
        raised = [ast.unparse(node) for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Raise)]
        # A whole command in backticks is advice that holds for any caller.
        if "cli" not in path.relative_to(ROOT).parts:
            assert not re.findall(r"--[a-z][\w-]+", re.sub(r"`.*?`", "", "\n".join(raised))), path
    assert named
    assert {flag_of(name) for name in named} <= flags


def test_one_distance_needs_no_list_and_a_closed_study_says_so(study):
    assert study.agreement(within=2) == study.agreement(within=[2])
    study.close()
    with pytest.raises(UsageError, match="closed"):
        study.stats()


def test_an_import_tells_a_caller_who_asks_how_far_it_has_got(db):
    counts = []
    with Study(db.path) as study:
        study.import_traces(
            ROOT / "annotator/demo/traces", on_progress=lambda so_far: counts.append(so_far.added)
        )
    assert counts[-1] == 12
