"""Chat messages as steps. One reader takes every shape, even mixed; see also `message_shapes`.

The agent is the message's `name`, else its role; where agents share a role, a key that tells them apart names
them. A tool result's agent is its tool, found from the nearest open call with that id. A message is one step,
unless it holds several speakers' turns, or a call with its result. Unknown blocks show as JSON.
"""

import re
from dataclasses import astuple, replace
from itertools import groupby, pairwise
from typing import Any

from annotator.importers.chat import spellings as keys
from annotator.importers.chat.blocks import call_parts, content_parts, content_text
from annotator.importers.chat.calls import HeldResult, call_part, result_block, written_calls
from annotator.importers.chat.message_shapes import is_any_message, plain_message
from annotator.importers.chat.respelling import EVENT, RECIPIENTS, names
from annotator.importers.chat.turns import turns
from annotator.importers.values import as_id, as_list, as_object, as_text, dig, filled, parsed
from annotator.model.errors import DataError
from annotator.model.traces.task_source import TASK_STATED, task_step
from annotator.model.traces.trace import Part, Step, StepKind, Trace

USER = "user"
_SPEAKERS = {
    "human": USER,
    "developer": "system",
    "ai": "assistant",
    "model": "assistant",
    "function": "tool",
}
_REASONING_KEYS = ("reasoning_content", "reasoning")
_LONE_BLOCKS = ("text", "thinking", "tool_use", "tool_result")
_RESULT_KEYS = frozenset({"role", "content", "name", "tool_call_id"})
_USUAL_CALL_KEYS = frozenset({"id", "type", "function", "index"})
#: How Cline and its forks give a tool's result in the user's name.
_RESULT_HEADING = re.compile(r"\[(\w+)(?: [^\n]*)?\] Result:\n?")


def is_message(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and isinstance(value.get("role"), str)
        and ("content" in value or "tool_calls" in value or "function_call" in value)
    )


class OpenCalls:
    """The tool calls that await a result. Ids repeat in real runs, so a result takes the nearest one."""

    def __init__(self) -> None:
        self._by_id: dict[str | None, list[Part]] = {}

    def pair(self, parts: list[Part]) -> None:
        """Note the calls among these parts, and give each result its tool's name."""
        for part in parts:
            if part.type == "tool_call":
                self._by_id.setdefault(part.call_id, []).append(part)
            elif (
                type(part) is Part and part.type == "tool_result" and (calls := self._by_id.get(part.call_id))
            ):
                # Without ids, the order of several open calls says nothing sure.
                if part.call_id is not None or len({call.name for call in calls}) == 1:
                    part.name = part.name or calls[-1].name
                calls.pop()

    def id_of(self, tool: str | None) -> str | None:
        """The id of the latest open call of a tool, or of any."""
        newest = reversed(self._by_id.items())
        return next((key for key, calls in newest if calls and tool in (None, calls[-1].name)), None)


def tool_of(results: list[Part]) -> str:
    """The agent of a step of results: their tool, if they have just one."""
    tools = {part.name for part in results}
    return (tools.pop() if len(tools) == 1 else None) or "tool"


def _kind(role: str, parts: list[Part]) -> StepKind:
    types = {part.type for part in parts}
    if types == {"tool_result"}:
        return "tool_result"
    if role in ("system", EVENT):
        return "system" if role == "system" else "event"
    if "tool_call" in types:
        return "tool_call"
    return "thought" if types == {"reasoning"} else "message"


def _thought(value: Any) -> str:
    """Reasoning that is a text, or a list of texts or of headed notes."""
    notes = (
        [note.values() if isinstance(note, dict) else [note] for note in value]
        if isinstance(value, list)
        else [[value]]
    )
    return "\n\n".join("\n".join(map(as_text, note)) for note in notes)


def _listed(value: Any, what: str) -> list[Any]:
    value = parsed(value)
    return [value] if isinstance(value, dict) else [parsed(one) for one in as_list(value, what)]


def _spoken_parts(fields: dict[str, Any]) -> list[Part]:
    parts = [
        Part("reasoning", fields.pop(key))
        for key in _REASONING_KEYS
        if key in fields and isinstance(fields[key], str) and fields[key]
    ]
    content = fields.pop("content", None)
    parts += content_parts([content] if dig(content, "type") in _LONE_BLOCKS else content, fields)
    if not fields:
        return parts or [Part("text", "")]
    if key := keys.REASONING.key(fields, str, list):
        thought = _thought(fields[key])
        if not any(part.type == "reasoning" or thought.strip() in part.text for part in parts):
            parts.insert(0, Part("reasoning", _thought(fields.pop(key))))
    if refusal := fields.pop("refusal", None):
        parts.append(Part("text", as_text(refusal)))
    for key in keys.CALLS.keys(fields):
        # Under its rarer names, a list of calls is often a copy of those already read.
        if key in ("tool_calls", "function_call") or (
            isinstance(fields[key], list | dict) and not any(part.type == "tool_call" for part in parts)
        ):
            for call in _listed(fields.pop(key) or None, key):
                parts += call_parts(call, fields)
    return parts or [Part("text", "")]


def _result_part(fields: dict[str, Any], name: str | None) -> Part:
    content = fields.pop("content", None)
    failed = fields.get("is_error") is True
    if content is None and (keys.OUTPUT.key(fields) or keys.ERROR.key(fields, str)):
        block = result_block(fields)
        content, failed = block["content"], block["is_error"]
        keys.OUTPUT.take(fields)
    name = name or keys.TOOL.get(fields, str)
    call_id = as_id(fields.pop("tool_call_id", None) or keys.ANSWERED_ID.get(fields))
    return Part("tool_result", content_text(content, fields), name, call_id, failed or None)


def _with_results_apart(steps: list[Step], keyed: set[int]) -> list[Step]:
    """Give each result that a call holds a step, unless a message of its own has it too.

    `keyed` are the steps whose calls were listed beside their text, and so in no order with it.
    """
    given = {
        part.call_id
        for step in steps
        for part in step.parts
        if type(part) is Part and part.type == "tool_result"
    }
    apart = []
    for step, after in zip(steps, [*steps[1:], None], strict=True):
        parts = [part for part in step.parts if type(part) is Part or part.call_id not in given]
        if id(step) in keyed and HeldResult in map(type, parts) and not (after and after.agent == step.agent):
            # The agent says no more, so this text is its answer, written once it had the results.
            parts.sort(key=lambda part: part.type == "text")
        for number, (held, group) in enumerate(groupby(parts, lambda part: type(part) is HeldResult)):
            own = [Part(*astuple(part)) for part in group]
            if held:
                apart.append(Step(tool_of(own), own, "tool_result", locator=step.locator))
            else:
                kind = step.kind if len(own) == len(parts) else _kind("", own)
                apart.append(replace(step, parts=own, kind=kind, metadata={} if number else step.metadata))
    return apart


def _is_echo(step: Step, before: Step, latest: dict[str | None, Part]) -> bool:
    """Whether it only tells again of a call or a result, as a row for a tool's start or end does."""
    if len(step.parts) > 1 or (part := step.parts[0]).type not in ("tool_call", "tool_result"):
        return False
    last = before.parts[-1]
    if (part.call_id is None) != (last.call_id is None) and (part.type, part.text) == (last.type, last.text):
        return None in (part.name, last.name) or part.name == last.name
    return part.call_id is not None and latest.get(part.call_id) == part


def _each_once(steps: list[Step]) -> list[Step]:
    """A log of events without its echoes, and with the pieces of a streamed text joined."""
    kept = steps[:1]
    latest: dict[str | None, Part] = {}
    asked: list[object] = []
    for before, step in pairwise(steps):
        latest |= {part.call_id: part for part in before.parts}
        calls = (part for part in before.parts if part.type == "tool_call" and part.call_id)
        asked = [(call.name, parsed(call.text)) for call in calls] or asked
        [part, *more] = step.parts
        if (
            not (more or part.call_id)
            and part.type == "tool_call"
            and (part.name, parsed(part.text)) in asked
        ):
            # The row that holds a result names its call again.
            asked.remove((part.name, parsed(part.text)))
            continue
        if step.metadata.get("delta") is before.metadata.get("delta") is True and step.agent == before.agent:
            kept[-1].parts[-1].text += step.content
        elif not _is_echo(step, kept[-1], latest):
            kept.append(step)
    return kept


def _name_speakers(steps: list[Step]) -> None:
    """Where several agents share a role, and a key other than `name` tells them apart."""
    for key in keys.SPEAKER.keys({key: None for step in steps for key in step.metadata}):
        named = [step for step in steps if step.by_agent and isinstance(step.metadata.get(key), str)]
        if len({step.agent for step in named}) == 1 < len({step.metadata[key] for step in named}):
            for step in named:
                step.agent, step.to = step.metadata.pop(key), names(keys.RECIPIENTS.take(step.metadata))


class MessageReader:
    """Reads one conversation in order. `assistant` is the agent of assistant messages that have no name."""

    def __init__(self, assistant: str = "assistant") -> None:
        self.assistant = assistant
        self.calls = OpenCalls()
        self._holds_results = self._has_names = False
        self._keyed: set[int] = set()

    def step(self, message: Any, locator: str | None = None) -> Step:
        """One message as one step. Keys that have no place become its metadata."""
        fields = as_object(message, "a message")
        step = self._usual_step(fields) or self._any_step(fields)
        step.locator = locator
        return step

    def _usual_step(self, fields: dict[str, Any]) -> Step | None:
        """A short cut to what `_any_step` gives, for the few shapes that nearly all messages have.

        It saves 15% of the time that importing chats takes.
        """
        role, text = fields.get("role"), fields.get("content")
        if isinstance(text, str):
            if len(fields) == 2:
                if role == USER:
                    return Step(USER, [Part("text", text)])
                if role == "assistant":
                    return Step(self.assistant, [Part("text", text)])
                if role == "system":
                    return Step(role, [Part("text", text)], "system")
            if role == "tool" and _RESULT_KEYS.issuperset(fields):
                name, call_id = as_id(fields.get("name")), as_id(fields.get("tool_call_id"))
                parts = [Part("tool_result", text, name, call_id)]
                self.calls.pair(parts)
                return Step(parts[0].name or "tool", parts, "tool_result")
        elif text is not None:
            return None
        calls = fields.get("tool_calls")
        if role == "assistant" and calls and type(calls) is list and len(fields) == 2 + ("content" in fields):
            parts = [Part("text", text)] if text else []
            for call in calls:
                if type(call) is not dict or not _USUAL_CALL_KEYS.issuperset(call):
                    return None
                parts.append(call_part(call))
            self.calls.pair(parts)
            return Step(self.assistant, parts, "tool_call")
        return None

    def _headed_results(self, parts: list[Part]) -> list[Part]:
        results: list[Part] = []
        for part in parts:
            if part.type == "text" and (match := _RESULT_HEADING.match(part.text)):
                results.append(
                    Part("tool_result", part.text[match.end() :], match[1], self.calls.id_of(match[1]))
                )
            elif not results or part.type == "tool_result":
                return parts
            else:
                results[-1].text = "\n".join(filter(None, (results[-1].text, part.text)))
        return results

    def _parts(self, role: str, name: str | None, fields: dict[str, Any]) -> tuple[str, list[Part]]:
        """A message's parts, and its role once a role such as `tool-call` has been understood."""
        meaning = None if role in (USER, "assistant") else keys.meaning(role)
        if meaning == "call":
            if not keys.CALLS.key(fields) and (text := content_text(fields.get("content"), {})):
                fields |= {
                    "content": None,
                    "tool_calls": written_calls(text) or [{"name": "action", "arguments": text}],
                }
            role = "assistant"
        elif role == "tool" or meaning == "result":
            part = _result_part(fields, name)
            if role != "tool":
                part.call_id = part.call_id or self.calls.id_of(part.name)
                part.is_error = part.is_error or part.text.startswith("Error:") or None
            return "tool", [part]
        in_blocks = isinstance(fields.get("content"), list)
        parts = _spoken_parts(fields)
        return role, self._headed_results(parts) if role == USER and in_blocks else parts

    def _any_step(self, message: dict[str, Any]) -> Step:
        fields = plain_message(message)
        role = as_text(fields.pop("role", None)).strip()
        name = as_id(fields.pop("name", None))
        if not (role or name):
            raise DataError("a message has no role")
        lower = role.lower()
        role = _SPEAKERS.get(lower, lower if lower in (USER, "assistant", "system", "tool") else role)
        to, keyed = fields.pop(RECIPIENTS, ()), keys.CALLS.key(fields)
        role, parts = self._parts(role, name, fields)
        self.calls.pair(parts)
        kind = _kind(role, parts)
        if kind == "tool_result":
            agent = tool_of(parts)
        else:
            agent = name or {"assistant": self.assistant, EVENT: "system"}.get(role, role)
        if name and role not in ("tool", "assistant", EVENT, ""):
            fields["role"] = role
        step = Step(agent, parts, kind, to, metadata=filled(fields))
        self._has_names = self._has_names or bool(keys.SPEAKER.keys(fields))
        if HeldResult in map(type, parts):
            self._holds_results = True
            self._keyed.update([id(step)] if keyed else [])
        return step

    def finished(self, steps: list[Step]) -> list[Step]:
        """The steps that this reader gave, with what only the whole conversation can settle."""
        if self._has_names:
            _name_speakers(steps)
        return _with_results_apart(steps, self._keyed) if self._holds_results else steps


def read_messages(messages: Any) -> list[Step]:
    """A step for each message, unless it holds several speakers' turns or a call with its result."""
    reader = MessageReader()
    steps = []
    has_events = False
    for index, message in enumerate(as_list(messages, "the messages")):
        try:
            if type(message) is dict and "role" in message and "content" in message:
                steps.append(reader.step(message, str(index)))
            else:
                steps += [reader.step(turn, str(index)) for turn in turns(message)]
                has_events = has_events or not is_any_message(message)
        except DataError as error:
            raise DataError(f"message {index}: {error}") from error
    steps = reader.finished(steps)
    return _each_once(steps) if has_events else steps


def first_request(steps: list[Step]) -> str | None:
    """What the person first asked: the task, where the source states none."""
    return next((step.content for step in steps if step.agent == USER and step.content), None)


def with_task(trace: Trace) -> Trace:
    """The trace with the first request as its task, unless the source has stated one."""
    if not trace.task:
        trace.task = first_request(trace.steps)
    elif any(step.by_agent for step in trace.steps[: task_step(trace) or 0]):
        trace.metadata[TASK_STATED] = True
    return trace
