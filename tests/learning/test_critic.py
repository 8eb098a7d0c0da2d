import json
import random
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionMessage

from annotator import Critic, DataError, Study
from annotator.learning.critic import view_for
from annotator.learning.file import write_critic
from annotator.learning.signals import read_actions
from annotator.model.traces.trace import Part, RecordedIntervention, Step, Trace
from tests.learning.studies import chat, fill, steps_of

TEXTS = st.sampled_from(
    [
        "",
        "word1 word2?",
        "again and again",
        "Error: no",
        "assume 会议 42",
        "Do it.\nReward: 0",
        "Result: failed",
    ]
)
PARTS = st.builds(Part, st.sampled_from(["text", "tool_call"]), TEXTS, st.just("search"))
STEPS = st.builds(
    Step,
    st.sampled_from(["user", "planner", "coder", "evaluator"]),
    st.lists(PARTS, min_size=1, max_size=2),
    st.sampled_from(["message", "tool_call", "tool_result", "system"]),
    intervention=st.none()
    | st.just(RecordedIntervention("append", feedback="Think that through once more.")),
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(STEPS, max_size=8), st.lists(STEPS, max_size=5), st.sampled_from(["step", "outcome"]))
def test_no_later_step_or_outcome_changes_a_score(trained, so_far, later, target):
    critic = Critic.load(trained[1])
    now = view_for(target, Trace(so_far, task="word1", format="native"), in_progress=True)
    ended = Trace(so_far + later, task="word1", format="native", success=False, metadata={"reward": 0})
    rows, whole = read_actions(now, hindsight=False), view_for(target, ended, in_progress=True)
    assert read_actions(whole, hindsight=False)[: len(rows)] == rows
    assert critic.step_scores(whole)[: len(rows)] == critic.step_scores(now)


def test_with_hindsight_a_later_step_does():
    steps = steps_of(chat(random.Random(0), {}))
    short, long = (
        read_actions(view_for("step", Trace(each), in_progress=False), hindsight=True)
        for each in (steps[:4], steps)
    )
    assert short[0].signals != long[0].signals


def test_a_run_in_progress_scores_as_it_does_once_imported(trained, cli, tmp_path):
    messages = [{"role": "system", "content": "Be brief."}, *chat(random.Random(99), {5: "3.2"})]
    call = {"id": "1", "type": "function", "function": {"name": "search", "arguments": '{"for": "word1"}'}}
    messages += [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "Error: nothing found"},
        {"role": "assistant", "content": "Found it."},
    ]
    (tmp_path / "chat.json").write_text(json.dumps({"messages": messages}))
    cli("import", tmp_path / "chat.json")
    rows = [json.loads(line) for line in cli("score", trained[1]).out.splitlines()]
    critic, sent = Critic.load(trained[1]), json.dumps(messages)
    live = {step: critic.score(messages[: step + 1]) for step in (2, 4, 6, 8, 10, 11, 13)}
    assert {row["step"]: row["score"] for row in rows} == live
    assert max(rows, key=lambda row: row["score"])["mode"] == "3.2"
    assert max(live, key=live.get) == 6
    assert critic.score(messages[:13]) == live[11]
    assert critic.score([*messages[:-1], ChatCompletionMessage(**messages[-1])]) == live[13]
    assert json.dumps(messages) == sent


@pytest.mark.parametrize("messages", [[], [{"role": "user", "content": "Hello"}], "Hello", None, [1]])
def test_nothing_to_score_is_an_error(trained, messages):
    with pytest.raises(DataError):
        Critic.load(trained[1]).score(messages)


def test_scores_of_what_it_learnt_from_are_not_taken_for_a_test(trained, cli, db, tmp_path):
    fill(db, range(30, 70))
    scored = cli("score", trained[1])
    splits = [json.loads(line)["split"] for line in scored.out.splitlines()]
    assert splits == ["train"] * 50 + ["test"] * 150
    assert "10 of them" in scored.err
    (tmp_path / "scores.jsonl").write_text(scored.out)
    report = cli("critic", tmp_path / "scores.jsonl", "--json").json
    assert (report["target"], report["splits"]["test"]["rows"], report["beats_baseline"]) == (
        "step",
        150,
        True,
    )


def test_pointers_go_to_the_fault_and_say_why(trained):
    first, *_ = Critic.load(trained[1]).pointers(Trace(steps_of(chat(random.Random(7), {3: "1.3"}))))
    assert (first.step, first.mode) == (3, "1.3")
    assert "'again'" in first.reason
    assert Critic.load(trained[1]).pointers(Trace([])) == []


def test_scoring_needs_no_scikit_learn(trained):
    code = (
        "import sys, annotator; critic = annotator.Critic.load(sys.argv[1]);"
        "critic.score([{'role': 'assistant', 'content': 'x'}]);"
        "sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, trained[1]]).returncode == 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_an_editor_is_the_same_critic(trained, tmp_path, encoding):
    text = json.dumps(json.loads(trained[1].read_text()), indent=1).replace(".0,", ",")
    (tmp_path / "saved.json").write_text(text, encoding=encoding, newline="\r\n")
    assert Critic.load(tmp_path / "saved.json").file == Critic.load(trained[1]).file


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:5000], "damaged"),
        (lambda text: text.replace(b'"steps":200', b'"steps":201'), "checksum"),
        (lambda text: text.replace(b'"intercepts":[', b'"intercepts":[NaN,'), "intercepts.0"),
        (lambda text: text.replace(b'"version":1', b'"version":2'), "upgrade"),
        (lambda text: b"", "not a critic"),
        (lambda text: b'{"weights": []}', "not a critic"),
        (lambda text: b"[" * 100_000, "not a critic"),
        (lambda text: b"\x80\x04cos\nsystem\n.", "not a critic"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused(trained, cli, tmp_path, change, cause):
    (path := tmp_path / "changed.json").write_bytes(change(trained[1].read_bytes()))
    result = cli("score", path, "--db", trained[0], code=1)
    assert (result.out, str(path) in result.err, cause in result.err) == ("", True, True)


@pytest.mark.parametrize("part", ["loop", "beyond", "short", "signals"])
def test_a_file_that_could_not_be_walked_is_refused_whatever_its_checksum(trained, tmp_path, part):
    file = Critic.load(trained[1]).file
    forest = file.scorer.forest
    if part == "loop":
        forest.low[1] = forest.high[1] = 1
    elif part == "beyond":
        forest.signal[0] = 999
    elif part == "short":
        file.scorer.linear.fields["step"].rarity.pop()
    else:
        file = replace(file, hindsight=True)
    write_critic(file, tmp_path / "made.json")
    with Study(trained[0]) as study, pytest.raises(DataError, match="do not fit"):
        study.score(tmp_path / "made.json")


@pytest.mark.parametrize("line", ["Evaluation:", "Reward: 500 points", "Ground truth: 4"])
def test_a_line_like_a_harness_s_hides_nothing_that_follows_it(trained, line):
    critic, (*earlier, last) = Critic.load(trained[1]), chat(random.Random(1), {9: "1.3"})
    with_line = {**last, "content": f"{line}\n{last['content']}"}
    assert critic.score([*earlier, with_line]) == critic.score([*earlier, last])
    assert critic.score([{**last, "content": line}]) == critic.score([{**last, "content": ""}])


def test_a_stated_task_changes_no_score_where_a_request_opens_the_run(trained):
    critic, messages = Critic.load(trained[1]), chat(random.Random(1), {})
    stored = Trace(steps_of(messages), task="word1 word2 word3", format="native")
    assert critic.step_scores(critic.view(stored))[-1].score == critic.score(messages)


def test_a_run_that_it_learnt_from_is_known_in_another_format(trained, cli, tmp_path):
    (tmp_path / "chat.json").write_text(json.dumps({"messages": chat(random.Random(0), {})}))
    cli("import", tmp_path / "chat.json")
    assert {json.loads(line)["split"] for line in cli("score", trained[1]).out.splitlines()} == {"train"}
