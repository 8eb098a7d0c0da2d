"""Claude Code sessions, and the output of `claude -p --output-format stream-json`.

A subagent's steps nest under the call that started them, and its file also opens alone. Compaction and
rewinds are events. Progress, snapshots, tool lists and reminders are only counted, in `bookkeeping_records`.
"""

from collections import Counter
from collections.abc import Iterator
from posixpath import basename
from typing import Any

from annotator.importers.chat.subagents import (
    feed,
    files_by,
    first_model,
    flatten,
    known,
    nest,
    order_note,
    unused_name,
)
from annotator.importers.contract import Fit, Format
from annotator.importers.files.source import Source, without_extension
from annotator.importers.formats.claude_code.thread import Spawn, Thread
from annotator.importers.items import Item, TraceItem
from annotator.importers.values import as_id, as_text, dig, has_keys
from annotator.model.traces.trace import Trace

_SESSION_KEYS = (
    "cwd",
    "version",
    "claude_code_version",
    "gitBranch",
    "permissionMode",
    "customTitle",
    "summary",
)
_BOOKKEEPING_CHARACTERS = 50_000
_SIGNATURES = (
    ("type", "uuid", "parentUuid"),
    ("type", "leafUuid"),
    ("type", "messageId", "snapshot"),
    ("type", "sessionId", "operation"),
    ("type", "sessionId", "permissionMode"),
    ("type", "session_id", "parent_tool_use_id"),
    ("type", "session_id", "subtype", "tools"),
    ("type", "session_id", "subtype", "uuid"),
)


def _detect(source: Source) -> Fit:
    if len(source.head) < _BOOKKEEPING_CHARACTERS and '"message"' not in source.head:
        return Fit.NO  # Project folders hold many sessions in which nothing was said.
    if has_keys(source.first, "type", "sessionId") and '"parentUuid"' in source.head:
        return Fit.SPECIFIC
    fits = any(has_keys(record, *keys) for record in source.sample for keys in _SIGNATURES)
    return Fit.SPECIFIC if fits else Fit.NO


def _subagent_of(source: Source) -> str | None:
    """The session that a subagent's file belongs to."""
    if not source.file_name.startswith("agent-") or not source.first.get("isSidechain"):
        return None
    return as_id(source.first.get("sessionId"))


def _session_id(source: Source) -> str | None:
    quiet = Source(source.tree, source.name)
    return next(filter(None, (as_id(dig(record.value, "sessionId")) for record in quiet.records())), None)


def _companions(source: Source) -> list[Source]:
    if source.first.get("isSidechain"):
        sidecar = source.sibling(f"{without_extension(basename(source.name))}.meta.json")
        return [sidecar] if sidecar else []
    session = _session_id(source)
    folders = dict.fromkeys(filter(None, (without_extension(basename(source.name)), session)))
    found = [
        file
        for folder in folders
        for part in ("subagents", "tool-results")
        for file in source.siblings(f"{folder}/{part}", deep=True)
    ]
    return found + (files_by(_subagent_of, source)(session) if session else [])


class _Session:
    """Sorts records into threads, by the agent that wrote them. The file's own agent is first."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.threads: dict[str, Thread] = {} if source.first.get("isSidechain") else {"": Thread()}
        self.metadata: dict[str, Any] = {}
        self.bookkeeping: Counter[str] = Counter()
        self.id: str | None = None
        self._thread_of: dict[str, str] = {}

    def take(self, record: dict[str, Any]) -> None:
        uuid = as_id(record.get("uuid"))
        key = as_text(record.get("parent_tool_use_id"))
        if record.get("isSidechain"):
            chain = self._thread_of.get(as_text(record.get("parentUuid")))
            key = as_id(record.get("agentId")) or chain or uuid or ""
        if uuid:
            if self._thread_of.get(uuid) in (key, ""):
                return  # Resuming or forking writes old records again.
            self._thread_of[uuid] = key
        self.id = self.id or as_id(record.get("sessionId") or record.get("session_id"))
        if record.get("type") != "system" or record.get("subtype") == "init":
            self.metadata = {name: record[name] for name in _SESSION_KEYS if record.get(name)} | self.metadata
        if record.get("type") == "result":
            # Its "success" says that the program ended well, not that the task was done.
            self.metadata["result"] = {name: value for name, value in record.items() if name != "result"}
            return
        thread = self.threads.get(key) or Thread()
        if thread.take(record):
            self.threads[key] = thread
        else:
            self.bookkeeping[as_text(dig(record, "attachment", "type") or record.get("type"))] += 1

    def _claim(self, call_id: str | None, spawn: Spawn) -> Thread | None:
        for key in (spawn.agent_id, call_id):
            if key in self.threads:
                return self.threads.pop(key)
        if spawn.agent_id:
            return None
        # A call that never returned, or one from an early version, is known by its prompt alone.
        prompt = spawn.arguments.get("prompt")
        key = next((key for key, one in self.threads.items() if prompt and one.prompt == prompt), None)
        return None if key is None else self.threads.pop(key)

    def gather(self, parent: Thread, names: set[str]) -> None:
        """Move the threads that `parent` started under its steps."""
        surest_first = sorted(parent.spawns.items(), key=lambda item: item[1].agent_id is None)
        children = {call_id: self._claim(call_id, spawn) for call_id, spawn in surest_first}
        for call_id, spawn in parent.spawns.items():
            wanted = (
                as_text(spawn.arguments.get("name") or spawn.arguments.get("subagent_type")) or "subagent"
            )
            if child := children[call_id]:
                self.adopt(parent, spawn, child, unused_name(wanted, names), names)
            elif spawn.agent_id:
                spawn.node.step.to = (unused_name(wanted, names),)
                self.source.warn(
                    f"the log of the subagent {spawn.agent_id} was not found, so its steps are missing"
                )

    def adopt(self, parent: Thread, spawn: Spawn | None, child: Thread, name: str, names: set[str]) -> None:
        child.rename(name, parent.name)
        self.gather(child, names)
        nest(parent.nodes, spawn.node if spawn else None, child.nodes, name)


def _read(source: Source) -> Iterator[Item]:
    session = _Session(source)
    for file in (source, *(file for file in _companions(source) if file.suffix == ".jsonl")):
        feed(file, session.take)
    if not session.threads:
        return
    agent_id = next(iter(session.threads))
    main = session.threads.pop(agent_id)
    task = main.prompt
    if agent_id:
        main.rename("subagent", main.name)
    names = {"assistant", "user", "system", main.name}
    session.gather(main, names)
    while session.threads:
        orphan = session.threads.pop(next(iter(session.threads)))
        session.adopt(main, None, orphan, unused_name("subagent", names), names)
    steps = flatten(main.nodes)
    details = known(order=order_note(steps), bookkeeping_records=dict(session.bookkeeping))
    # A session that is resumed with `-p` prints each turn to a stream of its own.
    details |= known(conversation_id=None if agent_id else session.id)
    yield TraceItem(
        Trace(
            steps,
            source_id=f"{session.id}/{agent_id}" if agent_id and session.id else session.id,
            task=task,
            system="Claude Code",
            model=first_model(steps),
            metadata=session.metadata | details,
        )
    )


FORMAT = Format("claude-code", "Claude Code sessions, with their subagents", _detect, _read, _companions)
