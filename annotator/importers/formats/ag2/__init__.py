"""AG2 (AutoGen 0.2): console logs, and the three ways in which MAST saved its messages.

Inner group chats nest under the step before them, and a group's manager is not shown as a recipient. A log of
several tasks gives a trace for each; a two-agent log is split only at `TERMINATING RUN`.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from typing import Any

from annotator.importers.chat.messages import MessageReader
from annotator.importers.contract import Fit, Format, read_each
from annotator.importers.files.json_records import JsonRecord
from annotator.importers.files.source import Source
from annotator.importers.formats.ag2.console import HEADER, RULE, console_traces, mark_code_result
from annotator.importers.items import Item, TraceItem
from annotator.importers.logs.text import cut, head_lines
from annotator.importers.logs.trajectories import dumped_text, is_dump, joined, read_dump, task_item
from annotator.importers.values import as_list, as_object, has_keys
from annotator.model.errors import DataError
from annotator.model.traces.trace import Step, Trace

_PRINTED = "{'content': "
_PRINTED_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|[{}]""", re.DOTALL)
_DUMPED_KEY = re.compile(r" {0,4}(?P<key>content|role|name):(?: |$)")


def _has_lines(message: Any) -> bool:
    content = message.get("content") if has_keys(message, "role", "name") else None
    return isinstance(content, list) and bool(content) and all(isinstance(line, str) for line in content)


def _detect(source: Source) -> Fit:
    if has_keys(source.first, "problem_statement", "trajectory"):
        return Fit.SPECIFIC if has_keys(source.first["trajectory"][0], "content", "name") else Fit.NO
    if _has_lines(source.first) or source.head.lstrip().startswith(_PRINTED):
        return Fit.DIALECT
    if is_dump(source):
        return Fit.SPECIFIC if re.search(r"\ntrajectory: ?\n {1,6}content:", source.head) else Fit.NO
    lines = head_lines(source)
    return Fit.DIALECT if RULE in map(str.rstrip, lines) and any(map(HEADER.match, lines)) else Fit.NO


def _steps(messages: Iterable[Any]) -> list[Step]:
    reader = MessageReader()
    steps = []
    for index, message in enumerate(messages):
        fields = dict(as_object(message, f"message {index}"))
        content = fields.get("content")
        if isinstance(content, list) and all(isinstance(line, str) for line in content):
            fields["content"] = joined(content)
        step = reader.step(fields, str(index))
        # Roles are as one of the agents saw them, so they say nothing of who spoke.
        step.metadata.pop("role", None)
        steps.append(mark_code_result(step))
    return steps


def _printed_messages(source: Source) -> Iterator[Any]:
    """Python dicts, printed one after another."""
    text = source.text()
    depth = start = 0
    for token in _PRINTED_TOKEN.finditer(text):
        if token[0] == "{":
            depth += 1
        elif token[0] == "}" and (depth := depth - 1) == 0:
            try:
                yield ast.literal_eval(text[start : token.end()].strip(", \t\n"))
            except (SyntaxError, ValueError, MemoryError) as error:
                raise DataError(f"the message at character {start} is not a Python literal") from error
            start = token.end()
    if rest := text[start:].strip():
        source.warn("the last message is cut off or is not a message; it is kept as it stands")
        yield {"role": "system", "content": rest}


def _dumped_messages(lines: list[str]) -> list[dict[str, str]]:
    messages: list[dict[str, str]] = []
    for entry in cut(lines, _DUMPED_KEY):
        if not messages or entry["key"] in messages[-1]:
            messages.append({})
        messages[-1][entry["key"] or "content"] = dumped_text(entry.lines)
    return messages


def _read_record(record: JsonRecord) -> Iterator[Item]:
    fields = dict(as_object(record.value))
    yield task_item(fields, _steps(as_list(fields.pop("trajectory"), "trajectory")), "AG2")


def _conversation(messages: Iterable[Any]) -> TraceItem:
    steps = _steps(messages)
    return TraceItem(Trace(steps, task=steps[0].content if steps else None, system="AG2"))


def _read(source: Source) -> Iterator[Item]:
    if source.head.lstrip().startswith(_PRINTED):
        yield _conversation(_printed_messages(source))
    elif "trajectory" in source.first:
        yield from read_each(source.records(), _read_record)
    elif _has_lines(source.first):
        yield _conversation(record.value for record in source.records())
    elif is_dump(source):
        fields = read_dump(source)
        yield task_item(fields, _steps(_dumped_messages(fields.pop("trajectory"))), "AG2")
    else:
        yield from map(TraceItem, console_traces(source.lines()))


FORMAT = Format("ag2", "AG2 (AutoGen 0.2) console logs and message dumps", _detect, _read)
