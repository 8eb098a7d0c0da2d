"""The steps of an Inspect sample: its messages, or its events where the messages leave model calls out."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from annotator.importers.chat.blocks import attachment, content_parts
from annotator.importers.chat.messages import USER, MessageReader
from annotator.importers.logs.entries import each_entry, token_counts
from annotator.importers.values import as_id, as_list, as_text, dig, filled
from annotator.model.traces.trace import Part, Step

_HANDOFF = "transfer_to_"
_SCORING = ("scorer", "scorers")


def _block_parts(block: Any, leftovers: dict[str, Any]) -> list[Part]:
    kind = dig(block, "type")
    if kind == "reasoning":
        text = block.get("summary") if block.get("redacted") else block["reasoning"] or block.get("summary")
        return [Part("reasoning", as_text(text)) if text else attachment("redacted thinking")]
    if kind in ("image", "audio", "video", "document"):
        data = as_text(block.get(kind))
        if data.startswith("data:"):
            return [attachment(kind, data=data, name=as_id(block.get("filename")))]
        return [attachment(kind, name=data[:200])]
    if kind == "tool_use":
        name, call, error = as_id(block.get("name")), as_id(block.get("id")), block.get("error")
        return [
            Part("tool_call", as_text(block.get("arguments")), name, call),
            Part("tool_result", as_text(error or block.get("result")), name, call, True if error else None),
        ]
    return content_parts([block], leftovers)


def parts_of(content: Any, leftovers: dict[str, Any]) -> list[Part]:
    if not isinstance(content, list):
        return content_parts(content, leftovers)
    return [part for block in content for part in _block_parts(block, leftovers)]


def _step(message: dict[str, Any], locator: str) -> Step:
    fields = dict(message)
    parts = parts_of(fields.pop("content", None), fields)
    if fields.get("role") == "tool":
        error = fields.pop("error", None)
        texts = [part.readable for part in parts] + [as_text(dig(error, "message") or error)]
        name, call = as_id(fields.pop("function", None)), as_id(fields.pop("tool_call_id", None))
        text = "\n".join(dict.fromkeys(filter(None, texts)))
        result = Part("tool_result", text, name, call, True if error else None)
        return Step(name or "tool", [result], "tool_result", locator=locator, metadata=filled(fields, "role"))
    step = MessageReader().step(fields, locator)
    calls = [part for part in step.parts if part.type == "tool_call"]
    step.parts = parts + calls or step.parts
    names = [call.name or "" for call in calls]
    step.to = tuple(name.removeprefix(_HANDOFF) for name in names if name.startswith(_HANDOFF))
    if step.to:
        step.kind = "handoff"
    return step


def _key(message: dict[str, Any]) -> str:
    """What finds a message again. Old logs have no ids."""
    calls = [dig(call, "id") for call in message.get("tool_calls") or []]
    return as_text(message.get("id") or calls or [message.get("role"), message.get("content")])


def _flattened(events: Any) -> Iterator[dict[str, Any]]:
    """Logs from before spans nest events in their tool's, and end with a scoring step."""
    for event in as_list(events, "events"):
        if event.get("event") == "step" and event.get("type") in _SCORING:
            return
        if event.get("event") == "tool" and event.get("events"):
            span = {"id": f"tool {event['id']}", "type": "tool", "name": event.get("function")}
            yield from ({**span, "event": "span_begin"}, event)
            yield from ({"span_id": span["id"]} | inner for inner in _flattened(event["events"]))
            yield {**span, "event": "span_end"}
        else:
            yield event


@dataclass(slots=True)
class _Span:
    agent: str | None = None
    parent: int | None = None
    scoring: bool = False


class _Replay:
    """Steps from events. A model call repeats the conversation so far, so only its new prompts are steps."""

    def __init__(self, sample: dict[str, Any]) -> None:
        self.steps: list[Step] = []
        #: Each model call's step, with what finds its message.
        self.replies: list[tuple[str, Step]] = []
        self._pool = dig(sample, "events_data", "messages") or []
        self._spans: dict[str | None, _Span] = defaultdict(_Span)
        self._tool_spans: dict[str | None, list[str]] = defaultdict(list)
        self._running: dict[str, Step] = {}
        self._callers: dict[str | None, int] = {}
        self._seen: set[str] = set()
        self._heard_by: dict[str, str | None] = {}
        self._results: set[str] = set()
        for event in _flattened(sample.get("events")):
            self._event(event)
        self.steps += reversed(self._running.values())
        self._prompts(sample.get("messages") or [], _Span())

    def _event(self, event: dict[str, Any]) -> None:
        kind, span = event.get("event"), self._spans[event.get("span_id")]
        if kind == "span_begin":
            outer = self._spans[event.get("parent_id")]
            agent = as_id(event.get("name")) if event.get("type") == "agent" else outer.agent
            scoring = outer.scoring or event.get("type") in _SCORING
            self._spans[event["id"]] = replace(outer, agent=agent, scoring=scoring)
            if event.get("type") == "tool" and not scoring:
                self._tool_spans[event.get("name")].append(event["id"])
        elif kind == "span_end" and event["id"] in self._running:
            self.steps.append(self._running.pop(event["id"]))
        elif kind == "model" and not span.scoring:
            self._model_call(event, span)
        elif kind == "tool" and not span.scoring:
            self._tool_call(event)

    def _prompts(self, messages: list[dict[str, Any]], span: _Span) -> None:
        for message in messages:
            prompt = message.get("role") in ("system", "user") or not self.replies
            if not prompt or _key(message) in self._seen:
                continue
            self._seen.add(_key(message))
            step = _step(message, as_id(message.get("id")) or "prompt")
            # A handoff copies prompts and tool results between agents, as new user messages.
            if step.content in self._results or self._heard_by.get(step.content, span.agent) != span.agent:
                continue
            self._heard_by[step.content] = span.agent
            if step.agent == USER and span.parent is not None:
                step.agent, step.to = self.steps[span.parent].agent, (span.agent or "assistant",)
                # The call that started the subagent may already hold this text, as JSON.
                if as_text([step.content])[1:-1] in self.steps[span.parent].content:
                    continue
            elif step.agent == USER and self.replies and message.get("source") not in ("input", "operator"):
                step.agent, step.kind = "system", "system"
            step.parent = span.parent
            self.steps.append(step)

    def _model_call(self, event: dict[str, Any], span: _Span) -> None:
        choices = dig(event, "output", "choices")
        if not choices or (event.get("error") and not choices[0]["message"].get("content")):
            return
        pooled = [one for start, end in event.get("input_refs") or [] for one in self._pool[start:end]]
        self._prompts(event.get("input") or pooled, span)
        message = choices[0]["message"]
        step = _step(message, as_id(event.get("uuid")) or "event")
        step.agent, step.parent = span.agent or as_id(event.get("role")) or step.agent, span.parent
        facts = {"time": event.get("timestamp"), "seconds": dig(event, "output", "time")}
        step.metadata |= filled(facts) | token_counts(dig(event, "output", "usage"))
        step.metadata.setdefault("model", event.get("model"))
        self._callers |= {part.call_id: len(self.steps) for part in step.parts if part.type == "tool_call"}
        self.replies.append((_key(message), step))
        self.steps.append(step)

    def _tool_call(self, event: dict[str, Any]) -> None:
        fields = {"role": "tool", "content": event.get("result"), "tool_call_id": event.get("id")}
        fields |= {"function": event.get("function"), "error": event.get("error")}
        step = _step(fields, as_id(event.get("uuid")) or "event")
        caller = self._callers.get(event.get("id"))
        step.parent = None if caller is None else self.steps[caller].parent
        self._results.add(step.content)
        spans = self._tool_spans[event.get("function")]
        span = spans.pop() if spans else None
        if span:
            self._spans[span].parent = caller
        # The event is logged as the tool starts, but its result comes after any subagent's work.
        if span and not step.agent.startswith(_HANDOFF):
            self._running[span] = step
        else:
            self.steps.append(step)


def sample_steps(sample: dict[str, Any]) -> list[Step]:
    steps: list[Step] = []
    places: dict[str, deque[Step]] = defaultdict(deque)

    def add(message: dict[str, Any], locator: str) -> None:
        steps.append(_step(message, locator))
        places[_key(message)].append(steps[-1])

    each_entry(sample.get("messages"), "message", add)
    replay = _Replay(sample)
    for key, reply in replay.replies:
        if not places[key] or reply.parent is not None:
            return replay.steps
        step = places[key].popleft()
        step.agent = reply.agent
        step.metadata |= reply.metadata
    return steps
