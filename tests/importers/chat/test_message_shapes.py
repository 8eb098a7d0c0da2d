import json

import pytest

from annotator.importers.chat.messages import read_messages
from annotator.importers.items import Broken, Notice
from annotator.importers.pipeline import read_path
from annotator.model.traces.native import to_native
from tests.importers.reading import traces
from tests.support import SAMPLES

QUESTION = "When is high tide in Brest?"
CALL = 'tides({"port": "Brest"})'
PORT = {"port": "Brest"}


def said(steps):
    return [(step.agent, step.content) for step in steps]


def exchange(agent):
    return [("user", QUESTION), (agent, CALL), ("tides", "12:00"), (agent, "At noon.")]


def sample(name):
    [path] = (SAMPLES / name).iterdir()
    text = path.read_text()
    return [json.loads(line) for line in text.splitlines()] if path.suffix == ".jsonl" else json.loads(text)


@pytest.fixture
def saved(tmp_path):
    def save(value):
        (tmp_path / "saved.json").write_text(json.dumps(value))
        return tmp_path / "saved.json"

    return save


@pytest.mark.parametrize(
    ("key", "call", "result"),
    [
        (
            "parts",
            {"type": "tool_call", "id": "1", "name": "tides", "arguments": PORT},
            {"type": "tool_call_response", "id": "1", "response": "12:00"},
        ),
        (
            "parts",
            {"functionCall": {"name": "tides", "args": PORT}},
            {"function_response": {"name": "tides", "response": "12:00"}},
        ),
        (
            "content",
            {"type": "tool-call", "toolCallId": "1", "toolName": "tides", "input": PORT},
            {"type": "tool-result", "toolCallId": "1", "output": {"type": "text", "value": "12:00"}},
        ),
        (
            "content",
            {"toolUse": {"toolUseId": "1", "name": "tides", "input": PORT}},
            {"toolResult": {"toolUseId": "1", "content": [{"text": "12:00"}]}},
        ),
    ],
    ids=["opentelemetry", "gemini", "vercel", "bedrock"],
)
def test_calls_and_results_in_blocks(key, call, result):
    steps = read_messages([{"role": "model", key: [call]}, {"role": "tool", key: [result]}])
    assert said(steps) == [("assistant", CALL), ("tides", "12:00")]
    assert [step.kind for step in steps] == ["tool_call", "tool_result"]


def test_gemini_thoughts_and_images():
    parts = [{"text": "Hm.", "thought": True}, {"inlineData": {"mimeType": "image/png", "data": "AAAA"}}]
    [step] = read_messages([{"role": "model", "parts": parts}])
    assert [(part.type, part.text) for part in step.parts] == [
        ("reasoning", "Hm."),
        ("attachment", "[image: image/png, 3 bytes]"),
    ]


def test_a_langchain_call_that_is_also_in_the_content_is_read_once():
    block = {"type": "tool_use", "id": "1", "name": "tides", "input": PORT}
    message = {"type": "ai", "content": [block], "tool_calls": [{"id": "1", "name": "tides", "args": PORT}]}
    assert said(read_messages([message])) == [("assistant", CALL)]


def test_the_three_langchain_shapes_read_alike(saved):
    stored = sample("langchain-messages")
    flat = [message["data"] for message in stored]
    classes = {"human": "HumanMessage", "ai": "AIMessage", "tool": "ToolMessage"}
    built = [{"lc": 1, "type": "constructor", "id": [classes[one["type"]]], "kwargs": one} for one in flat]
    mixed = [{"role": "user", "content": QUESTION}, *flat[1:]]
    for value in (stored, flat, built, mixed, {"values": {"messages": flat}}):
        [trace] = traces(saved(value))
        assert (trace.format, said(trace.steps)) == ("langchain-messages", exchange("assistant"))


def test_responses_rollout_and_bare_items(saved):
    [trace] = traces(SAMPLES / "openai-responses")
    replies = [("assistant", "Look it up."), *exchange("assistant")[1:]]
    assert said(trace.steps) == [("system", "Be brief."), ("user", QUESTION), *replies]
    assert (trace.success, trace.model, trace.task) == (True, "small-1", QUESTION)
    response = sample("openai-responses")[0]["response"]
    for value in (response, response["output"]):
        [trace] = traces(saved(value))
        assert (trace.format, trace.success, said(trace.steps)) == ("openai-responses", None, replies)


def test_langsmith_rows_batches_and_nested_runs_are_one_trace(saved):
    [trace] = traces(SAMPLES / "langsmith")
    assert said(trace.steps) == exchange("navigator")
    assert (trace.model, trace.steps[1].metadata["input_tokens"]) == ("small-1", 9)
    rows = sample("langsmith")
    posts, patches = rows[::2], rows[1::2]
    merged = [post | patch for post, patch in zip(posts, patches, strict=True)]
    children = [run | {"trace_id": None, "parent_run_id": None} for run in merged[1:]]
    for value in ({"post": posts, "patch": patches}, merged[::-1], merged[0] | {"child_runs": children}):
        assert [other.id for other in traces(saved(value))] == [trace.id]


def test_a_broken_langsmith_trace_leaves_the_others(saved):
    broken = {"id": "x", "run_type": "llm", "inputs": {}, "start_time": "soon"}
    items = list(read_path(saved([*sample("langsmith"), broken])))
    assert [item.message for item in items if isinstance(item, Broken)] == ["'soon' is not a time"]
    assert said(items[-1].trace.steps) == exchange("navigator")


def test_a_tool_stamped_after_its_result_was_returned_is_read_once(saved):
    rows = sample("langsmith")
    returned = {"messages": [rows[5]["outputs"]["output"]]}
    node = rows[4] | rows[5] | {"id": "node", "run_type": "chain", "outputs": returned}
    rows[4] |= {"parent_run_id": "node", "start_time": "2025-03-01T09:00:08Z"}
    rows[5] |= {"parent_run_id": "node"}
    [trace] = traces(saved([*rows, node]))
    assert said(trace.steps) == exchange("navigator")


def test_langfuse_download_export_and_sdk_dump_are_one_trace(saved):
    [trace] = traces(SAMPLES / "langfuse")
    assert said(trace.steps) == exchange("navigator")
    assert (trace.success, trace.metadata["prompt_version"]) == (None, "3")
    download = sample("langfuse")
    rows = [
        row | {key: json.loads(row[key]) for key in ("input", "output")} for row in download["observations"]
    ]
    names = {"traceId": "trace_id", "startTime": "start_time", "parentObservationId": "parent_observation_id"}
    dumped = [{names.get(key, key): value for key, value in row.items()} for row in rows]
    for value in ({"id": "t1", "observations": rows}, {"id": "t1", "observations": dumped}, {"data": rows}):
        assert [other.id for other in traces(saved(value))] == [trace.id]


def test_langfuse_hides_the_scores_that_people_gave():
    notice, item = read_path(SAMPLES / "langfuse")
    assert "left out" in notice.message
    assert item.trace.metadata["scores"] == [{"name": "helpful", "value": 1, "source": "EVAL"}]


def test_agents_sdk_handoff():
    [trace] = traces(SAMPLES / "openai-agents")
    assert [(step.agent, step.to) for step in trace.steps if step.kind == "handoff"] == [
        ("triage", ("navigator",))
    ]
    assert said(trace.steps[:1] + trace.steps[-3:]) == exchange("navigator")


def test_agents_sdk_responses_without_text_are_placeholders_with_a_warning(saved):
    rows = sample("openai-agents")
    for row in rows[1:]:
        if row["span_data"]["type"] == "generation":
            row["span_data"] = {"type": "response", "response_id": row["id"]}
    notice, item = read_path(saved({"data": rows}))
    assert isinstance(notice, Notice)
    assert "no text for 3 of the model calls" in notice.message
    assert sum("not in the export" in step.content for step in item.trace.steps) == 3
    assert ("tides", "12:00") in said(item.trace.steps)


@pytest.mark.parametrize("folder", ["openai_responses", "langsmith", "langfuse"])
def test_real_files_match_the_manifest(corpus, folder):
    manifest = json.loads((corpus / "manifest.json").read_text(encoding="utf-8"))
    entries = [entry for entry in manifest if entry["path"].startswith(f"{folder}/")]
    assert entries
    for entry in entries:
        found, facts = traces(corpus / entry["path"]), entry["facts"]
        assert [trace.format for trace in found] == [folder.replace("_", "-")] * facts["traces"]
        shown = json.dumps([to_native(trace)["steps"] for trace in found])
        assert [needle for needle in entry["needles"] if json.dumps(needle)[1:-1] not in shown] == []
        parts = [part.type for trace in found for step in trace.steps for part in step.parts]
        if calls := facts.get("tool_calls") or facts.get("tool_runs"):
            assert (parts.count("tool_call"), parts.count("tool_result")) == (calls, calls)
        assert sum(trace.success is True for trace in found) == facts.get("reward", {}).get("1.0", 0)


def test_a_langchain_message_with_a_role_keeps_its_model_and_tokens():
    message = {
        "role": "assistant",
        "content": [{"type": "text", "content": "Yo"}],
        "additional_kwargs": {},
        "example": False,
        "response_metadata": {"model_name": "small"},
        "usage_metadata": {"input_tokens": 5},
    }
    [step] = read_messages([message])
    assert (step.content, step.metadata["model"], step.metadata["input_tokens"]) == ("Yo", "small", 5)
    assert "example" not in step.metadata
