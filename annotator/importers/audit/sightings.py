"""Finding what looks like a message's text or a tool call in JSON, knowing nothing of its format."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from annotator.importers.chat.spellings import SPEAKER, Spellings
from annotator.importers.values import parsed

_SPEAKERS = Spellings(f"role author source {SPEAKER.words}")
_TEXT = re.compile(
    r"(?i)(?:^|[._])(?:content|text|message|value|body|reply|response|thoughts?|thinking|reasoning|observation"
    r"|output|result|completion|refusal|utterance)$"
)
# Beside a list of messages, these hold the last thing said.
_REPLY = re.compile(r"(?i)(?:final_|model_|assistant_)?(?:response|completion|reply|output)|final_answer")
_PAYLOADS = frozenset({"content", "action", "observation"})
# Fewer than `spellings` has: with `parameters` or `method`, a tool on offer would pass for a lost call.
_TOOLS = ("name", "tool", "tool_name", "toolName", "function", "function_name", "action")
_ARGUMENTS = ("arguments", "args", "input", "tool_input", "tool_args", "kwargs", "params", "action_input")
_CALLISH = re.compile(r"(?i)call|tool_?use|invocation")
# What is under these is about a run, and was not said in it.
_ABOUT = re.compile(
    r"(?i)schema|definition|expect|ground_?truth|reference|gold|evaluat|grad(?:er|ing)|reward|score|judge"
    r"|annotation|label|config|^tasks?$|^tools$|^functions$|example|template|logprob|citation|instructions"
)
_LEAST_TEXT, _DEEPEST = 12, 40


_is_about = lru_cache(maxsize=4096)(_ABOUT.search)


class Sighting(NamedTuple):
    """`key` is its path, without list positions. A call's `text` is its tool's name."""

    kind: Literal["text", "call"]
    key: str
    text: str


def sightings(value: Any, key: str = "", *, spoken: bool = False, depth: int = 0) -> Iterator[Sighting]:
    """`spoken` says that the value is inside something that has a speaker."""
    if depth > _DEEPEST:
        return
    if isinstance(value, str):
        if (inner := parsed(value)) is not value:
            # JSON in a message is a tool's data, and elsewhere it may be wrapped messages.
            yield from () if spoken else sightings(inner, key, depth=depth + 1)
        elif (
            len(value) >= _LEAST_TEXT
            and " " in value
            and (_TEXT.search(key) if spoken else _REPLY.fullmatch(key))
        ):
            yield Sighting("text", key, value)
    elif isinstance(value, list):
        for item in value:
            yield from sightings(item, key, spoken=spoken, depth=depth + 1)
    elif isinstance(value, dict) and not value.get("is_demo"):
        yield from _in_object(value, key, spoken, depth)


def _in_object(value: dict[str, Any], key: str, spoken: bool, depth: int) -> Iterator[Sighting]:
    tool = next((value[name] for name in _TOOLS if isinstance(value.get(name), str)), None)
    if (
        tool
        and any(name in value for name in _ARGUMENTS)
        and _CALLISH.search(f"{key[-40:]} {value.get('type')}")
    ):
        yield Sighting("call", key, tool)
        return
    if value.keys() == {"key", "value"} and isinstance(value["value"], dict):
        # An OpenTelemetry attribute.
        value = {str(value["key"]): value["value"].get("stringValue")}
    spoken = spoken or bool(_SPEAKERS.key(value, str))
    for name, item in value.items():
        # Beside the content, a message is a log line about it.
        about = _is_about(name) or (name == "message" and not _PAYLOADS.isdisjoint(value))
        if item and isinstance(item, str | list | dict) and not about:
            yield from sightings(item, f"{key}.{name}" if key else name, spoken=spoken, depth=depth + 1)
