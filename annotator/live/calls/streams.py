"""Server-sent events put together as the response that would have come whole. A stream may break off."""

import json
from collections.abc import Iterator
from typing import Any

from annotator.importers.values import as_text, dig, parsed

Json = dict[str, Any]
#: A chunk repeats these, where it continues other texts.
_REPEATED = frozenset({"role", "id", "type", "index", "format"})
#: An item of these lists may come in pieces even without an index.
_IN_PIECES = ("tool_calls", "content", "thinking")
#: For each kind of a Responses delta, the list in its item that it adds to, and the type of the part there.
_PARTS = {
    "output_text": ("content", "output_text"),
    "refusal": ("content", "output_text"),
    "reasoning_text": ("content", "reasoning_text"),
    "reasoning_summary_text": ("summary", "summary_text"),
}
_ARGUMENTS = {"function_call_arguments": "arguments", "custom_tool_call_input": "input"}


def events(text: str) -> Iterator[Json]:
    for block in text.replace("\r\n", "\n").replace("\r", "\n").split("\n\n"):
        try:
            event = json.loads("\n".join([line[5:] for line in block.split("\n") if line[:5] == "data:"]))
        except (ValueError, RecursionError):
            continue
        if isinstance(event, dict):
            yield event


def _continues(item: Json, last: Json) -> bool:
    """Some servers give parallel calls no index, or all the same one."""
    if item.get("type") and last.get("type") not in (None, item["type"]):
        return False
    if not (dig(item, "function", "name") and dig(last, "function", "name")):
        return True
    if item.get("id") and last.get("id"):
        return bool(item["id"] == last["id"])
    is_whole = isinstance(parsed(last["function"].get("arguments")), dict)
    return not (is_whole and item["function"].get("arguments"))


def _listed(value: Any) -> list[Any]:
    """A content may switch between a text and a list of blocks."""
    return value if isinstance(value, list) else [{"type": "text", "text": value}] if value else []


def _grow(whole: Json, delta: Json) -> None:
    for key, value in delta.items():
        own = whole.get(key)
        if isinstance(value, dict):
            whole[key] = own or {}
            _grow(whole[key], value)
        elif isinstance(value, list) or isinstance(own, list):
            items = whole[key] = _listed(own)
            for item in _listed(value):
                index = dig(item, "index")
                same = items if index is None else [each for each in items if dig(each, "index") == index]
                if same and (index is not None or key in _IN_PIECES) and _continues(item, same[-1]):
                    _grow(same[-1], item)
                else:
                    items.append(item)
        elif isinstance(value, str) and isinstance(own, str) and key not in _REPEATED:
            whole[key] = own if key == "name" and own == value else own + value
        elif value is not None and not own:
            whole[key] = value


def chat_completion(chunks: Iterator[Json]) -> Json:
    whole: Json = {}
    choices: dict[Any, Json] = {}
    for chunk in chunks:
        whole |= {key: value for key, value in chunk.items() if value}
        for choice in chunk.get("choices") or ():
            if not (own := choices.get(index := choice.get("index") or 0)):
                own = choices[index] = {"message": {"role": "assistant", "content": None}}
            _grow(own["message"], choice.get("delta") or {})
            own["finish_reason"] = choice.get("finish_reason") or own.get("finish_reason")
    for choice in choices.values():
        for call in choice["message"].get("tool_calls") or ():
            call.pop("index", None)
    return whole | {"choices": [choices[index] for index in sorted(choices)]}


def _add_delta(item: Json, kind: str, delta: str) -> None:
    """These matter only if the stream breaks off, as each item comes again whole."""
    if kind in _ARGUMENTS:
        _grow(item, {_ARGUMENTS[kind]: delta})
    elif kind in _PARTS:
        key, part = _PARTS[kind]
        item[key] = item.get(key) or [{"type": part}]
        _grow(item[key][-1], {"text": delta})


def response(stream: Iterator[Json]) -> Json:
    whole: Json = {}
    items: dict[Any, Json] = {}
    for event in stream:
        kind = as_text(event.get("type"))
        place = event.get("output_index", event.get("item_id") or dig(event, "item", "id"))
        if kind == "error" or event.get("error"):
            whole["error"] = event.get("error") or event
        elif "response" in event:
            whole = event["response"] | {"error": event["response"].get("error") or whole.get("error")}
        elif "item" in event:
            items[place] = event["item"]
        elif kind.endswith(".delta") and (place in items or kind == "response.output_text.delta"):
            item = items.setdefault(place, {"type": "message", "role": "assistant"})
            _add_delta(item, kind.split(".")[1], event["delta"])
    return whole | {"output": whole.get("output") or list(items.values())}


def anthropic_message(stream: Iterator[Json]) -> Json:
    whole: Json = {"role": "assistant"}
    blocks: dict[Any, Json] = {}
    for event in stream:
        match event.get("type"):
            case "message_start":
                whole |= event["message"]
            case "content_block_start":
                blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                delta = event["delta"]
                delta = {"citations": [delta["citation"]]} if "citation" in delta else delta
                _grow(blocks.setdefault(event["index"], {"type": "text"}), delta)
            case "message_delta":
                usage = {key: value for key, value in (event.get("usage") or {}).items() if value is not None}
                whole |= {**event["delta"], "usage": (whole.get("usage") or {}) | usage}
            case "error":
                whole["error"] = event["error"]
    for block in blocks.values():
        if arguments := block.pop("partial_json", None):
            block["input"] = parsed(arguments)
    return whole | {"content": list(blocks.values())}
