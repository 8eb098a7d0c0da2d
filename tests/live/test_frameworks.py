"""Ordinary agents on real client libraries. ANNOTATOR_AGENTS_PYTHON may name another Python that has them."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from annotator.live.calls.replay import Replay, tape_of
from annotator.live.runs.assembly import trace_of
from annotator.live.runs.policy import Policy
from annotator.live.runs.routing import Runs
from annotator.live.runs.run import LiveRun
from annotator.live.serving.server import Server
from annotator.model.identity import trace_id
from annotator.model.servers import NamedServer
from tests.live.mock import Model
from tests.live.running import FEEDBACK, annotator

PYTHON = os.environ.get("ANNOTATOR_AGENTS_PYTHON", sys.executable)
AGENTS = Path(__file__).with_name("agents")
#: For each agent, its libraries and its variants.
FRAMEWORKS = {
    "with_openai": (["openai"], ["chat", "responses", "chained"]),
    "with_anthropic": (["anthropic"], ["messages"]),
    "with_langgraph": (["langgraph", "langchain_openai"], ["chat", "responses"]),
    "with_agents_sdk": (["agents"], ["chat", "responses"]),
}


@pytest.fixture(autouse=True)
def nothing_leaves_the_machine(monkeypatch):
    for name, value in {
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        "LANGSMITH_TRACING": "false",
        "LANGSMITH_TRACING_V2": "false",
        "LANGCHAIN_TRACING_V2": "false",
        "OPENAI_API_KEY": "sk-test-0123456789",
        "ANTHROPIC_API_KEY": "sk-test-0123456789",
    }.items():
        monkeypatch.setenv(name, value)
    # LangChain prefers this to OPENAI_BASE_URL.
    monkeypatch.delenv("OPENAI_API_BASE", raising=False)


def need(libraries):
    code = f"import importlib.util as u; exit(not all(map(u.find_spec, {libraries})))"
    if subprocess.run([PYTHON, "-c", code]).returncode:
        pytest.skip(f"needs {' and '.join(libraries)}, from the extra `test-frameworks`")


def clerk(request):
    """It asks about the wrong pier unless it is warned, and answers with what it was told."""
    said = json.dumps(request)
    if "transfer_to_ferries" in json.dumps(request["tools"]):
        return "transfer_to_ferries", {}
    if "21:40" not in said:
        return ["Let me look.", ("timetable", {"pier": "south" if FEEDBACK in said else "north"})]
    return "Go to the south pier." if "From south" in said else "Go to the north pier."


def outline(trace):
    return [(step.agent, step.kind, step.content.replace(": ", ":")) for step in trace.steps]


def expected(pier, *, hands_off):
    name, question = "ferries" if hands_off else "assistant", ("user", "message", "When is the last ferry?")
    instructions = ("system", "system", "You are the clerk of a harbour.")
    handoff = [
        ("system", "system", "You are the front desk. Pass questions on."),
        question,
        ("front desk", "handoff", "transfer_to_ferries({})"),
        instructions,
        ("transfer_to_ferries", "tool_result", '{"assistant":"Ferries"}'),
    ]
    return [
        *(handoff if hands_off else [instructions, question]),
        (name, "tool_call", f'Let me look.\ntimetable({{"pier":"{pier}"}})'),
        ("timetable", "tool_result", f"From {pier} at 21:40."),
        (name, "message", f"Go to the {pier} pier."),
    ]


async def check(run_agent, model, *, hands_off):
    def critic(mechanism, score=1):
        return Policy(lambda _: score, "test", mechanism, 0.5, int(hands_off), 1, FEEDBACK, 30)

    def marks(trace):
        return {
            at - len(trace.steps): step.intervention
            for at, step in enumerate(trace.steps)
            if step.intervention
        }

    plain = await run_agent(LiveRun(), ran="north")
    assert outline(trace_of(plain)) == expected("north", hands_off=hands_off)
    tape = tape_of(plain.exchanges)

    quiet = await run_agent(LiveRun(critic("rollback", 0), Replay(tape)), ran="north")
    assert (model.requests, trace_id(trace_of(quiet))) == ([], trace_id(trace_of(plain)))

    trace = trace_of(await run_agent(LiveRun(critic("rollback"), Replay(tape)), ran="south"))
    assert outline(trace) == expected("south", hands_off=hands_off)
    assert (list(marks(trace)), "north" in marks(trace)[-3].rolled_back) == ([-3], True)
    assert [json.dumps(each).count(FEEDBACK) for each in model.requests] == [1, 0]

    trace = trace_of(await run_agent(LiveRun(critic("append")), ran="north"))
    assert outline(trace) == expected("north", hands_off=hands_off)
    assert {at: each.mechanism for at, each in marks(trace).items()} == {-3: "append"}
    *_, result, warning = model.requests[-1].get("messages") or model.requests[-1]["input"]
    assert ("21:40" in json.dumps(result), warning) == (True, {"role": "user", "content": FEEDBACK})


@pytest.mark.parametrize("agent", FRAMEWORKS)
def test_an_unchanged_agent_is_recorded_replayed_rolled_back_and_warned(agent):
    libraries, variants = FRAMEWORKS[agent]
    need(libraries)

    async def main(model, process):
        server = Server(Runs(), NamedServer(model.url, "upstream", ""))

        async def run_agent(run, ran):
            model.requests.clear()
            job = [[str(AGENTS / f"{agent}.py"), *arguments], server.environment(server.runs.add(run))]
            print(json.dumps(job), file=process.stdin, flush=True)
            printed = json.loads(await asyncio.to_thread(process.stdout.readline))
            run.end()
            assert {bool(each.request.get("stream")) for each in run.exchanges} == {"stream" in arguments}
            assert printed[:-1] == [f"ran {ran}"]
            return run

        async with server.serving():
            for arguments in ([variant, how] for variant in variants for how in ("whole", "stream")):
                print(*arguments)
                await check(run_agent, model, hands_off=agent == "with_agents_sdk")

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with Model(clerk) as model, subprocess.Popen([PYTHON, AGENTS / "in_turn.py"], **pipes) as process:
        asyncio.run(main(model, process))


def test_replay_holds_in_a_pilot_of_the_agents_sdk(tmp_path):
    need(["agents"])
    (tasks := tmp_path / "tasks.jsonl").write_text('{"task_id": "ferry"}')
    with Model(clerk) as model:
        options = ["--upstream", model.url, "--critic", "always", "--min-step", 1, "--budget", 1]
        command = [PYTHON, AGENTS / "with_agents_sdk.py", "responses", "stream"]
        done = annotator("pilot", tasks, *options, "--feedback", FEEDBACK, "--json", "--", *command)
    found = json.loads(done.stdout)
    assert (found["recovered"], found["pilot"]["replay"]["held"], len(model.requests)) == (1, 1, 3 + 2)
