"""Attributes and layouts that real spans have and the samples lack. All are synthetic."""

import json

import pytest

from annotator.importers.chat.messages import read_messages
from annotator.importers.spans import Span, steps_from_spans
from annotator.importers.spans.genai_messages import indexed_messages, plain_messages
from annotator.importers.spans.langchain_runs import fill_tool
from annotator.importers.spans.recordings import recorded_trace
from annotator.importers.spans.smolagents import plain_prompt
from tests.importers.reading import read_saved, told

CALL = 'tides({"port": "Brest"})'
PORT = {"port": "Brest"}


def said(role, text):
    return {"role": role, "content": text}


@pytest.mark.parametrize(
    ("part", "content"),
    [
        ({"function_call": {"name": "tides", "args": PORT}}, CALL),
        ({"tool.name": "tides", "tool.args": PORT}, CALL),
        ({"function_response": {"name": "tides", "response": "06:10"}}, "06:10"),
    ],
)
def test_parts_of_a_single_message(part, content):
    [step] = read_messages(plain_messages(json.dumps({"role": "model", "parts": [part]}), "user"))
    assert step.content == content


def test_a_message_written_key_by_key():
    fields = {
        "content": "Look.",
        "contents.0.message_content.text": "Look.",
        "tool_calls.0.tool_call.function.name": "tides",
        "tool_calls.0.tool_call.function.arguments": json.dumps(PORT),
    }
    attributes = {f"out.0.message.{key}": value for key, value in fields.items()}
    [step] = read_messages(indexed_messages(attributes, "out", "assistant"))
    assert step.content == f"Look.\n{CALL}"


def test_retrieved_documents_and_a_thrown_error(tmp_path):
    def span(number, **attributes):
        attributes["openinference.span.kind"] = "RETRIEVER"
        place = {"spanId": f"0{number}", "traceId": "1", "timestamp": 1_700_000_000 + number, "duration": 500}
        return {**place, "name": "find", "attributes": attributes}

    found = span(1, **{f"retrieval.documents.{at}.document.content": text for at, text in enumerate("ab")})
    thrown = {"name": "exception", "attributes": {"exception.message": "No index"}}
    trace = read_saved(tmp_path, [found, span(2) | {"status": {"code": 2}, "events": [thrown]}])
    assert [text for _, kind, text in told(trace) if kind == "tool_result"] == ["a\n\nb", "No index"]


def test_a_tools_result_in_blocks_is_text():
    fill_tool(span := Span("t", name="tides"), PORT, [{"type": "text", "text": "06:10"}])
    assert span.result == "06:10"


def test_a_system_prompt_on_the_outer_span_is_lent_to_the_call():
    outer = Span("a", start=1, inputs=[said("system", "Be brief."), said("user", "Hi")])
    call = Span(
        "m", "a", role="model", start=2, inputs=[said("user", "Hi")], outputs=[said("assistant", "Yo")]
    )
    assert [step.content for step in recorded_trace("t", [outer, call], {}).trace.steps] == [
        "Be brief.",
        "Hi",
        "Yo",
    ]


def test_a_subagent_recorded_beside_its_call_nests_and_is_briefed_by_no_person():
    asked = {"inputs": [said("user", "Count the boats.")], "outputs": [said("assistant", "Three.")]}
    steps = steps_from_spans(
        [
            Span("t", role="tool", tool="ask_counter", arguments={}, result="3", start=1, end=9),
            Span("a", role="agent", agent="counter", start=2, end=8),
            Span("m", "a", role="model", start=3, end=4, **asked),
        ]
    )
    assert [(step.agent, step.parent) for step in steps[1:3]] == [("system", 0), ("counter", 0)]


def test_smolagents_harness_prompts_and_restated_calls():
    restated = "Look it up.\nCalling tools:\n[{'id': 'c', 'function': {'name': 'tides'}}]"
    plain = plain_prompt([said("user", "Now proceed and carry out this plan."), said("assistant", restated)])
    assert plain == [said("system", "Now proceed and carry out this plan."), said("assistant", "Look it up.")]
