"""Synthetic replies, in the shapes that real servers send."""

import json

import pytest

from annotator.importers.chat.messages import read_messages
from annotator.importers.spans.payloads import prompt_messages
from annotator.live.calls.wire import as_chat, read_reply, strict_copy
from tests.live.mock import reply_to

APIS = ["chat", "responses", "messages"]
BOTH = ["Let me look.", ("look", {"at": 1}), ("look", {"at": 2})]


def streamed(*events):
    return ": keep-alive\r\n\r\n" + "".join(f"data:{json.dumps(each)}\r\n\r\n" for each in events)


def chat(*deltas):
    chunks = [{"choices": [{"index": 0, "delta": each}]} for each in deltas]
    usage = {"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 3}}
    return read_reply("chat", 200, streamed({"choices": []}, *chunks, usage) + "data:[DONE]\r\n\r\n")


def parts(reply):
    return [(part.type, part.readable) for step in read_messages(reply.messages) for part in step.parts]


def call(arguments, name=None, **keys):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **keys}]}


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    ("said", "text"), [(BOTH, 'Let me look.\nlook({"at": 1})\nlook({"at": 2})'), ("Done.", "Done."), ([], "")]
)
def test_a_streamed_reply_is_the_whole_one(api, said, text):
    whole, events = reply_to(api, said)
    reply = read_reply(api, 200, "".join(events))
    assert reply == read_reply(api, 200, json.dumps(whole))
    assert (reply.text, reply.error, bool(reply.messages), reply.output_tokens) == (text, None, True, 2)


@pytest.mark.parametrize("api", APIS)
def test_a_stream_that_breaks_off_anywhere_keeps_what_came(api):
    events = reply_to(api, BOTH)[1]
    text = "".join(events[: -1 if api == "responses" else -2])
    replies = [read_reply(api, 200, text[:end]) for end in range(0, len(text) + 7, 7)]
    assert {each.error for each in replies} == {"the stream broke off"}
    assert replies[-1].text == read_reply(api, 200, "".join(events)).text


@pytest.mark.parametrize(
    ("api", "kept", "event"),
    [
        ("chat", 3, {"error": {"message": "Overloaded"}, "choices": [{"finish_reason": "error"}]}),
        ("responses", 3, {"type": "error", "message": "Overloaded"}),
        ("responses", 3, {"type": "response.failed", "response": {"error": {"message": "Overloaded"}}}),
        ("messages", 3, {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
    ],
)
def test_an_error_in_mid_stream(api, kept, event):
    reply = read_reply(api, 200, "".join(reply_to(api, BOTH)[1][:kept]) + streamed(event))
    assert (reply.text, reply.error) == ("Let me look.", "Overloaded")


@pytest.mark.parametrize(
    "deltas",
    [
        [call("", "f", index=0, id="a"), call('{"x":2}', "f", index=1, id="b"), call('{"x":1}', index=0)],
        [call('{"x":1}', "f", id="a"), call('{"x":2}', "f", id="b")],
        [call('{"x":1}', "f", id=""), call('{"x":2}', "f", id="")],
        [call('{"x":1}', "f", index=0, id="a"), call('{"x":2}', "f", index=0, id="b")],
        [call('{"x"', "f", id="a"), call(":1}"), call("", "f", id="b"), call('{"x":2}', "", id="")],
        [
            call('{"x"', "f", index=0, id="a"),
            call(":1}", "f", index=0, id="a"),
            call('{"x":2}', "f", index=1),
        ],
    ],
    ids=["interleaved", "no index", "no id", "one index", "pieces without an index", "name repeated"],
)
def test_parallel_calls_stay_apart(deltas):
    reply = chat(*deltas)
    assert (reply.text, reply.error, reply.input_tokens) == ('f({"x":1})\nf({"x":2})', None, 7)


def thinking(text):
    return {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": text}]}]}


def test_reasoning_and_refusals_in_chat():
    reply = chat(
        {"reasoning_content": "Hm"}, {"reasoning_content": "m."}, {"refusal": "N"}, {"refusal": "o."}
    )
    assert parts(reply) == [("reasoning", "Hmm."), ("text", "No.")]
    reply = chat({"content": ""}, thinking("Hm"), thinking("m."), {"content": "N"}, {"content": "o."})
    assert reply.messages[0]["content"] == [*thinking("Hmm.")["content"], {"type": "text", "text": "No."}]


def test_reasoning_and_refusals_of_a_response_that_breaks_off():
    text = streamed(
        {
            "type": "response.output_item.added",
            "output_index": 0,
            "item": {"type": "reasoning", "id": "rs_1"},
        },
        {"type": "response.reasoning_summary_text.delta", "output_index": 0, "delta": "Hmm."},
        {
            "type": "response.output_item.added",
            "output_index": 1,
            "item": {"role": "assistant", "content": []},
        },
        {"type": "response.refusal.delta", "output_index": 1, "delta": "No."},
    )
    assert parts(read_reply("responses", 200, text)) == [("reasoning", "Hmm."), ("text", "No.")]


def test_thinking_with_a_signature_and_citations():
    def block(index, start, *deltas):
        pieces = [{"type": "content_block_delta", "index": index, "delta": each} for each in deltas]
        return [{"type": "content_block_start", "index": index, "content_block": start}, *pieces]

    cited = [{"type": "citations_delta", "citation": {"cited_text": each}} for each in "ab"]
    text = streamed(
        *block(
            0,
            {"type": "thinking", "thinking": "", "signature": ""},
            {"type": "thinking_delta", "thinking": "Hmm."},
            {"type": "signature_delta", "signature": "c2ln"},
        ),
        {"type": "ping"},
        *block(
            1, {"type": "text", "text": "", "citations": None}, *cited, {"type": "text_delta", "text": "Yes"}
        ),
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
    )
    assert read_reply("messages", 200, text).messages[0]["content"] == [
        {"type": "thinking", "thinking": "Hmm.", "signature": "c2ln"},
        {"type": "text", "text": "Yes", "citations": [{"cited_text": "a"}, {"cited_text": "b"}]},
    ]


def test_the_first_of_several_choices_is_the_reply():
    chunks = [
        {"choices": [{"index": at, "delta": {"content": str(at)}, "finish_reason": "stop"}]} for at in (1, 0)
    ]
    reply = read_reply("chat", 200, streamed(*chunks))
    assert (reply.text, reply.other_choices) == ("0", [{"role": "assistant", "content": "1"}])


def test_a_response_in_the_background_is_neither_a_reply_nor_an_error():
    reply = read_reply("responses", 200, json.dumps({"id": "resp_1", "status": "queued", "output": []}))
    assert (reply.messages, reply.error) == ([], None)


ANTHROPIC = {
    "system": [{"type": "text", "text": "Be brief."}, {"type": "text", "text": "Be kind."}],
    "messages": [
        {
            "role": "user",
            "content": [
                {"type": "text", "text": "Where?"},
                {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}},
            ],
        },
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Hmm.", "signature": "c2ln"},
                {"type": "text", "text": "Let me look."},
                {"type": "tool_use", "id": "a", "name": "look", "input": {}},
            ],
        },
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "a", "content": "No map.", "is_error": True},
                {"type": "text", "text": "Go on."},
            ],
        },
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hmm."}]},
    ],
}
RESPONSES = {
    "instructions": "Be brief.\nBe kind.",
    "input": [
        {
            "role": "user",
            "content": [
                {"type": "input_text", "text": "Where?"},
                {"type": "input_image", "image_url": "data:image/png;base64,AAAA"},
            ],
        },
        {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Hmm."}]},
        {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": "Let me look."}],
        },
        {"type": "mcp_call", "id": "a", "name": "look", "error": "No map."},
        {"role": "user", "content": "Go on."},
        {"type": "reasoning", "id": "rs_2", "summary": [{"type": "summary_text", "text": "Hmm."}]},
    ],
}


@pytest.mark.parametrize(("api", "asked"), [("messages", ANTHROPIC), ("responses", RESPONSES)])
def test_a_function_gets_valid_chat_messages(api, asked):
    look = {"id": "a", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    messages = as_chat(api, prompt_messages(asked))
    assert strict_copy(messages) == [
        {"role": "system", "content": "Be brief.\nBe kind."},
        {"role": "user", "content": "Where?\n[image: image/png, 3 bytes]"},
        {"role": "assistant", "content": "Let me look.", "tool_calls": [look]},
        {"role": "tool", "tool_call_id": "a", "content": "Error: No map."},
        {"role": "user", "content": "Go on."},
        {"role": "assistant", "content": ""},
    ]
    # The built-in critic reads the failure as it would from the stored trace.
    assert [step.content for step in read_messages(messages) if step.has_error] == ["No map."]
