"""smolagents writes its tool calls and their results into prompts as prose. This undoes that."""

import re

from annotator.importers.chat.blocks import content_text
from annotator.importers.spans.envelopes import RawSpan
from annotator.importers.spans.span import Message, Span
from annotator.importers.values import as_text

_CALL = re.compile(r"Calling tools:\n\[\{'id'|^Called Tool: '", re.MULTILINE)
_HARNESS = (
    "Below I will present you a task.",
    "You are a world expert at making efficient plans",
    "You are a world expert at analyzing a situation",
    "Now proceed and carry out this plan.",
    "Read the above conversation and output a FINAL ANSWER",
)
_TOOL = re.compile(r"(?:'name': |Called Tool: )'([^']{1,100})'")
_RESULT = re.compile(r"(?:Call id: (\S{1,100})\n)?(?:Observation:\n|(?=(Error:\n)))")
_NAMED = re.compile(r"You're a helpful agent named '([^']{1,100})'")
_STEP = re.compile(r"Step \d+")
_INTERPRETER = "python_interpreter"


def _text(message: Message) -> str:
    match message.get("content"):
        case str(text) | [{"type": "text", "text": str(text)}]:
            return text
        case [*_, {"type": "tool_use"}]:
            return ""
    return content_text(message.get("content"), {})


def plain_prompt(messages: list[Message]) -> list[Message]:
    """With the calls and results that smolagents writes as text put back in their places."""
    plain = []
    tool = None
    for message in messages:
        text = _text(message)
        if call := _CALL.search(text) if message.get("role") == "assistant" else _CALL.match(text):
            # It restates the answer before it, to which it may be joined.
            tool = match[1] if (match := _TOOL.search(text, call.start(), call.start() + 300)) else "tool"
            if said := text[: call.start()].strip():
                plain.append(message | {"content": said})
            continue
        if (tool or message.get("role") == "tool-response") and (match := _RESULT.match(text)):
            result = {"role": "tool", "name": tool, "tool_call_id": match[1], "content": text[match.end() :]}
            plain.append(result | {"is_error": True} if match[2] else result)
        elif message.get("role") == "user" and text.lstrip().startswith(_HARNESS):
            plain.append(message | {"role": "system"})
        else:
            plain.append(message | {"role": "tool"} if message.get("role") == "tool-response" else message)
        tool = None
    return plain


def _given_name(span: Span) -> str | None:
    found = (_NAMED.search(_text(message)) for message in span.inputs[:2] if message.get("role") == "user")
    return next((match[1] for match in found if match), None)


def tidy_smolagents(pairs: list[tuple[RawSpan, Span]]) -> None:
    """Changes nothing in other frameworks' spans."""
    tools = {span.parent: span for _, span in pairs if span.role == "tool"}
    has_agents = any(span.role == "agent" for _, span in pairs)
    for raw, span in pairs:
        if span.role == "model":
            if not has_agents:
                span.agent = span.agent or _given_name(span)
            span.inputs = plain_prompt(span.inputs)
        elif span.role == "agent" and (
            span.name.endswith("Agent.run") or "smolagents.max_steps" in raw.attributes
        ):
            span.agent = _given_name(span) or span.name.removesuffix(".run")
        elif span.role == "other" and _STEP.fullmatch(span.name):
            observed = as_text(raw.attributes.get("output.value"))
            tool = tools.get(span.id)
            if observed.startswith("Execution logs:"):
                span.tool, span.result = _INTERPRETER, observed
            elif observed and tool and tool.result is None:
                tool.result = observed
