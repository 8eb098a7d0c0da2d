"""Files of plain chat conversations: objects with `messages`, lists of messages, or a message per record."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from annotator.importers.chat.message_shapes import is_any_message
from annotator.importers.chat.messages import is_message, read_messages, with_task
from annotator.importers.contract import read_each
from annotator.importers.files.json_records import JsonRecord
from annotator.importers.files.source import Source
from annotator.importers.items import Item, TraceItem
from annotator.importers.values import as_flag, as_id, as_list, as_object, as_whole_number, dig, is_missing
from annotator.model.errors import DataError
from annotator.model.traces.trace import Trace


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


def conversation_trace(value: Any) -> Trace:
    """A trace from a list of messages, or from an object that has one under `messages`."""
    fields = {"messages": value} if isinstance(value, list) else dict(as_object(value))
    if "messages" not in fields:
        raise DataError("no steps were found: the record has no `messages`")
    steps = read_messages(as_list(fields.pop("messages"), "messages") + _take_reply(fields))
    if "system" in fields and "system_prompt" not in fields:
        fields["system_prompt"] = fields.pop("system")
    trace = Trace(
        steps,
        source_id=as_id(_take(fields, "id", "trace_id", "conversation_id", "name")),
        task=as_id(_take(fields, "task", "question")),
        task_id=as_id(_take(fields, "task_id")),
        repeat=as_whole_number(_take(fields, "repeat", "trial", "sample_index"), "the repeat"),
        success=_take_outcome(fields),
        model=as_id(_take(fields, "model")),
        metadata=fields,
    )
    return with_task(trace)


def read_conversations(
    source: Source, trace_of: Callable[[Any], Trace] = conversation_trace
) -> Iterator[Item]:
    records = source.records()
    first = next(records, None)
    if first is None:
        return
    if is_any_message(first.value):
        first = JsonRecord([first.value, *(record.value for record in records)], first.line, 0)
    yield from read_each(chain([first], records), lambda record: [TraceItem(trace_of(record.value))])
