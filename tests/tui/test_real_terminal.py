"""The main job from end to end, in a pseudo-terminal."""

import json

import krippendorff
import pytest

from tests.support import store_trace
from tests.terminal import Terminal


def test_two_annotators_tag_then_agree_and_export(cli, tmp_path):
    traces = tmp_path / "runs.jsonl"
    runs = [
        {
            "name": name,
            "task": f"Do {name}",
            "steps": [{"agent": "bot", "content": f"{name}{n}!"} for n in range(3)],
        }
        for name in "abc"
    ]
    traces.write_text("\n".join(map(json.dumps, runs)))
    bursts = {
        "ann1": "13j13irdc" + "jjtrepetition\rc" + "irrc",
        "ann2": "13jirdc" + "t\x1bjj13c" + "iruj26uc",
    }
    for name, keys in bursts.items():
        with Terminal("label", traces, "--as", name) as terminal:
            terminal.expect("Do a")
            terminal.send(keys + "q")
            assert terminal.finish() == 0, terminal.text

    ratings = [[1, 1, 0, 0, 0, 1, 0, 0, 0], [1, 0, 0, 0, 0, 1, 0, 0, 0]]
    report = cli("agree", "--json").json
    assert report["step"]["1.3"]["alpha"] == pytest.approx(
        krippendorff.alpha(ratings, level_of_measurement="nominal")
    )
    outcomes = krippendorff.alpha([[0, 1], [0, 2]], level_of_measurement="nominal")
    assert report["intervention"]["outcome"]["alpha"] == pytest.approx(outcomes)

    cli("export", "step-critic", "--out", tmp_path / "data")
    names = {row["id"]: row["name"] for row in cli("traces", "--json").json}
    rows = [
        json.loads(line)
        for path in (tmp_path / "data").glob("*.jsonl")
        for line in path.read_text().splitlines()
    ]
    labels = {f"{names[row['trace']]}{row['step']}": row["label"] for row in rows}
    assert labels == {"a0": 1, "a2": 0, "b0": 0, "b1": 0, "b2": 1, "c0": 0, "c1": 0, "c2": 0}


def test_keys_typed_before_the_first_screen_are_applied(cli, db):
    store_trace(db)
    with Terminal("label") as terminal:
        terminal.send("jmearly\r13q")
        assert terminal.finish() == 0, terminal.text
    assert [(row["step"], row["mode"]) for row in cli("labels", "list", "--json").json if row["mode"]] == [
        (1, "1.3")
    ]


def test_the_demo_opens_at_80_by_24_without_colour(cli):
    with Terminal("demo", columns=80, rows=24, env={"NO_COLOR": "1"}) as terminal:
        terminal.expect("0/5 practised")
        for done in range(1, 6):
            terminal.send("13cy")
            terminal.expect(f"{done}/5 practised")
            terminal.send("c")
        terminal.expect("Found 0 of 10 agreed labels")
        terminal.send("\r")
        terminal.expect("0/7 done")
        terminal.send("13cy")
        terminal.expect("1/7 done")
        terminal.send("q")
        assert terminal.finish() == 0
    assert "ann" in cli("agree", "--include-models", "--json").json["annotators"]


def test_without_a_terminal_it_says_so(cli, db):
    store_trace(db)
    assert "needs a terminal" in cli("label", code=2).err


def test_punctuation_and_arrow_keys(cli, db):
    store_trace(db, "first"), store_trace(db, "second")
    with Terminal("label") as terminal:
        terminal.expect("Task of first")
        terminal.send("]\x1b[B13m(a [b] {c})\rg}26[11q")
        assert terminal.finish() == 0, terminal.text
    rows = {(row["step"], row["mode"], row["note"]) for row in cli("labels", "list", "--json").json}
    assert rows == {(1, "1.3", "(a [b] {c})"), (1, "2.6", None), (0, "1.1", None)}


def test_escape_counts_when_the_next_key_is_close_behind(cli, db):
    store_trace(db)
    with Terminal("label") as terminal:
        terminal.send("mnever mind")
        terminal.expect("never mind")
        terminal.send("\x1b")
        terminal.watch(0.03)
        terminal.send("13q")
        assert terminal.finish() == 0, terminal.text
    assert [(row["mode"], row["note"]) for row in cli("labels", "list", "--json").json] == [("1.3", None)]
