"""OpenAI Responses: requests, responses, the two together (rollouts), and bare lists of items."""

from collections.abc import Iterator
from typing import Any

from annotator.importers.chat.conversations import conversation_trace, read_conversations
from annotator.importers.chat.message_shapes import is_any_message, is_responses_item
from annotator.importers.contract import Fit, Format
from annotator.importers.files.source import Source
from annotator.importers.items import Item
from annotator.importers.spans.payloads import messages_in, without_blank_reasoning
from annotator.importers.values import as_id, as_list, as_object, dig, first_of
from annotator.model.traces.trace import Trace

_REQUEST_KEYS = ("responses_create_params", "request", "body")
_ITEM_KEYS = ("input", "items", "data", "messages")


def _is_response(value: Any) -> bool:
    return dig(value, "object") == "response" and isinstance(value.get("output"), list)


def _is_marked(item: Any) -> bool:
    """Whether no other API writes such an item."""
    blocks = dig(item, "content")
    return is_responses_item(item) or (
        isinstance(blocks, list) and any(dig(one, "type") in ("input_text", "output_text") for one in blocks)
    )


def _fit(value: Any) -> Fit:
    response = dig(value, "response", "body") or dig(value, "response") or value
    if _is_response(response) or dig(value, "responses_create_params", "input"):
        return Fit.SPECIFIC
    request = first_of(value, *_REQUEST_KEYS) or value
    items = value if isinstance(value, list) else first_of(request, *_ITEM_KEYS)
    if not isinstance(items, list) or not items or not all(map(is_any_message, items)):
        return Fit.NO
    if any(map(_is_marked, items)):
        return Fit.DIALECT
    return Fit.GENERIC if dig(request, "input") is items and "messages" not in request else Fit.NO


def _detect(source: Source) -> Fit:
    if source.sample and all(map(is_any_message, source.sample)):
        return _fit(source.sample)
    return max(map(_fit, source.sample), default=Fit.NO)


def _take_items(request: dict[str, Any]) -> list[Any]:
    key = next((key for key in _ITEM_KEYS if request.get(key) is not None), "input")
    items = request.pop(key, None)
    return [{"role": "user", "content": items}] if isinstance(items, str) else as_list(items, key)


def _trace(value: Any) -> Trace:
    fields: dict[str, Any] = {"input": value} if isinstance(value, list) else dict(as_object(value))
    request = next((fields[key] for key in _REQUEST_KEYS if isinstance(fields.get(key), dict)), fields)
    response = dig(fields, "response", "body") or fields.get("response")
    response = response if isinstance(response, dict) else fields
    items = _take_items(request)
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
    trace = conversation_trace({**fields, "messages": shown})
    for step, item in zip(trace.steps, shown, strict=False):
        step.locator = as_id(first_of(item, "id", "call_id"))
    if trace.model is None:
        del trace.metadata["model"]
    return trace


def _read(source: Source) -> Iterator[Item]:
    return read_conversations(source, _trace)


FORMAT = Format("openai-responses", "OpenAI Responses requests, responses and rollouts", _detect, _read)
