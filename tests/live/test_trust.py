"""No key is kept, no run is lost or mixed with another, and a long run stays small."""

import json
import os
import re
import sqlite3
import sys
import threading
import time
import tracemalloc
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import pytest

from annotator import Study
from annotator.live.calls.secrets import Secrets
from annotator.live.runs.run import LiveRun
from annotator.store.database import Database
from annotator.store.traces.tapes import load_tape
from tests.live.mock import Model
from tests.live.raw import (
    CHAT,
    END,
    STREAM,
    Raw,
    asking,
    chunk,
    event,
    fetch,
    recording,
    reply,
    texts_in,
    whole,
)
from tests.live.running import AGENT, FEEDBACK, annotator, eventually

KEY = "sk-Zq8/vT3+mW7xLp2Rk9Yb4Nc6Hd1Jf5Gs0AeUo"
#: It sends each of its task's `says` in turn, and succeeds unless it is given a key's stand-in.
SENDER = f"""
import json, os, sys, urllib.request
task, given = json.loads(os.environ["ANNOTATOR_TASK"]), b""
for text in task["says"]:
    body = json.dumps({{"messages": [{{"role": "user", "content": text}}]}}).encode()
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    given += urllib.request.urlopen(urllib.request.Request(url, body, {{"x-api-key": {KEY!r}}})).read()
if "dies" in task:
    sys.exit({KEY!r} + " " + "x" * task["dies"])
print(json.dumps({{"success": b"[key]" not in given}}))
"""


def tapes_in(path):
    with Study(path) as study, Database(path) as db:
        return [each.body for trace in study.traces() for each in load_tape(db, trace["id"])]


def assert_no_key(path, printed, key=KEY):
    """Nor any 12 characters of it, in the study's folder or in what was printed."""
    kept = [each.read_bytes().decode("latin-1") for each in path.parent.glob(f"{path.name}*")]
    if path.exists():
        kept += [*tapes_in(path), json.dumps(texts_in(path))]
    everything = "\n".join([printed, *kept])
    for form in (key, quote(key, safe="")):
        assert [at for at in range(len(form) - 11) if form[at : at + 12] in everything] == []


def pilot(model, tmp_path, rows, *options, agent=(sys.executable, "-c", SENDER), code=0):
    tasks = tmp_path / "tasks.jsonl"
    tasks.write_text("\n".join(json.dumps({"task_id": f"t{at}"} | row) for at, row in enumerate(rows)))
    chosen = ["--upstream", model.url, "--critic", "always", "--json", *options]
    return annotator("pilot", tasks, *chosen, "--", *agent, code=code)


@pytest.mark.parametrize(
    ("query", "headers", "variables"),
    [
        ("", {"Authorization": f"Bearer {KEY}"}, {}),
        ("", {"x_api_key": KEY}, {}),
        (f"?key={quote(KEY, safe='')}", {}, {}),
        (f"?token={KEY}", {}, {}),
        ("", {}, {"HF_TOKEN": KEY}),
    ],
)
def test_a_key_is_not_kept_wherever_it_is_repeated(study_path, tmp_path, query, headers, variables):
    (tmp_path / "loud.py").write_text(f"def score(messages):\n    raise ValueError('x' * 470 + {KEY!r})")
    call = {"id": KEY, "type": "function", "function": {"name": KEY, "arguments": json.dumps({KEY: KEY})}}
    turns = [
        {"role": "user", "content": f"Use {KEY} or {quote(KEY, safe='')}.", "name": KEY},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": KEY, "content": f"OPENAI_API_KEY={KEY}"},
    ]
    answers = [
        whole(reply(f"It is {KEY}.").replace(b"{", b'{"model": "%s",' % KEY.encode(), 1)),
        [STREAM, chunk(event(KEY[:20])), chunk(event(KEY[20:], "stop")), END],
        [STREAM, chunk(event(KEY[:30]))[:-2], b"\r\n", END],
        whole(json.dumps({"error": {"message": f"Wrong key: {KEY}"}}).encode(), 401),
        whole(json.dumps({"error": {"message": "x" * 970 + KEY}}).encode(), 401),
        whole(b"x" * 270 + KEY.encode(), 500),
    ]
    said = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": KEY, "gen_ai.tool.call.result": KEY}
    attributes = [{"key": name, "value": {"stringValue": value}} for name, value in said.items()]
    span = {"traceId": "a" * 32, "spanId": "b" * 16, "name": KEY, "attributes": attributes}
    options = "--critic", f"{tmp_path}/loud.py:score", "--min-step", 0
    with Raw() as model, recording(model.url, *options, env=os.environ | variables) as server:
        for number, answer in enumerate(answers):
            model.script = lambda _, answer=answer: answer
            body = json.dumps({"messages": turns}).encode()
            given = fetch(server, body, f"/runs/{number}{CHAT}{query}", **headers)[1]
            assert KEY[:20].encode() in given
        spans = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
        assert fetch(server, spans, "/v1/traces", Content_Type="application/json")[0] == 200
    assert ["[key]" in " ".join(each) for each in texts_in(study_path)] == [True] * 7
    assert "ValueError" in server.printed
    assert_no_key(study_path, server.printed)


def test_a_pilot_keeps_no_key_and_replays_no_altered_reply(study_path, tmp_path):
    def script(request):
        if b"stream" in request.body:
            return [STREAM, *(chunk(event(each)) for each in KEY), chunk(event("", "stop")), END]
        return whole(reply(KEY if b"whole" in request.body else "Harmless."))

    other = "pk-7Hs2Lq9Xw4Vn8Bt3Mz6"
    rows = [
        {"says": ["Hi", "whole"], "note": KEY, "service_api_key": other, "key": "PROJECT-1234"},
        {"says": ["Hi", "stream"]},
        {"says": ["Hi"], "dies": 1_970},
    ]
    with Raw(script) as model:
        done = pilot(model, tmp_path, rows, "--threshold", 1, "--jobs", 1)
    assert (json.loads(done.stdout)["pairs"], json.loads(done.stdout)["disrupted"]) == (2, 0)
    assert set(tapes_in(study_path)) == {reply("Harmless.").decode()}
    assert b"PROJECT-1234" in study_path.read_bytes()
    for key in (KEY, other):
        assert_no_key(study_path, done.stdout + done.stderr, key)


def test_a_pilot_that_gives_up_prints_no_key(study_path, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with Raw() as model:
        done = pilot(model, tmp_path, [{"says": [], "dies": 370}] * 4, "--jobs", 1, code=1)
    assert "[key] xxx" in done.stderr
    assert_no_key(study_path, done.stderr)


@pytest.mark.parametrize(
    "key",
    ["not-needed", "lm-studio", "EMPTY", "ollama", "sk-no-key-required", "placeholder", "dummy_key", "x"],
)
def test_a_stand_in_is_no_secret(key):
    secrets = Secrets()
    secrets.learn([("Authorization", f"Bearer {key}")])
    assert secrets.redact(f"That is {key}.") == f"That is {key}."


@pytest.mark.parametrize("key", ["correct-horse-battery", "test-key-8f3a", "sk-1234", "hunter2"])
def test_a_weak_key_is_still_a_secret(key):
    secrets = Secrets()
    secrets.learn([("api-key", key), ("API_KEY_FILE", "/run/keys"), ("Idempotency-Key", "request-1")])
    assert secrets.redact(f"Use {key}, /run/keys, request-1.") == "Use [key], /run/keys, request-1."


def test_a_locked_study_holds_up_no_agent(study_path):
    said = []
    with Raw() as model, recording(model.url) as server, closing(sqlite3.connect(study_path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        # The first attempt to store comes after two seconds.
        for number in range(30):
            said.append(f"Turn {number}")
            assert fetch(server, asking(*said)) == (200, reply("Hello."))
            said.append("Hello.")
            time.sleep(0.1)
    assert texts_in(study_path) == [said]


def rescue_in(printed):
    return Path(printed.rpartition("The run is in ")[2].partition(", for `annotator import`")[0])


@pytest.mark.parametrize("folder_too", [False, True])
def test_a_run_that_cannot_be_stored_goes_to_a_file(study_path, tmp_path, cli, folder_too):
    (folder := tmp_path / "folder").mkdir()
    options = {"code": 1, "env": os.environ | {"TMPDIR": str(tmp_path)}}
    with Raw() as model, recording(model.url, "--db", folder / "gone.db", **options) as server:
        (folder / "gone.db").unlink()
        if folder_too:
            folder.rmdir()
        assert fetch(server, asking(f"Use {KEY}."), x_api_key=KEY) == (200, reply("Hello."))
    rescue = rescue_in(server.printed)
    assert rescue.parent == (tmp_path if folder_too else folder)
    assert_no_key(study_path, server.printed + rescue.read_text())
    cli("import", rescue)
    assert texts_in(study_path) == [["Use [key].", "Hello."]]


def test_the_file_goes_once_the_study_has_the_run(study_path, tmp_path):
    with Raw() as model, recording(model.url) as server:
        study_path.rename(tmp_path / "aside")
        fetch(server, asking("Hi"))
        [rescue] = eventually(lambda: list(tmp_path.glob("*.json")))
        (tmp_path / "aside").rename(study_path)
    assert (texts_in(study_path), rescue.exists()) == ([["Hi", "Hello."]], False)


def test_32_piloted_runs_at_once_never_mix(study_path, tmp_path):
    everyone = threading.Barrier(32, timeout=90)

    def script(request):
        turns = request["messages"]
        task, warned = turns[0]["content"][3:-1], turns[-1]["content"] == FEEDBACK
        if len(turns) == 1 or warned:
            everyone.wait()
        if len(turns) < 5:
            return "look", {"for": task, "warned": warned}
        return f"{task} is {'right' if 'true' in turns[-1]['content'] else 'wrong'}"

    options = "--jobs", 32, "--min-step", 1, "--budget", 1, "--feedback", FEEDBACK
    with Model(script) as model:
        assert json.loads(pilot(model, tmp_path, [{}] * 32, *options, agent=AGENT).stdout)["recovered"] == 32
    with Study(study_path) as study:
        traces = [study.trace(each["id"]) for each in study.traces()]
    assert len(traces) == 64
    for trace in traces:
        steps = json.dumps(trace["steps"])
        assert (set(re.findall(r"\bt\d+\b", steps)), len(trace["steps"])) == ({trace["task_id"]}, 6)
        assert steps.count('"rolled_back"') == trace["success"]


def test_a_run_holds_what_its_requests_repeat_once():
    """Two agents take turns, and each marks its last message for the cache."""
    run, histories, sent = LiveRun(), ([], []), 0
    tracemalloc.start()
    for number in range(200):
        history = histories[number % 2]
        turn = {"role": "user", "content": f"{number:04} " * 1_000}
        request = {"messages": [*history, turn | {"cache_control": {}}], "stream": True}
        exchange = run.begin("messages", body := json.dumps(request).encode())
        assert (exchange.body, exchange.request, exchange.prompt) == (body, request, request["messages"])
        history.append(turn)
        sent += len(body)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert (sent > 50e6, held < 8e6) == (True, True)
