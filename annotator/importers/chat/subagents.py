"""Logs that keep each subagent apart: finding its file, and nesting its steps under the call for it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from posixpath import dirname, join, normpath
from typing import Any
from weakref import WeakKeyDictionary

from annotator.importers.contract import MALFORMED, cause_of
from annotator.importers.files.containers import Tree
from annotator.importers.files.source import UNREADABLE, Source, natural_order
from annotator.importers.items import Broken
from annotator.importers.values import as_object, as_text, filled
from annotator.model.traces.trace import Part, Step, StepKind

FileKey = Callable[[Source], str | None]
_NESTED_ORDER = (
    "A subagent's steps follow the call that started them, even where agents ran at the same time."
)
# Without this, a folder of n logs would be opened n times over.
_INDEXES: WeakKeyDictionary[Tree, dict[tuple[FileKey, str], dict[str | None, list[str]]]] = (
    WeakKeyDictionary()
)


@dataclass(slots=True, eq=False)
class Node:
    """A step that has no number yet. `is_prompt` marks what a user or a parent asked of the agent."""

    step: Step
    children: list["Node"] = field(default_factory=list)
    is_prompt: bool = False

    @property
    def time(self) -> str:
        return as_text(self.step.metadata.get("time"))


def known(**fields: Any) -> dict[str, Any]:
    return filled(fields)


def harness_step(text: str, kind: StepKind = "event", **metadata: Any) -> Step:
    return Step("system", [Part("text", text)], kind, metadata=known(**metadata))


def files_by(
    key: FileKey, source: Source, folder: str = ".", *, deep: bool = False
) -> Callable[[str], list[Source]]:
    """A look-up of the files in a folder, given relative to `source`, by what `key` says of each."""
    tree, place = source.tree, normpath(join(dirname(source.name), folder))
    indexes = _INDEXES.setdefault(tree, {})
    if (key, place) not in indexes:
        index: dict[str | None, list[str]] = {}
        names = {source.name, *(other.name for other in source.siblings(folder, deep=deep))}
        for name in sorted(names, key=natural_order):
            with suppress(*UNREADABLE, *MALFORMED):
                index.setdefault(key(Source(tree, name, source.report)), []).append(name)
        indexes[key, place] = index
    return lambda value: [Source(tree, name, source.report) for name in indexes[key, place].get(value, [])]


def feed(source: Source, take: Callable[[dict[str, Any]], None]) -> None:
    """Give `take` each record. One that it cannot read is reported, and the rest go on."""
    for record in source.records():
        try:
            take(as_object(record.value))
        except MALFORMED as error:
            source.report(Broken(cause_of(error), record.line, source.path))


def _turns(nodes: list[Node]) -> Iterator[list[Node]]:
    """Cut a subagent's steps where it is given more to do."""
    turn: list[Node] = []
    worked = False
    for node in nodes:
        if node.is_prompt and worked:
            yield turn
            turn, worked = [], False
        turn.append(node)
        worked = worked or (node.step.by_agent and not node.is_prompt)
    if turn:
        yield turn


def _asks(call: Node, prompt: Node) -> bool:
    quoted = as_text([prompt.step.content])[1:-1]
    return any(part.type == "tool_call" and quoted in part.text for part in call.step.parts)


def nest(parent: list[Node], call: Node | None, child: list[Node], name: str) -> None:
    """Put a subagent's steps under `call`, and each later turn under the call that asked for it."""
    if not child:
        return
    if call is None:
        call = Node(harness_step(f"The subagent {name} ran; the call that started it is not in the log."))
        later = (at for at, node in enumerate(parent) if child[0].time and node.time > child[0].time)
        parent.insert(next(later, len(parent)), call)
    else:
        call.step.kind, call.step.to = "handoff", (name,)
    for number, turn in enumerate(_turns(child)):
        if number:
            after = parent[parent.index(call) + 1 :]
            earlier = [node for node in after if node.time and node.time <= turn[0].time]
            asking = [node for node in earlier if _asks(node, turn[0])]
            call = (asking or earlier or [call])[-1]
        call.children += [node for node in turn if not (node.is_prompt and _asks(call, node))]


def flatten(nodes: Iterable[Node]) -> list[Step]:
    steps: list[Step] = []

    def add(node: Node, parent: int | None) -> None:
        number, node.step.parent = len(steps), parent
        steps.append(node.step)
        for child in node.children:
            add(child, number)

    for node in nodes:
        add(node, None)
    return steps


def order_note(steps: list[Step]) -> str | None:
    return _NESTED_ORDER if any(step.parent is not None for step in steps) else None


def unused_name(name: str, taken: set[str]) -> str:
    """Two subagents of one type are two agents, so the second is "Explore 2"."""
    unused, number = name, 1
    while unused in taken:
        number += 1
        unused = f"{name} {number}"
    taken.add(unused)
    return unused


def first_model(steps: list[Step]) -> str | None:
    return next((as_text(step.metadata["model"]) for step in steps if "model" in step.metadata), None)
