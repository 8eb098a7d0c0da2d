"""Chat messages as steps. One reader takes every shape, even mixed; see also `message_shapes`."""

from typing import Any

from annotator.importers.chat.blocks import call_part, content_parts, content_text
from annotator.importers.chat.message_shapes import plain_message
from annotator.importers.values import as_id, as_list, as_object, as_text, filled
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
_RESULT_KEYS = frozenset({"role", "content", "name", "tool_call_id"})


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
            elif part.type == "tool_result" and (calls := self._by_id.get(part.call_id)):
                # Without ids, the order of several open calls says nothing sure.
                if part.call_id is not None or len({call.name for call in calls}) == 1:
                    part.name = part.name or calls[-1].name
                calls.pop()


def tool_of(results: list[Part]) -> str:
    """The agent of a step of results: their tool, if they have just one."""
    tools = {part.name for part in results}
    return (tools.pop() if len(tools) == 1 else None) or "tool"


def _kind(role: str, parts: list[Part]) -> StepKind:
    types = {part.type for part in parts}
    if role == "system":
        return "system"
    if types == {"tool_result"}:
        return "tool_result"
    if "tool_call" in types:
        return "tool_call"
    return "thought" if types == {"reasoning"} else "message"


def _spoken_parts(fields: dict[str, Any]) -> list[Part]:
    parts = [
        Part("reasoning", fields.pop(key))
        for key in _REASONING_KEYS
        if key in fields and isinstance(fields[key], str) and fields[key]
    ]
    parts += content_parts(fields.pop("content", None), fields)
    if refusal := fields.pop("refusal", None):
        parts.append(Part("text", as_text(refusal)))
    if calls := fields.pop("tool_calls", None):
        parts += map(call_part, as_list(calls, "tool_calls"))
    if call := fields.pop("function_call", None):
        parts.append(call_part(call))
    return parts or [Part("text", "")]


class MessageReader:
    """Reads one conversation in order. `assistant` is the agent of assistant messages that have no name."""

    def __init__(self, assistant: str = "assistant") -> None:
        self.assistant = assistant
        self.calls = OpenCalls()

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
        if role == "assistant" and calls and len(fields) == 2 + ("content" in fields):
            parts = [Part("text", text)] if text else []
            parts += map(call_part, as_list(calls, "tool_calls"))
            self.calls.pair(parts)
            return Step(self.assistant, parts, "tool_call")
        return None

    def _any_step(self, message: dict[str, Any]) -> Step:
        fields = plain_message(message)
        role = as_text(fields.pop("role", None)).strip()
        name = as_id(fields.pop("name", None))
        if not (role or name):
            raise DataError("a message has no role")
        lower = role.lower()
        role = _SPEAKERS.get(lower, lower if lower in (USER, "assistant", "system", "tool") else role)
        if role == "tool":
            text = content_text(fields.pop("content", None), fields)
            failed = True if fields.get("is_error") is True else None
            parts = [Part("tool_result", text, name, as_id(fields.pop("tool_call_id", None)), failed)]
        else:
            parts = _spoken_parts(fields)
        self.calls.pair(parts)
        kind = _kind(role, parts)
        if kind == "tool_result":
            agent = tool_of(parts)
        else:
            agent = name or (self.assistant if role == "assistant" else role)
        if name and role not in ("tool", "assistant", ""):
            fields["role"] = role
        return Step(agent, parts, kind, metadata=filled(fields))


def read_messages(messages: Any, assistant: str = "assistant") -> list[Step]:
    """A step for each message, so that a step's number is its message's index."""
    reader = MessageReader(assistant)
    steps = []
    for index, message in enumerate(as_list(messages, "the messages")):
        try:
            steps.append(reader.step(message, str(index)))
        except DataError as error:
            raise DataError(f"message {index}: {error}") from error
    return steps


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
