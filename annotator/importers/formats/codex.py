"""Codex rollouts: Responses API items, with events that mostly repeat them.

Subagents nest under the call that started them, and compaction and rewinds are events. Encrypted reasoning is
left out. Mail between agents is a message from one to the other, and a placeholder if encrypted.
"""

import re
from collections import Counter
from collections.abc import Iterator
from posixpath import dirname
from typing import Any

from annotator.importers.chat.blocks import content_parts, content_text
from annotator.importers.chat.calls import call_part
from annotator.importers.chat.messages import USER, OpenCalls
from annotator.importers.chat.subagents import (
    Node,
    feed,
    files_by,
    first_model,
    flatten,
    harness_step,
    known,
    nest,
    order_note,
    unused_name,
)
from annotator.importers.contract import Fit, Format
from annotator.importers.files.source import Source
from annotator.importers.items import Item, TraceItem
from annotator.importers.logs.events import Repeats, agent_message, unknown_event
from annotator.importers.values import as_id, as_list, as_object, as_text, dig, has_keys, parsed, pick
from annotator.model.traces.trace import Part, Step, Trace

_CONTEXT_OPENINGS = (
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
    "<skill>",
    "<recommended_plugins>",
)
_EVENT_OPENINGS = ("<subagent_notification>", "<turn_aborted>", "<user_shell_command>", "<user_action>")
_DATED_FOLDERS = re.compile(r"(?:^|/)((?:[0-9]{4}/)?(?:[0-9]{2}/)?[0-9]{2})$")
_SPAWNED = re.compile(r'"(?:agent_id|task_name)":\s*"([^"]+)"')
_ROOT = "/root"


def _detect(source: Source) -> Fit:
    lines = [line for line in source.sample if has_keys(line, "type", "payload")]
    if any(line["type"] in ("session_meta", "response_item") for line in lines):
        return Fit.CERTAIN
    return Fit.SPECIFIC if _is_early_header(source.first) else Fit.NO


def _is_early_header(record: dict[str, Any]) -> bool:
    """Early versions wrote this line, and then bare items."""
    return has_keys(record, "id", "timestamp", "instructions") and len(record.keys() - {"git"}) == 3


def _origin(header: Any, key: str) -> str | None:
    return as_id(dig(header, "source", "subagent", "thread_spawn", key))


def _parent_id(source: Source) -> str | None:
    if source.suffix != ".jsonl":
        return None
    return _origin(source.first.get("payload"), "parent_thread_id")


def _children(source: Source) -> list[Source]:
    # Rollouts are filed by day, and a subagent may start on a later one.
    dated = _DATED_FOLDERS.search(dirname(source.name))
    folder = "/".join(".." for _ in dated[1].split("/")) if dated else "."
    thread = as_id(dig(source.first, "payload", "id"))
    return files_by(_parent_id, source, folder, deep=bool(dated))(thread) if thread else []


def _companions(source: Source) -> list[Source]:
    found, names = [source], {source.name}
    for file in found:
        new = [child for child in _children(file) if child.name not in names]
        names.update(child.name for child in new)
        found += new
    return found[1:]


def _payload(mail: Step) -> str:
    """The text without the envelope that later versions put before it."""
    return mail.content.split("\nPayload:\n", 1)[-1].strip()


class _Rollout:
    def __init__(self, name: str, parent: "_Rollout | None", path: str | None = _ROOT) -> None:
        self.name = name
        self.path = path
        #: The names of all the agents, by the paths that their mail is addressed to.
        self.names: dict[str | None, str] = parent.names if parent else {}
        self.names[path] = name
        self.parent = parent
        self.header: dict[str, Any] = {}
        self.nodes: list[Node] = []
        self.spawns: dict[str, Node] = {}
        self.mail: list[Node] = []
        self.bookkeeping: Counter[str] = Counter()
        self.usage: Any = None
        self._items: set[int] = set()
        self._inheriting = False
        self._model: Any = None
        self._time: Any = None
        self._open = OpenCalls()
        self._repeats = Repeats()
        self._calls: dict[str | None, Node] = {}
        self._uncounted: Step | None = None

    def take(self, record: dict[str, Any]) -> None:
        if "payload" not in record:
            if _is_early_header(record):
                self.header = record
            elif "type" in record:
                self._item(record)
            return
        payload, self._time = as_object(record["payload"], "the payload"), record.get("timestamp")
        match record.get("type"):
            case "session_meta":
                self._inheriting = bool(self.parent and (self.header or payload.get("forked_from_id")))
                self.header = self.header or payload
            case "turn_context":
                self._model = payload.get("model")
            case "response_item":
                self._item(payload)
            case "inter_agent_communication":
                self._item(payload | {"type": "agent_message"})
            case _ if self._inheriting:
                pass
            case "compacted":
                self._add(
                    harness_step(f"The context was compacted.\n{as_text(payload.get('message'))}".strip())
                )
            case "event_msg":
                self._event(payload)
            case kind if pick(payload, "content", "message", "text"):
                self._add(unknown_event({"type": kind, "payload": payload}))
            case kind:
                self.bookkeeping[as_text(kind)] += 1

    def _add(self, step: Step, *, is_prompt: bool = False) -> Node:
        step.metadata |= known(time=self._time)
        if step.by_agent and not is_prompt:
            step.metadata |= known(model=self._model)
            self._uncounted = step
        self.nodes.append(Node(step, is_prompt=is_prompt))
        return self.nodes[-1]

    def _item(self, item: dict[str, Any]) -> None:
        # A forked subagent's file begins with a copy of its parent's history.
        mark = hash(as_text(item))
        self._items.add(mark)
        if self._inheriting and self.parent and mark in self.parent._items:
            return
        self._inheriting = False
        kind = as_text(item.get("type"))
        if kind == "message":
            self._message(as_text(item.get("role")), content_parts(item.get("content"), {}))
        elif kind == "agent_message":
            self._receive(item)
        elif kind == "reasoning":
            blocks = as_list(item.get("summary"), "the summary") + as_list(item.get("content"), "the content")
            if parts := [
                Part("reasoning", text) for block in blocks if (text := as_text(dig(block, "text")))
            ]:
                self._add(Step(self.name, parts, "thought"))
        elif kind.endswith("_call"):
            part = call_part({"name": kind.removesuffix("_call"), "input": item.get("action")} | item)
            if self._repeats.is_new(part):
                self._open.pair([part])
                self._calls[part.call_id] = self._add(Step(self.name, [part], "tool_call"))
        elif kind.endswith("_output"):
            self._result(item)
        elif kind != "ghost_snapshot":
            self._add(unknown_event(item))

    def _receive(self, mail: dict[str, Any]) -> None:
        step = agent_message(mail)
        step.metadata = known(time=self._time)
        self.mail.append(
            Node(step, is_prompt=self.parent is not None and step.agent == dirname(self.path or ""))
        )
        self.nodes.append(self.mail[-1])

    def adopt(self, child: "_Rollout") -> None:
        """Nest a subagent. Its report is in both logs, and is shown where it was written."""
        said = [node.step for node in child.nodes if node.step.agent == child.name]
        for report in [node for node in self.mail if node.step.agent == child.path]:
            text = _payload(report.step)
            if written := next((step for step in said if not step.to and step.content.strip() == text), None):
                written.to = (self.name,)
                self.nodes.remove(report)
        if child.mail:
            child.mail[0].is_prompt = False  # So that the brief is kept even if the call quotes it.
        call = self.spawns.get(as_text(child.header.get("id"))) or self.spawns.get(child.path or "")
        nest(self.nodes, call, child.nodes, child.name)

    def _message(self, role: str, parts: list[Part]) -> None:
        said = []
        for part in parts:
            opening = part.text.lstrip()
            if role in ("developer", "system") or (role == USER and opening.startswith(_CONTEXT_OPENINGS)):
                self._add(harness_step(part.text, "system"))
            elif role == USER and opening.startswith(_EVENT_OPENINGS):
                self._add(harness_step(part.text))
            elif role != USER and has_keys(mail := parsed(opening), "author", "recipient", "trigger_turn"):
                self._receive(mail)
            else:
                said.append(part)
        if said and role != USER:
            self._add(Step(self.name, said))
        elif said and self.parent:
            self._add(Step(self.parent.name, said, to=(self.name,)), is_prompt=True)
        elif said:
            self._add(Step(USER, said), is_prompt=True)

    def _result(self, item: dict[str, Any]) -> None:
        output = item.get("output", item.get("tools", item.get("result")))
        part = Part("tool_result", content_text(output, {}), None, as_id(item.get("call_id")))
        self._repeats.is_new(part)
        self._open.pair([part])
        self._add(Step(part.name or "tool", [part], "tool_result"))
        if part.name == "spawn_agent" and (spawned := _SPAWNED.search(part.text)):
            self.spawns[spawned[1]] = self._calls[part.call_id]

    def _event(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "token_count" if event.get("info"):
                total, last = dig(event, "info", "total_token_usage"), dig(event, "info", "last_token_usage")
                if self._uncounted and total != self.usage:
                    self._uncounted.metadata |= known(
                        input_tokens=dig(last, "input_tokens"), output_tokens=dig(last, "output_tokens")
                    )
                    self._uncounted = None
                self.usage = total
            case "collab_agent_spawn_end" | "sub_agent_activity" if event.get("kind") in (None, "started"):
                call = self._calls.get(as_id(pick(event, "call_id", "event_id")))
                if call and (thread := as_id(pick(event, "new_thread_id", "agent_thread_id"))):
                    self.spawns[thread] = call
            case "error":
                self._add(harness_step(f"Error: {as_text(event.get('message'))}"))
            case "turn_aborted":
                self._add(harness_step(f"The turn was stopped: {as_text(event.get('reason'))}"))
            case "thread_rolled_back":
                self._add(
                    harness_step(f"The conversation was rewound. Turns undone: {event.get('num_turns')}")
                )


def _read_rollout(source: Source, parent: _Rollout | None, names: set[str], files: set[str]) -> _Rollout:
    header = source.first.get("payload")
    wanted = _origin(header, "agent_nickname") or ("subagent" if parent else "assistant")
    rollout = _Rollout(unused_name(wanted, names), parent, _origin(header, "agent_path") if parent else _ROOT)
    files.add(source.name)
    feed(source, rollout.take)
    for file in _children(source):
        if file.name not in files:
            rollout.adopt(_read_rollout(file, rollout, names, files))
    for thread in {call: thread for thread, call in rollout.spawns.items() if not call.step.to}.values():
        source.warn(f"the log of the subagent {thread} was not found, so its steps are missing")
    return rollout


def _read(source: Source) -> Iterator[Item]:
    asker = _Rollout("assistant", None) if _parent_id(source) else None
    rollout = _read_rollout(source, asker, {USER, "system"}, set())
    steps = flatten(rollout.nodes)
    for step in steps:
        step.agent = rollout.names.get(step.agent, step.agent)
        step.to = tuple(rollout.names.get(path, path) for path in step.to)
    header = dict(rollout.header)
    instructions = header.pop("base_instructions", None)
    details = known(
        system_prompt=dig(instructions, "text") or instructions, usage=rollout.usage, order=order_note(steps)
    )
    yield TraceItem(
        Trace(
            steps,
            source_id=as_id(header.pop("id", None)),
            task=next((node.step.content for node in rollout.nodes if node.is_prompt), None),
            system="Codex",
            model=first_model(steps),
            metadata=header | details | known(bookkeeping_records=dict(rollout.bookkeeping)),
        )
    )


FORMAT = Format("codex", "Codex rollouts, with their subagents", _detect, _read, _companions)
