import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from urllib.request import Request, urlopen

import pytest

from annotator import Study
from tests.learning.studies import fill
from tests.live.mock import Model
from tests.live.running import AGENT, ANNOTATOR, FEEDBACK, annotator, eventually, three_calls

APIS = ["chat", "responses", "messages"]


def stored(path):
    with Study(path) as study:
        return [study.trace(each["id"]) for each in study.traces()]


def interventions(trace):
    return {
        number: step["intervention"] for number, step in enumerate(trace["steps"]) if step.get("intervention")
    }


def record(model, *options, api="chat", **keywords):
    return annotator(
        "record", "--upstream", model.url, "--feedback", FEEDBACK, *options, "--", *AGENT, api, **keywords
    )


@pytest.mark.parametrize("api", APIS)
def test_a_command_s_run_is_stored_with_each_thing_once(study_path, api):
    with Model(three_calls) as model:
        assert json.loads(record(model, api=api).stdout)["success"] is False
    [trace] = stored(study_path)
    assert [(step["agent"], step["kind"]) for step in trace["steps"]] == [
        ("user", "message"),
        *[("assistant", "tool_call"), ("look", "tool_result")] * 3,
        ("assistant", "message"),
    ]
    assert (trace["task"], trace["success"], trace["model"]) == ("Do alone.", False, "scripted")


@pytest.mark.parametrize("api", APIS)
def test_a_rollback_withholds_the_reply_within_the_minimum_step_and_budget(study_path, api):
    with Model(three_calls) as model:
        record(model, "--critic", "always", "--min-step", 1, "--budget", 2, api=api)
    assert [json.dumps(each).count(FEEDBACK) for each in model.requests] == [0, 0, 1, 0, 1, 0]
    [trace] = stored(study_path)
    for at, (step, each) in enumerate(interventions(trace).items(), 1):
        assert json.loads(each.pop("rolled_back").removeprefix("look(")[:-1]) == {"at": at, "careful": False}
        assert (step, each) == (2 * at + 1, {"mechanism": "rollback", "score": 1, "feedback": FEEDBACK})
    assert len(interventions(trace)) == 2
    # No withdrawn call was run.
    results = [json.dumps(step) for step in trace["steps"] if step["kind"] == "tool_result"]
    assert (["true" in each for each in results], trace["success"]) == ([False, True, True], True)


@pytest.mark.parametrize("api", APIS)
def test_an_appended_warning_follows_the_result_in_every_later_request(study_path, api):
    with Model(three_calls) as model:
        record(model, "--critic", "always", "--mechanism", "append", "--min-step", 1, "--budget", 1, api=api)
    turns = [each.get("messages") or each["input"] for each in model.requests]
    assert [[at for at, turn in enumerate(each) if turn.get("content") == FEEDBACK] for each in turns] == [
        [],
        [],
        [5],
        [5],
    ]
    [trace] = stored(study_path)
    assert {step: each["mechanism"] for step, each in interventions(trace).items()} == {3: "append"}
    assert len(trace["steps"]) == 8


@pytest.mark.parametrize("api", APIS)
def test_a_function_is_given_chat_messages_that_end_with_the_reply(study_path, tmp_path, api):
    (tmp_path / "mine.py").write_text(
        "def score(messages):\n"
        "    roles = [each['role'] for each in messages]\n"
        "    assert roles == ['user', *['assistant', 'tool'] * (len(roles) // 2 - 1), 'assistant']\n"
        "    return 0.9 if messages.pop()['content'] == 'A wrong answer.' else 0.5\n"
    )
    with Model(three_calls) as model:
        record(model, "--critic", "mine:score", "--min-step", 0, api=api, cwd=tmp_path)
    [trace] = stored(study_path)
    assert [(step, each["score"]) for step, each in interventions(trace).items()] == [(7, 0.9)]
    assert "critic_error" not in json.dumps(trace)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("time.sleep(90)", "timed out"),
        ("7", "no score"),
        ("exit()", "SystemExit"),
    ],
)
def test_the_agent_goes_on_if_the_critic_fails(study_path, tmp_path, body, cause):
    (tmp_path / "bad.py").write_text(f"import time\ndef score(messages):\n    return {body}\n")
    with Model(three_calls) as model:
        done = record(model, "--critic", f"{tmp_path}/bad.py:score", "--critic-timeout", 0.5, "--min-step", 3)
    [trace] = stored(study_path)
    assert cause in trace["steps"][7]["metadata"]["critic_error"]
    assert (cause in done.stderr, interventions(trace), trace["success"]) == (True, {}, False)


def test_the_reply_stands_if_asking_again_fails(study_path):
    with Model(lambda request: 429 if FEEDBACK in json.dumps(request) else three_calls(request)) as model:
        record(model, "--critic", "always", "--min-step", 3)
    [trace] = stored(study_path)
    assert (interventions(trace), "HTTP 429" in trace["steps"][7]["metadata"]["critic_error"]) == ({}, True)


def test_a_trained_critic_scores_live_as_it_does_afterwards(db, cli, tmp_path):
    fill(db, range(12))
    cli("train", "--out", tmp_path / "late.json", "--hindsight")
    cli("train", "--out", tmp_path / "critic.json")
    with Model(three_calls) as model:
        assert "later steps" in record(model, "--critic", tmp_path / "late.json", code=2).stderr
        record(model, "--critic", tmp_path / "critic.json", "--threshold", 1, "--min-step", 0)
    rows = map(
        json.loads, cli("score", tmp_path / "critic.json", "--collection", "recorded").out.splitlines()
    )
    live = [step["metadata"]["critic_score"] for step in stored(db.path)[-1]["steps"][1::2]]
    assert live == [row["score"] for row in rows]


def test_a_crash_keeps_what_happened_and_its_exit_code(study_path, monkeypatch):
    monkeypatch.setenv("ANNOTATOR_TASK", '{"task_id": "a", "does": "crash"}')
    with Model(three_calls) as model:
        done = subprocess.run(
            [*ANNOTATOR, "record", "--upstream", model.url, "--", *AGENT], capture_output=True
        )
    [trace] = stored(study_path)
    assert (done.returncode, len(trace["steps"]), trace.get("success")) == (1, 2, None)
    assert trace["metadata"]["status"] == "crashed"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_is_kept(study_path, stop):
    code = f"import runpy, time; runpy.run_path({AGENT[1]!r}); print('resting', flush=True); time.sleep(90)"
    with Model(three_calls) as model:
        command = [*ANNOTATOR, "record", "--upstream", model.url, "--", sys.executable, "-c", code]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            assert "resting\n" in iter(process.stdout.readline, "")
            process.send_signal(stop)
    [trace] = stored(study_path)
    assert (process.returncode, len(trace["steps"]), trace["metadata"]["status"]) == (130, 8, "stopped")


@contextmanager
def serving(model):
    with subprocess.Popen(
        [*ANNOTATOR, "record", "--upstream", model.url], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process.stdout.readline().strip().removeprefix("export OPENAI_BASE_URL=")
        finally:
            process.terminate()
    assert process.returncode == 0


def say(url, messages, text):
    messages.append({"role": "user", "content": text})
    with urlopen(Request(f"{url}/chat/completions", json.dumps({"messages": messages}).encode())) as response:
        messages.append(json.load(response)["choices"][0]["message"])


def test_conversations_at_one_address_never_mix(study_path):
    """They open alike, and the model says the same to all."""

    def converse(number):
        messages = []
        for text in ("Hello.", f"I am {number}.", f"Still {number}.", f"Bye from {number}."):
            say(url, messages, text)
        return [each["content"] for each in messages]

    with Model(lambda _: "I see, and that is all that I have to say.") as model, serving(model) as url:
        expected = list(ThreadPoolExecutor(32).map(converse, range(32)))
    found = [[text_of(step) for step in trace["steps"]] for trace in stored(study_path)]
    assert sorted(found) == sorted(expected)


def text_of(step):
    return step.get("content") or step["parts"][0]["text"]


def test_a_run_can_be_labelled_while_it_goes_on(study_path):
    messages = []
    with Model(lambda request: f"Reply {len(request['messages'])}.") as model, serving(model) as url:
        say(url, messages, "First.")
        [early] = eventually(lambda: stored(study_path))
        with Study(study_path) as study, study.session("ann") as session:
            session.review(early["id"]).tag("1.3", 1)
        say(url, messages, "Second.")
    [trace] = stored(study_path)
    with Study(study_path) as study:
        assert [(each["trace"], each["step"], each["mode"]) for each in study.labels()] == [
            (trace["id"], 1, "1.3")
        ]
        assert (len(trace["steps"]), study.check().ok) == (4, True)


def test_labels_on_a_state_that_was_since_replaced_are_carried_too(study_path):
    messages = []
    with Model(lambda request: f"Reply {len(request['messages'])}.") as model, ExitStack() as stack:
        with serving(model) as url:
            say(url, messages, "First.")
            [early] = eventually(lambda: stored(study_path))
            study = stack.enter_context(Study(study_path, warn=(warnings := []).append))
            review = stack.enter_context(study.session("ann")).review(early["id"])
            review.tag("1.3", 1)
            say(url, messages, "Second.")
        review.tag("2.2", 0)
    [trace] = stored(study_path)
    with Study(study_path, warn=warnings.append) as study:
        assert sorted((each["trace"], each["mode"]) for each in study.labels()) == [
            (trace["id"], mode) for mode in ("1.3", "2.2")
        ]
        study.status()
    assert warnings == []


def test_after_ctrl_c_the_agent_has_time_to_save(tmp_path):
    code = (
        "import pathlib, time\ntry: print('ready', flush=True); time.sleep(90)\n"
        f"except KeyboardInterrupt: time.sleep(0.5); pathlib.Path({str(tmp_path / 'saved')!r}).touch()"
    )
    command = [*ANNOTATOR, "record", "--", sys.executable, "-c", code]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
    assert (tmp_path / "saved").exists()
