"""Files of plain chat conversations: objects with `messages`, lists of messages, or a message per record.

With no stated task, the first user message is the task. A stated task that is repeated there after an agent
has acted is marked `task_stated`, so that exports do not take it for a later step. Identical conversations
with no id or repeat are one run.
"""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from annotator.importers.broken_rows import BrokenRows
from annotator.importers.chat import spellings as keys
from annotator.importers.chat.message_shapes import is_any_message
from annotator.importers.chat.messages import is_message, read_messages, with_task
from annotator.importers.contract import read_each
from annotator.importers.files.json_records import JsonRecord
from annotator.importers.files.source import Source
from annotator.importers.items import Item, Notice, TraceItem
from annotator.importers.values import as_flag, as_id, as_list, as_object, as_whole_number, dig, is_missing
from annotator.model.errors import DataError
from annotator.model.traces.trace import Trace

_FACTS = keys.Spellings(" ".join(one.words for one in (keys.OWN_ID, keys.TASK_ID, keys.REPEAT, keys.OUTCOME)))


def sampled_messages(source: Source) -> list[dict[str, Any]]:
    """The messages in the sample, if the file is laid out as conversations."""
    values = source.sample
    if values and is_message(values[0]):
        return [value for value in values if is_message(value)]
    lists = [value if isinstance(value, list) else dig(value, "messages") for value in values]
    return [one for found in lists if isinstance(found, list) for one in found if is_message(one)]


def _take(fields: dict[str, Any], *keys: str) -> Any:
    """Remove and return the first of these keys that holds a single value."""
    for key in keys:
        if not is_missing(fields.get(key)) and not isinstance(fields[key], dict | list):
            return fields.pop(key)
    return None


def _take_reply(fields: dict[str, Any]) -> list[Any]:
    """The reply of a logged request, in either API's shape. The rest of the response stays in `fields`."""
    if is_message(fields.get("response")):
        return [fields.pop("response")]
    choices = dig(fields, "response", "choices") or fields.get("choices")
    if isinstance(choices, list) and choices and is_message(dig(choices[0], "message")):
        return [choices[0].pop("message")]
    return []


def _take_outcome(fields: dict[str, Any]) -> bool | None:
    if "success" not in fields and fields.get("reward") in (0, 1, "0", "1", "0.0", "1.0"):
        return bool(float(fields["reward"]))
    return as_flag(_take(fields, "success"), "success")


def outcome_key(fields: Any) -> str | None:
    """The key that plainly says whether a run passed. A score is no outcome, nor is a count of tests."""
    return next(
        (
            key
            for key in keys.OUTCOME.keys(fields)
            if isinstance(value := fields[key], bool)
            or keys.word(value) in ("true", "false")
            or (value in (0, 1) and key != "passed" and not {"total", "failed"} & fields.keys())
        ),
        None,
    )


def told_apart(rows: list[Any], ids: keys.Spellings) -> tuple[str | None, list[list[int]]]:
    """The key that sorts rows into conversations, and the numbers of each one's rows."""
    usual = rows[len(rows) // 2]
    key = next(
        (key for key in ids.keys(usual) if sum(dig(row, key) is None for row in rows) * 4 <= len(rows)), None
    )
    names = [key, *(name for name in keys.REPEAT.keys(usual)[:1] if name != "attempt")] if key else []
    groups: dict[tuple[str | None, ...], list[int]] = {}
    group: list[int] = []
    for number, row in enumerate(rows):
        # A row with no id, such as a heading, stays with its neighbours.
        if not key or dig(row, key) is not None:
            group = groups.setdefault(tuple(as_id(dig(row, name)) for name in names), [] if groups else group)
        group.append(number)
    # An id that is new in most rows is the row's own.
    return (
        (key, list(groups.values())) if 1 < len(groups) <= len(rows) / 2 else (None, [list(range(len(rows)))])
    )


def steady(rows: list[Any], key: str | None) -> dict[str, Any]:
    """What every row with the id `key` says alike, and so says of the whole conversation."""
    rows = [row for row in rows if key is None or dig(row, key) is not None]
    facts = _FACTS.keys(rows[0])
    return {name: rows[0][name] for name in facts if all(dig(row, name) == rows[0][name] for row in rows)}


def conversation_trace(value: Any) -> Trace:
    """A trace from a list of messages, or from an object that has one under `messages`."""
    fields = {"messages": value} if isinstance(value, list) else dict(as_object(value))
    if "messages" not in fields:
        raise DataError("no steps were found: the record has no `messages`")
    steps = read_messages(as_list(fields.pop("messages"), "messages") + _take_reply(fields))
    if "system" in fields and "system_prompt" not in fields:
        fields["system_prompt"] = fields.pop("system")
    conversation = fields.get("conversation_id")
    trace = Trace(
        steps,
        source_id=as_id(_take(fields, "id", "trace_id", "conversation_id", "name")),
        task=as_id(_take(fields, "task", "question")),
        task_id=as_id(_take(fields, "task_id")),
        repeat=as_whole_number(_take(fields, "repeat", "trial", "sample_index"), "the repeat"),
        success=_take_outcome(fields),
        model=as_id(_take(fields, "model")),
        metadata=fields if conversation is None else fields | {"conversation_id": conversation},
    )
    return with_task(trace)


def _gathered(records: list[JsonRecord], key: str | None) -> Any:
    rows = [record.value for record in records]
    if key is None:
        return rows
    facts = steady(rows, key)
    return {**facts, "id": facts.get(key), "messages": rows}


def _infer(trace: Trace) -> str:
    """Take an outcome from a rarer key, and its task id, and say which.

    A task id alone is left, as it would change the id of a trace that reads well without.
    """
    fields = trace.metadata
    if trace.success is not None or not (key := outcome_key(fields)):
        return ""
    trace.success = as_flag(fields.pop(key), key)
    if trace.task_id or not (task := keys.TASK_ID.key(fields, str, int)):
        return f"the outcome from `{key}`"
    trace.task_id = as_id(fields.pop(task))
    return f"the outcome from `{key}`, and the task id from `{task}`"


def read_conversations(
    source: Source, trace_of: Callable[[Any], Trace] = conversation_trace
) -> Iterator[Item]:
    broken = BrokenRows(source)
    records = broken.watching(source).records()
    first = next(records, None)
    if first is None:
        return
    records = chain([first], records)
    inferred: dict[str, None] = {}
    if is_any_message(first.value):
        found = list(records)
        key, groups = told_apart([record.value for record in found], keys.CONVERSATION_ID)
        inferred[f"a trace for each `{key}`" if key else ""] = None
        traces = broken.whole([[found[number] for number in group] for group in groups], key)
        records = (JsonRecord(_gathered(rows, key), rows[0].line, number) for number, rows in traces)

    def read(record: JsonRecord) -> list[Item]:
        trace = trace_of(record.value)
        if trace.metadata:
            inferred[_infer(trace)] = None
        return [TraceItem(trace)]

    yield from read_each(records, read)
    if any(inferred):
        yield Notice(f"it was read with {'; '.join(filter(None, inferred))}")
