"""What differs between Chat Completions, Responses and Anthropic Messages."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

from annotator.importers.chat.messages import read_messages
from annotator.importers.contract import MALFORMED
from annotator.importers.spans.payloads import without_blank_reasoning
from annotator.importers.spans.span import Message
from annotator.importers.values import as_id, as_text, dig, first_of
from annotator.live import streams
from annotator.model.text import one_line
from annotator.model.traces.trace import Step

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
    """`messages` are in the API's own shape. With an `error`, they are as much as came."""

    messages: list[Message] = field(default_factory=list)
    error: str | None = None
    id: str | None = None
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None

    @property
    def text(self) -> str:
        return "\n".join(step.content for step in read_messages(self.messages))


def _count(usage: Any, *keys: str) -> int | None:
    counts = [count for key in keys if isinstance(count := dig(usage, key), int)]
    return sum(counts) if counts else None


def _messages(api: Api, body: dict[str, Any]) -> tuple[list[Message], bool]:
    """With whether the model had finished."""
    if api == "chat":
        first = body["choices"][:1]
        return [{"content": None, **each["message"]} for each in first], any(
            each.get("finish_reason") for each in first
        )
    if api == "responses":
        return without_blank_reasoning(body["output"]), body.get("status") in ("completed", "incomplete")
    return [{"role": "assistant", "content": body["content"]}], bool(body.get("stop_reason"))


def _complaint(error: Any) -> str:
    return one_line(as_text(dig(error, "message") or error), 1_000)


def read_reply(api: Api, status: int, text: str) -> Reply:
    """Never raises: what cannot be read is an `error`."""
    try:
        is_whole = text.lstrip().startswith("{")
        body = json.loads(text) if is_whole else _ASSEMBLERS[api](streams.events(text))
        if status >= 300 or (is_whole and body.get("error")):
            return Reply(error=f"HTTP {status}: {_complaint(body.get('error') or text)}")
        messages, finished = _messages(api, body)
        read_messages(messages)
    except MALFORMED:
        return Reply(error=f"HTTP {status}, with an answer that cannot be read: {one_line(text, 300)}")
    broke_off = not finished and not is_whole and "data: [DONE]" not in text
    error = _complaint(body["error"]) if body.get("error") else "the stream broke off" if broke_off else None
    usage, cached = body.get("usage"), ("cache_read_input_tokens", "cache_creation_input_tokens")
    return Reply(
        messages,
        error,
        as_id(body.get("id")),
        as_id(body.get("model")),
        _count(usage, "prompt_tokens") or _count(usage, "input_tokens", *cached),
        _count(usage, "completion_tokens") or _count(usage, "output_tokens"),
    )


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


def _chat_messages(step: Step) -> list[Message]:
    said = "\n".join(part.text for part in step.parts if part.type in ("text", "attachment"))
    results = [
        {"role": "tool", "tool_call_id": part.call_id, "content": part.text}
        for part in step.parts
        if part.type == "tool_result"
    ]
    if not step.by_agent:
        role = "system" if step.kind in ("system", "event") else "user"
        return results + ([{"role": role, "content": said}] if said or not results else [])
    calls = [
        {"id": part.call_id, "type": "function", "function": {"name": part.name, "arguments": part.text}}
        for part in step.parts
        if part.type == "tool_call"
    ]
    return [{"role": "assistant", "content": said or None, **({"tool_calls": calls} if calls else {})}]


def as_chat(api: Api, messages: list[Message]) -> list[Message]:
    """As OpenAI chat messages, with one for each reply. Reasoning has no place in them."""
    if api == "chat":
        return messages
    chat: list[Message] = []
    for message in (each for step in read_messages(messages) for each in _chat_messages(step)):
        if api == "responses" and chat and chat[-1]["role"] == message["role"] == "assistant":
            last = chat[-1]
            last["content"] = "\n".join(filter(None, (last["content"], message["content"]))) or None
            if calls := message.get("tool_calls"):
                last["tool_calls"] = [*last.get("tool_calls", ()), *calls]
        else:
            chat.append(message)
    return chat
