import pytest

from annotator.model.traces.trace import Part, Step
from tests.support import store_review, store_trace


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ([], ["won", "lost"]),
        (["--collection", "other"], ["lost"]),
        (["--outcome", "success"], ["won"]),
        (["--search", "NEEDLE"], ["lost"]),
        (["--agent", "coder"], ["won"]),
        (["--system", "team"], ["won"]),
        (["--model", "m"], ["lost"]),
        (["--mode", "step repetition"], ["won"]),
        (["--status", "complete"], []),
        (["--status", "unfinished", "--as", "bo"], ["lost"]),
        (["--limit", "1"], ["won"]),
    ],
)
def test_filters(cli, db, options, names):
    store_review(db, store_trace(db, "won", success=True, system="team"), "bo", [(1, "1.3")])
    store_trace(db, "lost", ["a needle"], "other", success=False, model="m")
    assert [trace["name"] for trace in cli("traces", "--json", *options).json] == names
    assert [line.split()[1] for line in cli("traces", *options).out.splitlines()[1:]] == names


def test_show_keeps_text_and_disarms_controls(cli, db):
    text = "[bold]kept[/]\t" + "long " * 100 + "\n  indented"
    call = Step("bot", [Part("tool_call", '{"a": 1}', "find")], "tool_call", to=("tool",))
    trace = store_trace(db, steps=[text, "\x1b[2Jgone", call])
    shown = cli("show", trace.id[:8]).out
    assert f"[0] planner\n{text}\n" in shown
    assert "␛[2Jgone" in shown
    assert '[2] bot → tool (tool call)\nfind({"a": 1})' in shown
    assert cli("show", "main/run-1", "--json").json["steps"][1]["content"] == "\x1b[2Jgone"


def test_unknown_names_are_errors(cli, db):
    store_trace(db)
    assert "no trace is called" in cli("show", "other", code=1).err
    assert "the study has: main" in cli("traces", "--collection", "other", code=1).err


@pytest.mark.parametrize("command", [["traces"], ["show", "x"], ["labels", "list"]])
def test_reading_never_creates_a_study(cli, study_path, command):
    cli(*command, code=1)
    assert not study_path.exists()
