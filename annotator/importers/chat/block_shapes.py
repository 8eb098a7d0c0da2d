"""Content blocks of OpenTelemetry, Gemini, Bedrock, LangChain and the Vercel AI SDK, in Anthropic's shape."""

from typing import Any

from annotator.importers.values import as_text, dig, first_of

_CALLS = frozenset({"tool_call", "tool-call", "function_call", "server_tool_call", "invalid_tool_call"})
_RESULTS = frozenset({"tool_call_response", "tool-result", "server_tool_call_response"})
_CALL_KEYS = ("function_call", "functionCall", "toolUse")
_RESULT_KEYS = ("function_response", "functionResponse", "toolResult")
_MEDIA_KEYS = ("inline_data", "inlineData", "file_data", "fileData")
_ID_KEYS = ("call_id", "toolCallId", "toolUseId", "id")


def _call(block: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "tool_use",
        "id": first_of(block, *_ID_KEYS),
        "name": first_of(block, "name", "toolName"),
        "input": first_of(block, "arguments", "args", "input"),
    }


def _result(block: dict[str, Any]) -> dict[str, Any]:
    content = first_of(block, "response", "result", "output", "content")
    failed = block.get("status") == "error" or block.get("isError") is True
    if "toolCallId" in block and isinstance(content, dict) and content.keys() == {"type", "value"}:
        failed, content = failed or as_text(content["type"]).startswith("error"), content["value"]
    if "toolUseId" in block and isinstance(content, list):
        content = [{"type": "text", "text": as_text(first_of(one, "text", "json") or one)} for one in content]
    return {
        "type": "tool_result",
        "tool_use_id": first_of(block, *_ID_KEYS),
        "tool_name": first_of(block, "name", "toolName"),
        "content": content,
        "is_error": failed,
    }


def _media(block: dict[str, Any]) -> dict[str, Any]:
    media_type = first_of(block, "mime_type", "mimeType")
    kind = as_text(block.get("modality") or media_type).split("/")[0]
    data = first_of(block, "data", "content", "uri", "file_uri", "fileUri")
    return {"type": kind if kind in ("image", "audio") else "file", "media_type": media_type, "data": data}


def _untyped(block: dict[str, Any]) -> dict[str, Any] | None:
    if block.get("thought") is True and isinstance(block.get("text"), str):
        return {"type": "thinking", "thinking": block["text"]}
    for keys, convert in ((_CALL_KEYS, _call), (_RESULT_KEYS, _result), (_MEDIA_KEYS, _media)):
        if isinstance(inner := first_of(block, *keys), dict):
            return convert(inner)
    if thought := dig(block, "reasoningContent", "reasoningText", "text"):
        return {"type": "thinking", "thinking": thought}
    return None


def reasoning_text(block: dict[str, Any]) -> str:
    """What can be read of a reasoning block or item: its summary, then its text."""
    pieces = []
    for key in ("summary", "content", "text", "reasoning"):
        value = block.get(key) or []
        pieces += [dig(one, "text") or one for one in value] if isinstance(value, list) else [value]
    return "\n\n".join(map(as_text, pieces))


def plain_block(block: dict[str, Any]) -> dict[str, Any]:
    """The block in Anthropic's shape if it is in one of the others, else as it is."""
    kind = block.get("type")
    if not isinstance(kind, str):
        return _untyped(block) or block
    if kind == "text" and "text" not in block and "content" in block:
        return {"type": "text", "text": as_text(block["content"])}
    if kind == "reasoning":
        text = reasoning_text(block)
        return {"type": "thinking", "thinking": text} if text else {"type": "redacted_thinking"}
    if kind in _CALLS:
        return _call(block)
    if kind in _RESULTS:
        return _result(block)
    return _media(block) if kind in ("blob", "uri") else block


def is_result_block(block: Any) -> bool:
    """Whether it is a tool's result in one of the other shapes."""
    return (
        isinstance(block, dict)
        and block.get("type") != "tool_result"
        and plain_block(block).get("type") == "tool_result"
    )
