"""AutoGen AgentChat: a list of messages, a TaskResult, or the saved state of a team or an agent.

A team's state is read from its manager's thread. A summary that only repeats tool results becomes a short
event, and streamed pieces give way to the whole message.
"""

from collections.abc import Iterator
from typing import Any

from annotator.importers.chat.blocks import attachment
from annotator.importers.chat.calls import call_part
from annotator.importers.chat.messages import USER, OpenCalls, tool_of, with_task
from annotator.importers.contract import Fit, Format
from annotator.importers.files.source import Source
from annotator.importers.items import Item, TraceItem
from annotator.importers.logs.entries import each_entry, read_runs_or_entries, token_counts
from annotator.importers.values import as_id, as_object, as_text, dig, filled, has_keys
from annotator.model.errors import DataError
from annotator.model.traces.trace import Part, Step, StepKind, Trace

_KINDS: dict[str, StepKind] = {
    "HandoffMessage": "handoff",
    "ThoughtEvent": "thought",
    "SystemMessage": "system",
    "CodeGenerationEvent": "tool_call",
}
_CHUNK = "ModelClientStreamingChunkEvent"
_RELAYED = "[the tool results above, passed on as the reply]"


def _is_message(value: Any) -> bool:
    kind = as_text(dig(value, "type"))
    return has_keys(value, "source", "models_usage") or (
        has_keys(value, "source", "content") and kind.endswith(("Message", "Event"))
    )


def _opens_thread(value: Any) -> bool:
    return isinstance(value, list) and any(map(_is_message, value[:3]))


def _detect(source: Source) -> Fit:
    first = source.first
    fits = (
        has_keys(first, "agent_states")
        or _opens_thread(dig(first, "llm_context", "messages"))
        or _opens_thread(dig(first, "task_result", "messages") or first.get("messages"))
        or _opens_thread(source.sample)
        or any(map(_opens_thread, source.sample))
    )
    return Fit.SPECIFIC if fits else Fit.NO


def _part(item: Any) -> Part:
    if has_keys(item, "call_id", "content"):
        name, failed = as_id(item.get("name")), True if item.get("is_error") else None
        return Part("tool_result", as_text(item["content"]), name, as_id(item["call_id"]), failed)
    if has_keys(item, "name", "arguments"):
        return call_part(item)
    if has_keys(item, "data") and len(item) == 1:
        return attachment("image", data=as_text(item["data"]))
    return Part("text", as_text(item))


class _Thread:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._calls = OpenCalls()

    def add(self, fields: dict[str, Any], locator: str) -> None:
        name = as_text(fields.get("type"))
        speaker = as_id(fields.pop("source", None)) or "system"
        content = fields.pop("content", None)
        parts = [_part(item) for item in (content if isinstance(content, list) and content else [content])]
        if name == "CodeExecutionEvent":
            code = fields["exit_code"] = fields["result"]["exit_code"]
            output = as_text(fields.pop("result")["output"])
            parts = [Part("tool_result", output, "code_executor", is_error=True if code else None)]
        self._calls.pair(parts)
        step = Step(speaker, parts, _KINDS.get(name, "event" if name.endswith("Event") else "message"))
        if parts[0].type == "tool_result":
            step.agent, step.kind = tool_of(parts), "tool_result"
            step.to = () if speaker == "system" else (speaker,)
        elif parts[0].type == "tool_call":
            step.kind = "tool_call"
        elif target := as_id(fields.pop("target", None)):
            step.to = (target,)
        elif name == "SelectSpeakerEvent":
            step.to = tuple(part.text for part in parts)
        elif name == "ToolCallSummaryMessage" and self._repeats_results(step.content):
            step.parts, step.kind = [Part("text", _RELAYED)], "event"
        if thought := fields.pop("thought", None):
            step.parts.insert(0, Part("reasoning", as_text(thought)))
        if speaker.lower() in (USER, "user_proxy", "userproxy") and step.kind != "tool_result":
            step.agent = USER
        fields |= token_counts(fields.pop("models_usage", None)) | {"time": fields.pop("created_at", None)}
        step.locator = locator
        step.metadata = filled(fields, "context", "tool_calls", "results", "code_blocks")
        self._append(step)

    def _repeats_results(self, text: str) -> bool:
        return bool(self.steps) and self.steps[-1].kind == "tool_result" and self.steps[-1].content == text

    def _append(self, step: Step) -> None:
        """Streamed pieces are joined, and give way to the whole message when it comes."""
        last = self.steps[-1] if self.steps else None
        if last and last.metadata.get("type") == _CHUNK and last.agent == step.agent:
            if step.metadata.get("type") == _CHUNK:
                last.parts[0].text += step.content
                return
            if last.content.strip() in step.content:
                self.steps.pop()
        self.steps.append(step)


def _messages(value: Any) -> tuple[Any, dict[str, Any]]:
    """The thread, and the keys around it. Each agent's own context only repeats the thread."""
    if isinstance(value, list):
        return value, {}
    fields = dict(as_object(value))
    if "agent_states" in fields:
        states = as_object(fields.pop("agent_states"), "agent_states")
        managers = [state for state in states.values() if has_keys(state, "message_thread")]
        if len(managers) != 1:
            raise DataError(f"a team's state should hold one message_thread, not {len(managers)}")
        return managers[0]["message_thread"], filled(managers[0], "message_thread") | fields
    fields |= fields.pop("task_result", None) or fields.pop("llm_context", None) or {}
    return fields.pop("messages"), fields


def _read_run(value: Any) -> Iterator[Item]:
    messages, fields = _messages(value)
    thread = _Thread()
    each_entry(messages, "message", thread.add)
    task = as_id(fields.pop("task", None))
    yield TraceItem(
        with_task(Trace(thread.steps, task=task, system="AutoGen AgentChat", metadata=filled(fields)))
    )


def _read(source: Source) -> Iterator[Item]:
    return read_runs_or_entries(source.records(), _is_entry, _read_run)


def _is_entry(value: Any) -> bool:
    return _is_message(value) or has_keys(value, "type", "content")


FORMAT = Format("autogen-agentchat", "AutoGen AgentChat messages and saved states", _detect, _read)
