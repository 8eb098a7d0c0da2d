"""OpenAI Responses: requests, responses, the two together (rollouts), and bare lists of items.

Reasoning items with no readable text are only counted. A list with the newest item first is turned round. The
speaker is an item's `agent_name`; the Agents SDK names only the agents that are handed to, so the first is
`assistant`.
"""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from annotator.importers.chat.conversations import conversation_trace, read_conversations
from annotator.importers.chat.message_shapes import is_any_message, is_responses_item
from annotator.importers.contract import Fit, Format
from annotator.importers.files.source import Source
from annotator.importers.items import Item
from annotator.importers.logs.events import Repeats, agent_message, unknown_event
from annotator.importers.spans.payloads import messages_in, without_blank_reasoning
from annotator.importers.values import as_id, as_list, as_object, as_text, dig, first_of, parsed
from annotator.model.traces.trace import Step, Trace

_REQUEST_KEYS = ("responses_create_params", "request", "body")
_ITEM_KEYS = ("input", "items", "data", "messages")
_OPENERS = {"system": 2, "developer": 2, "user": 1}
_STAND_IN = {"role": "system", "content": ""}
_TOOL_FAILED = "An error occurred while running the tool."


def _is_response(value: Any) -> bool:
    return dig(value, "object") == "response" and isinstance(value.get("output"), list)


def _is_marked(item: Any) -> bool:
    """Whether no other API writes such an item."""
    blocks = dig(item, "content")
    return is_responses_item(item) or (
        isinstance(blocks, list) and any(dig(one, "type") in ("input_text", "output_text") for one in blocks)
    )


def _is_item(value: Any) -> bool:
    return is_any_message(value) or isinstance(dig(value, "type"), str)


def _fit(value: Any) -> Fit:
    response = dig(value, "response", "body") or dig(value, "response") or value
    if _is_response(response) or dig(value, "responses_create_params", "input"):
        return Fit.SPECIFIC
    request = first_of(value, *_REQUEST_KEYS) or value
    items = value if isinstance(value, list) else first_of(request, *_ITEM_KEYS)
    if not isinstance(items, list) or not items or not all(map(_is_item, items)):
        return Fit.NO
    if any(map(_is_marked, items)):
        return Fit.DIALECT
    asks = dig(request, "input") is items and "messages" not in request
    return Fit.GENERIC if asks and any(map(is_any_message, items)) else Fit.NO


def _detect(source: Source) -> Fit:
    if is_any_message(source.first) and all(map(_is_item, source.sample)):
        return _fit(source.sample)
    return max(map(_fit, source.sample), default=Fit.NO)


def _take_items(request: dict[str, Any]) -> list[Any]:
    key = next((key for key in _ITEM_KEYS if request.get(key) is not None), "input")
    items = request.pop(key, None)
    return [{"role": "user", "content": items}] if isinstance(items, str) else as_list(items, key)


def _runs_backwards(items: list[Any], *, is_page: bool) -> bool | None:
    """Whether the newest item is first, as the list endpoints have it by default. None if nothing tells."""
    first_types = {as_id(dig(item, "call_id")): as_text(dig(item, "type")) for item in reversed(items)}
    answered_first = [
        first_types[call_id].endswith("_output")
        for call_id, count in Counter(as_id(dig(item, "call_id")) for item in items).items()
        if call_id and count == 2
    ]
    if answered_first:
        return all(answered_first)
    if not is_page or len(items) < 2:
        return False
    # A conversation opens with instructions rather than a request, and with either rather than a reply.
    first, last = (_OPENERS.get(as_text(dig(item, "role")), 0) for item in (items[0], items[-1]))
    return None if first == last else first < last


def _as_known(item: dict[str, Any]) -> dict[str, Any] | Step:
    """The item in a shape that the reader of messages takes, or else its step."""
    kind = as_text(item.get("type"))
    if kind == "agent_message":
        return agent_message(item)
    if kind == "program":
        return item | {"type": "function_call", "name": kind, "arguments": item.get("code")}
    if kind == "multi_agent_call":
        return item | {"type": "function_call", "name": item.get("action")}
    if kind in ("", "message") or is_any_message(item):
        return item
    if kind.endswith("_output") and item.get("call_id"):
        return item | {"type": "function_call_output", "output": first_of(item, "output", "result", "tools")}
    return unknown_event(item)


def _follow_agents_sdk(steps: list[Step]) -> None:
    """The Agents SDK marks speakers and failures only in the text of a handoff's or a tool's result."""
    speaker = "assistant"
    calls: dict[str | None, Step] = {}
    for step in steps:
        part = step.parts[-1]
        if step.agent == "assistant":
            step.agent = speaker
        if part.type == "tool_call":
            calls[part.call_id] = step
        elif part.type == "tool_result" and part.text.startswith(_TOOL_FAILED):
            part.is_error = True
        elif part.type == "tool_result" and part.text.startswith('{"assistant":'):
            handoff = parsed(part.text)
            if len(handoff) == 1 and isinstance(handoff["assistant"], str) and part.call_id in calls:
                speaker = handoff["assistant"] or speaker
                calls[part.call_id].kind, calls[part.call_id].to = "handoff", (speaker,)


def _with_items(fields: dict[str, Any], items: list[dict[str, Any]]) -> Trace:
    known = [_as_known(item) for item in items]
    messages = [_STAND_IN if isinstance(one, Step) else one for one in known]
    trace = conversation_trace({**fields, "messages": messages})
    # An item may give several steps, each with the item's index as its locator.
    origins = {str(index): origin for index, origin in enumerate(zip(items, known, strict=True))}
    for number, read in enumerate(trace.steps):
        item, one = origins.get(as_text(read.locator), ({}, {}))
        step = trace.steps[number] = one if isinstance(one, Step) else read
        step.locator = as_id(first_of(item, "id", "call_id"))
        if step.agent == "assistant":
            step.agent = as_id(dig(item, "agent", "agent_name")) or step.agent
    repeats = Repeats()
    trace.steps = [step for step in trace.steps if list(filter(repeats.is_new, step.parts))]
    _follow_agents_sdk(trace.steps)
    return trace


def _trace(source: Source, value: Any) -> Trace:
    fields: dict[str, Any] = {"input": value} if isinstance(value, list) else dict(as_object(value))
    request = next((fields[key] for key in _REQUEST_KEYS if isinstance(fields.get(key), dict)), fields)
    response = dig(fields, "response", "body") or fields.get("response")
    response = response if isinstance(response, dict) else fields
    items = _take_items(request)
    backwards = _runs_backwards(items, is_page=request.get("object") == "list")
    if backwards:
        items, fields["order"] = items[::-1], "The source lists the newest item first."
    elif backwards is None:
        source.warn("nothing shows whether this list has the newest item first; it was read from the top")
    if isinstance(response.get("output"), str):
        items.append({"role": "assistant", "content": response.pop("output")})
    items += as_list(response.pop("output", None), "output")
    instructions = request.pop("instructions", None) or response.pop("instructions", None)
    if instructions:
        items = (messages_in(instructions) or [{"role": "system", "content": instructions}]) + items
    items = [as_object(item, "an item") for item in items]
    shown = without_blank_reasoning(items)
    if len(shown) < len(items):
        fields["unreadable_reasoning_items"] = len(items) - len(shown)
    if response is not request:
        # A response echoes its request's settings, tools included.
        for key in [key for key in response if key in request and request is not fields and key != "model"]:
            if response[key] == request[key]:
                del response[key]
    fields["model"] = response.get("model") or request.get("model")
    if (version := dig(request, "prompt", "version") or dig(response, "prompt", "version")) is not None:
        fields["prompt_version"] = version
    trace = _with_items(fields, shown)
    if conversation := response.get("conversation") or request.get("conversation"):
        trace.metadata["conversation_id"] = as_id(dig(conversation, "id") or conversation)
    if trace.model is None:
        del trace.metadata["model"]
    return trace


def _read(source: Source) -> Iterator[Item]:
    return read_conversations(source, partial(_trace, source))


FORMAT = Format("openai-responses", "OpenAI Responses requests, responses and rollouts", _detect, _read)
