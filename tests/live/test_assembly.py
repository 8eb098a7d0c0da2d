"""Synthetic calls and telemetry, as traces."""

import asyncio
import base64
import copy
import gzip
import json
from urllib.request import Request, urlopen

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from annotator import Study
from annotator.live.calls.exchange import Answer
from annotator.live.calls.replay import Replay, tape_of
from annotator.live.runs.assembly import trace_of
from annotator.live.runs.policy import Policy
from annotator.live.runs.routing import Runs
from annotator.live.runs.run import LiveRun
from annotator.live.runs.telemetry import spans_in
from annotator.live.serving.server import Server
from annotator.model.identity import trace_id
from annotator.model.traces.growth import align
from annotator.model.traces.trace import RecordedIntervention
from tests.importers.spans import otlp
from tests.live.mock import reply_to

EPOCH = 1_780_000_000


def user(text):
    return {"role": "user", "content": text}


def result(reply, text):
    return {"role": "tool", "tool_call_id": reply["tool_calls"][-1]["id"], "content": text}


def answered(run, exchange, whole, second=None):
    exchange.answer = Answer(200, [], bytearray(json.dumps(whole).encode()))
    run.finish(exchange)
    if second:
        exchange.start, exchange.end = EPOCH + second + 0.01, EPOCH + second + 0.09


def ask(run, instructions, messages, said, second=None):
    body = json.dumps({"messages": [{"role": "system", "content": instructions}, *messages]}).encode()
    if isinstance(run, Runs):
        run, exchange = run.begin(None, None, "chat", body)
    else:
        exchange = run.begin("chat", body)
    answered(run, exchange, whole := reply_to("chat", said)[0], second)
    return whole["choices"][0]["message"]


def outline(run):
    return [(step.agent, step.content) for step in trace_of(run).steps if step.kind != "system"]


def speakers(*instructions, sign=None):
    run, messages = LiveRun(), [user("Begin.")]
    for number, each in enumerate(instructions):
        reply = ask(run, each, messages, f"Reply {number}.")
        messages.append(reply | ({"name": sign[number]} if sign else {}))
    first, *rest = outline(run)
    assert (first, [text for _, text in rest]) == (
        ("user", "Begin."),
        [each["content"] for each in messages[1:]],
    )
    return [agent for agent, _ in rest]


@pytest.mark.parametrize(
    "instructions",
    [
        ("You are Ada. It is Monday, 31 March, 11:59 PM.", "You are Ada. It is Tuesday, 1 April, 0:01 AM."),
        ("Step 9 of 20, id 3fa9c. Help.", "Step 10 of 20, id ab7e1. Help."),
        ("Help people. Notes: none", "Help people. Notes: she likes ferries"),
        ("You are a customer.", "You are a customer."),
    ],
)
def test_a_lone_agent_stays_the_assistant(instructions):
    assert speakers(*instructions) == ["assistant"] * 2


@pytest.mark.parametrize(
    ("instructions", "names"),
    [
        (("You are Agent 1.", "You are Agent 2."), ["Agent 1", "Agent 2"]),
        (("You are Ada, a poet.", "You are a code reviewer working for us."), ["Ada", "code reviewer"]),
        (("Write.", "You are not to write. Check."), ["agent-1", "agent-2"]),
        (("You are a judge of style.", "You are a judge of facts."), ["judge", "agent-2"]),
        (("You are a customer service agent.", "You are a tool."), ["customer service agent", "agent-2"]),
    ],
)
def test_agents_are_told_apart_by_their_instructions(instructions, names):
    assert speakers(*instructions * 2) == names * 2


def test_a_message_s_name_comes_first():
    assert speakers(*["You are a poet.", "Check."] * 2, sign=["ada", "bob"] * 2) == ["ada", "bob"] * 2


@pytest.mark.parametrize("passes_on", [True, False])
def test_a_handoff_names_who_takes_over(passes_on):
    run = LiveRun()
    reply = ask(run, "Route.", [user("Refund me.")], ("transfer_to_billing", {}))
    ask(run, "Pay.", [user("Refund me."), *([reply, result(reply, "ok")] if passes_on else [])], "Paid.")
    assert [(step.agent, step.kind, step.to) for step in trace_of(run).steps if step.by_agent] == [
        ("agent-1", "handoff", ("billing",)),
        ("billing", "message", ()),
    ]


def test_marks_keep_their_steps_when_a_second_agent_gives_the_first_a_name():
    run = LiveRun()
    reply = ask(run, "Route.", [user("Refund me.")], ("transfer_to_billing", {}))
    early = trace_of(run)
    ask(run, "Pay.", [user("Refund me."), reply, result(reply, "ok")], "Paid.")
    assert align(early, trace_of(run)).placed == {0: 0, 1: 1, 2: 2}


def test_calls_that_smolagents_writes_as_text_are_said_once():
    run = LiveRun()
    ask(run, "Help.", [user("Count.")], ("count", {}))
    retold = {
        "role": "assistant",
        "content": "Calling tools:\n[{'id': 'a', 'function': {'name': 'count', 'arguments': {}}}]",
    }
    ask(run, "Help.", [user("Count."), retold, user("Observation:\n3")], "Three.")
    assert outline(run) == [
        ("user", "Count."),
        ("assistant", "count({})"),
        ("count", "3"),
        ("assistant", "Three."),
    ]


def test_a_simulated_user_is_the_user_and_no_action():
    run = LiveRun(Policy(lambda _: 1, "always", "rollback", 0.5, 2, 1, "", 1))
    users, agents, expected, due = [user("Hi!")], [], [("assistant", "Hi!")], []
    for asked, said in [("A ticket.", "Sure?"), ("Yes.", "Sure?"), ("Yes.", "Done.")]:
        users.append(ask(run, "You are a user interacting with an agent.", users, asked))
        agents.append(user(asked))
        due.append(run.may_fire())
        agents.append(ask(run, "Sell tickets.", agents, said))
        users.append(user(said))
        expected += [("user", asked), ("assistant", said)]
    assert (outline(run), trace_of(run).task, due) == (expected, "A ticket.", [False, False, True])
    first = run.exchanges[0]
    assert (asyncio.run(run.vetted(first, first.answer, [], None)), first.score) == (first.answer, None)


def test_a_subagent_is_nested_in_the_call_that_began_it():
    run = LiveRun()
    reply = ask(run, "You are the lead.", [user("Plan.")], ("delegate", {"task": "Count boats."}))
    own = ask(run, "You are a scout.", [user("Count boats.")], ("count", {}))
    ask(run, "You are a scout.", [user("Count boats."), own, result(own, "3")], "Three.")
    ask(run, "You are the lead.", [user("Plan."), reply, result(reply, "Three.")], "Take one.")
    assert [(step.agent, step.kind, step.parent) for step in trace_of(run).steps[2:]] == [
        ("lead", "tool_call", None),
        ("system", "system", 2),
        ("lead", "handoff", 2),
        ("scout", "tool_call", 2),
        ("count", "tool_result", 2),
        ("scout", "message", 2),
        ("delegate", "tool_result", None),
        ("lead", "message", None),
    ]


def test_replayed_calls_give_the_same_trace_in_any_order():
    first = LiveRun()
    for instructions in ("Write.", "Draw."):
        ask(first, instructions, [user("Go.")], f"I {instructions}")
    second = LiveRun(replay=Replay(tape_of(first.exchanges)))
    for each in reversed(first.exchanges):
        exchange = second.begin("chat", each.body)
        exchange.answer = second.replay.take(exchange)
        second.finish(exchange)
    assert trace_id(trace_of(second)) == trace_id(trace_of(first))


def test_items_that_the_model_server_keeps_are_said_once():
    run, whole = LiveRun(), reply_to("responses", ["Let me look.", ("look", {})])[0]
    whole["output"].insert(0, {"type": "reasoning", "id": "rs_1", "summary": []})
    answered(run, run.begin("responses", b'{"input": "Go."}'), whole)
    turns = [user("Go."), *({"type": "item_reference", "id": each["id"]} for each in whole["output"])]
    turns.append({"type": "function_call_output", "call_id": whole["output"][-1]["call_id"], "output": "3"})
    answered(
        run, run.begin("responses", json.dumps({"input": turns}).encode()), reply_to("responses", "Three.")[0]
    )
    assert [step.content for step in trace_of(run).steps] == ["Go.", "Let me look.\nlook({})", "3", "Three."]


def received(*spans):
    return spans_in(json.dumps(otlp.batch(*spans)).encode(), is_json=True)


def with_telemetry(run, told, late=0):
    """Two calls around a tool that fails. `told` is how much the spans of the calls say."""
    reply = ask(run, "Help.", [user("When?")], ("look", {}), 2 + late)
    ask(run, "Help.", [user("When?"), reply, result(reply, "It failed.")], "No idea.", 4 + late)
    own = reply["tool_calls"][0]["id"]
    look = {"type": "tool_call", "id": own if told == "all" else "another", "name": "look", "arguments": {}}
    calls = [
        otlp.span(number, {"gen_ai.operation.name": "chat"} if told == "no text" else text, 1)
        for number, text in [
            (2, otlp.chat([otlp.says("user", "When?")], otlp.says("assistant", look))),
            (4, otlp.chat([otlp.says("user", "When?")], otlp.says("assistant", "No idea."))),
        ]
    ]
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "look", "gen_ai.tool.call.id": own}
    return received(
        otlp.span(3, tool, 1, status={"code": 2, "message": "No timetable."}),
        *([] if told == "nothing" else calls),
        otlp.span(1, otlp.agent("clerk"), endTimeUnixNano=str((EPOCH + 9) * 10**9)),
    )


BOTH = [("user", "When?"), ("clerk", "look({})"), ("look", "No timetable."), ("clerk", "No idea.")]


@pytest.mark.parametrize(
    ("told", "late"),
    [("all", 0), ("all", 60), ("all", -60), ("other ids", 0), ("no text", 0), ("nothing", 0)],
)
def test_telemetry_adds_names_and_errors_to_the_calls(told, late):
    run = LiveRun()
    run.telemetry = with_telemetry(run, told, late)
    first, second = run.exchanges
    first.score, first.intervention, second.critic_error = 0.9, RecordedIntervention("append"), "slow"
    assert outline(run) == BOTH
    _, _, call, failure, answer = trace_of(run).steps
    assert (call.locator, call.metadata["critic_score"], call.intervention) == (
        "call 0",
        0.9,
        first.intervention,
    )
    assert (failure.has_error, failure.metadata["given_to_model"]) == (True, "It failed.")
    assert (answer.locator, answer.metadata["critic_error"], answer.intervention) == ("call 1", "slow", None)


def test_a_call_to_another_server_is_kept():
    run = LiveRun()
    run.telemetry = with_telemetry(run, "all") + received(otlp.span(6, otlp.ASKED, 1))
    assert outline(run) == [*BOTH, ("user", otlp.QUESTION), ("clerk", otlp.ANSWER)]


def test_telemetry_finds_its_calls_where_no_address_names_a_run():
    runs = Runs(open=True)
    ask(runs, "Help.", [user("Someone else.")], "Hello.", 2)
    for span in with_telemetry(runs, "all"):
        runs.of_span(None, span).telemetry.append(span)
    assert list(map(outline, runs)) == [[("user", "Someone else."), ("assistant", "Hello.")], BOTH]


def test_a_conversation_is_one_run_though_each_call_has_a_trace_of_its_own():
    runs, messages = Runs(open=True), []
    for trace in "ab":
        messages.append(user(trace))
        run, exchange = runs.begin(None, trace * 32, "chat", json.dumps({"messages": messages}).encode())
        answered(run, exchange, reply_to("chat", "Go on.")[0])
        messages.append({"role": "assistant", "content": "Go on."})
    assert [len(run.exchanges) for run in runs] == [2]


def logs(*events):
    records = [
        {
            "traceId": otlp.TRACE,
            "spanId": f"{2:016x}",
            "eventName": name,
            "body": {"stringValue": json.dumps(body)},
        }
        for name, body in events
    ]
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}


def as_protobuf(record):
    def with_bytes(fields):
        ids = fields.keys() & {"traceId", "spanId", "parentSpanId"}
        return fields | {key: base64.b64encode(bytes.fromhex(fields[key])).decode() for key in ids}

    message = LogsData() if "resourceLogs" in record else TracesData()
    return ParseDict(json.loads(json.dumps(record), object_hook=with_bytes), message).SerializeToString()


@pytest.mark.parametrize("encoding", ["json", "x-protobuf"])
def test_telemetry_in_batches_sent_twice_reads_as_its_file_does(tmp_path, study_path, cli, encoding):
    asked = ("gen_ai.user.message", {"content": "Hello?"})
    records = [
        logs(asked, asked, ("gen_ai.choice", {"message": {"content": otlp.ANSWER}})),
        otlp.batch(otlp.span(2, {"gen_ai.operation.name": "chat"}, 1)),
        otlp.batch(otlp.span(1, otlp.agent("clerk"))),
    ]

    async def send(runs):
        async with (server := Server(runs, None)).serving():
            for record in records * 2:
                body = json.dumps(record).encode() if encoding == "json" else as_protobuf(record)
                headers = {"Content-Type": f"application/{encoding}", "Content-Encoding": "gzip"}
                url = f"{server.url}/v1/{'logs' if 'resourceLogs' in record else 'traces'}"
                (await asyncio.to_thread(urlopen, Request(url, gzip.compress(body), headers))).close()
                [run] = runs
                before = copy.deepcopy(run.telemetry)
                trace = trace_of(run)
                assert run.telemetry == before
        return trace

    trace = asyncio.run(send(Runs(open=True)))
    (tmp_path / "spans.jsonl").write_text("\n".join(map(json.dumps, records)))
    cli("import", tmp_path / "spans.jsonl")
    with Study(study_path) as study:
        assert [each["id"] for each in study.traces()] == [trace_id(trace)]
    assert [step.content for step in trace.steps] == ["Hello?", "Hello?", otlp.ANSWER]


def test_a_call_that_is_still_open_when_the_agent_is_done_is_kept():
    run = LiveRun()
    ask(run, "Help.", [user("Hello.")], "Goodbye.")
    run.exchanges[-1].end = None
    run.end()
    assert outline(run) == [("user", "Hello."), ("assistant", "Goodbye.")]
