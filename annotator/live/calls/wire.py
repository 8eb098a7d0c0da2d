"""What differs between Chat Completions, Responses and Anthropic Messages."""

import json
import re
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Literal

from annotator.importers.chat.messages import MessageReader, read_messages
from annotator.importers.contract import MALFORMED
from annotator.importers.spans.payloads import without_blank_reasoning
from annotator.importers.spans.span import Message
from annotator.importers.values import as_id, as_text, dig, first_of
from annotator.live.calls import streams
from annotator.model.text import one_line
from annotator.model.traces.trace import Part, Step

Api = Literal["chat", "responses", "messages"]
#: By the path below the base URL.
APIS: dict[str, Api] = {"chat/completions": "chat", "responses": "responses", "messages": "messages"}
_ASSEMBLERS = {
    "chat": streams.chat_completion,
    "responses": streams.response,
    "messages": streams.anthropic_message,
}


@dataclass(frozen=True, slots=True)
class Reply:
    """`messages` are in the API's own shape. With an `error`, they are as much as came.

    There are none, and no error, if the model goes on in the background.
    """

    messages: list[Message] = field(default_factory=list)
    error: str | None = None
    id: str | None = None
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    other_choices: list[Message] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join(step.content for step in read_messages(self.messages))


def _count(usage: Any, *keys: str) -> int | None:
    counts = [count for key in keys if isinstance(count := dig(usage, key), int)]
    return sum(counts) if counts else None


def _choices(api: Api, body: dict[str, Any]) -> tuple[list[list[Message]], bool]:
    """The messages of each alternative reply, and whether the model had finished."""
    if api == "chat":
        choices = body["choices"]
        said = [[{"role": "assistant", "content": None, **each["message"]}] for each in choices]
        return said, any(each.get("finish_reason") for each in choices)
    if api == "responses":
        return [without_blank_reasoning(body["output"])], body.get("status") in ("completed", "incomplete")
    said = [[{"role": "assistant", "content": body["content"]}]] if body["content"] != [] else []
    return said, bool(body.get("stop_reason"))


def _complaint(error: Any) -> str:
    return one_line(as_text(dig(error, "message") or error), 1_000)


def read_reply(api: Api, status: int, text: str) -> Reply:
    """Never raises: what cannot be read is an `error`."""
    try:
        is_whole = text.lstrip().startswith("{")
        body = json.loads(text) if is_whole else _ASSEMBLERS[api](streams.events(text))
        if status >= 300 or (is_whole and body.get("error") and not body.get("output")):
            return Reply(error=f"HTTP {status}: {_complaint(body.get('error') or text)}")
        choices, finished = _choices(api, body)
        messages = choices[0] if choices else []
        read_messages(messages)
    except MALFORMED:
        return Reply(error=f"HTTP {status}, with an answer that cannot be read: {one_line(text, 300)}")
    broke_off = not finished and not is_whole and not re.search(r"^data: ?\[DONE]", text, re.MULTILINE)
    error = _complaint(body["error"]) if body.get("error") else "the stream broke off" if broke_off else None
    if not (messages or error or body.get("status") in ("queued", "in_progress")):
        # To say nothing is an action too.
        messages = [{"role": "assistant", "content": ""}]
    usage, cached = body.get("usage"), ("cache_read_input_tokens", "cache_creation_input_tokens")
    return Reply(
        messages,
        error,
        as_id(body.get("id")),
        as_id(body.get("model")),
        _count(usage, "prompt_tokens") or _count(usage, "input_tokens", *cached),
        _count(usage, "completion_tokens") or _count(usage, "output_tokens"),
        [message for other in choices[1:] for message in other],
    )


def last_words(messages: list[Message]) -> str | None:
    """The id of the model's latest call, or else what it last said."""
    with suppress(*MALFORMED):
        for message in reversed(messages):
            if (step := MessageReader().step(message)).by_agent and step.kind != "thought":
                calls = [part.call_id for part in step.parts if part.type == "tool_call"]
                return (calls[-1] if calls else None) or step.parts[-1].readable.strip()
    return None


def is_instruction(message: Any) -> bool:
    return dig(message, "role") in ("system", "developer")


def turns_in(api: Api, request: dict[str, Any]) -> list[Any]:
    turns = request.get("input" if api == "responses" else "messages") or []
    return turns if isinstance(turns, list) else [{"role": "user", "content": turns}]


def with_remarks(api: Api, request: dict[str, Any], remarks: list[tuple[int, str]]) -> bytes:
    """The request with each text as a user's message, after so many of its own turns."""
    turns = list(turns_in(api, request))
    # A reply that the agent has begun for the model must stay last.
    end = len(turns) - (api != "responses" and bool(turns) and dig(turns[-1], "role") == "assistant")
    for place, text in reversed(remarks):
        place = min(place, end)
        # Nothing may come between a call and its results.
        while place < end and _is_result(turns[place]):
            place += 1
        turns.insert(place, {"role": "user", "content": text})
    return json.dumps(request | {"input" if api == "responses" else "messages": turns}).encode()


def _is_result(turn: Any) -> bool:
    blocks = dig(turn, "content")
    kinds = [dig(each, "type") for each in (turn, *(blocks if isinstance(blocks, list) else ()))]
    return dig(turn, "role") == "tool" or any(
        as_text(kind).endswith(("_output", "tool_result")) for kind in kinds
    )


def is_kept_by_server(request: dict[str, Any]) -> bool:
    """Whether the model server holds the earlier turns, so that a request has only the new ones."""
    return bool(first_of(request, "previous_response_id", "conversation"))


def _chat_message(step: Step, part: Part) -> Message:
    if part.type == "tool_result":
        result = {"role": "tool", "tool_call_id": part.call_id or "", "content": part.text}
        return result | ({"is_error": True} if part.is_error else {})
    if part.type == "tool_call":
        function = {"name": part.name or "tool", "arguments": part.text}
        call = {"id": part.call_id or "", "type": "function", "function": function}
        return {"role": "assistant", "content": None, "tool_calls": [call]}
    role = "assistant" if step.by_agent else "system" if step.kind in ("system", "event") else "user"
    return {"role": role, "content": "" if part.type == "reasoning" else part.text}


def as_chat(api: Api, messages: list[Message]) -> list[Message]:
    """As OpenAI chat messages, with one for each reply and no reasoning. A failed result has `is_error`."""
    if api == "chat":
        return messages
    chat: list[Message] = []
    for step in read_messages(messages):
        for at, part in enumerate(step.parts):
            message = _chat_message(step, part)
            goes_on = at > 0 or (api == "responses" and step.by_agent)
            if not (goes_on and chat and chat[-1]["role"] == message["role"] != "tool"):
                chat.append(message)
                continue
            last = chat[-1]
            last["content"] = "\n".join(filter(None, (last["content"], message["content"])))
            if calls := [*last.get("tool_calls", ()), *message.get("tool_calls", ())]:
                last |= {"content": last["content"] or None, "tool_calls": calls}
    return chat


def strict_copy(chat: list[Message]) -> list[Message]:
    """Fit to be sent to a model. OpenAI's messages have no key for a tool's failure, so its text says so."""
    chat = deepcopy(chat)
    for message in chat:
        if message.pop("is_error", None) and not (said := as_text(message.get("content"))).startswith(
            "Error"
        ):
            message["content"] = f"Error: {said}"
    return chat
