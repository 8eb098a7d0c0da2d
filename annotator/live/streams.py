"""Server-sent events put together as the response that would have come whole. A stream may break off."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from annotator.importers.values import as_text, parsed

Json = dict[str, Any]
#: A chunk repeats these, where it continues other texts.
_REPEATED = frozenset({"role", "id", "type", "index", "format"})


def events(text: str) -> Iterator[Json]:
    for block in re.split(r"\r\n\r\n|\n\n|\r\r", text):
        lines = re.split(r"\r\n|\n|\r", block)
        with suppress(ValueError, RecursionError):
            event = json.loads("\n".join(line[5:] for line in lines if line.startswith("data:")))
            if isinstance(event, dict):
                yield event


def _grow(whole: Json, delta: Json) -> None:
    for key, value in delta.items():
        own = whole.get(key)
        if isinstance(value, dict):
            _grow(whole.setdefault(key, {}), value)
        elif isinstance(value, list):
            items = whole.setdefault(key, [])
            for item in value:
                # Without an index, it is whole.
                index = item.get("index") if isinstance(item, dict) else None
                same = [each for each in items if index is not None and each.get("index") == index]
                if same:
                    _grow(same[0], item)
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
            own = choices.setdefault(
                choice.get("index", 0), {"message": {"role": "assistant", "content": None}}
            )
            _grow(own["message"], choice.get("delta") or {})
            own["finish_reason"] = choice.get("finish_reason") or own.get("finish_reason")
    for choice in choices.values():
        for call in choice["message"].get("tool_calls") or ():
            call.pop("index", None)
    return whole | {"choices": list(choices.values())}


def response(stream: Iterator[Json]) -> Json:
    whole: Json = {}
    items: dict[Any, Json] = {}
    for event in stream:
        kind, place = as_text(event.get("type")), event.get("output_index")
        if kind == "error":
            whole["error"] = event.get("error") or event
        elif "response" in event:
            whole = event["response"]
        elif "item" in event:
            items[place] = event["item"]
        elif kind == "response.output_text.delta":
            item = items.setdefault(place, {"type": "message", "role": "assistant"})
            item["content"] = item.get("content") or [{"type": "output_text", "text": ""}]
            item["content"][-1]["text"] += event["delta"]
        elif kind == "response.function_call_arguments.delta" and place in items:
            items[place]["arguments"] = items[place].get("arguments", "") + event["delta"]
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
                _grow(blocks.setdefault(event["index"], {"type": "text"}), event["delta"])
            case "message_delta":
                usage = {key: value for key, value in (event.get("usage") or {}).items() if value is not None}
                whole |= {**event["delta"], "usage": (whole.get("usage") or {}) | usage}
            case "error":
                whole["error"] = event["error"]
    for block in blocks.values():
        if arguments := block.pop("partial_json", None):
            block["input"] = parsed(arguments)
    return whole | {"content": list(blocks.values())}
