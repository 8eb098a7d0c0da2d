"""Conversations in JSON or a table of any layout, found by their shape. It says what it inferred.

- Rows with a speaker and a text are a step each, and other rows among them are events. A row with `user` and
  `assistant`, or a thought, an action and an observation, gives a step for each.
- A `prompt` beside a `completion`, a list of `rounds`, lists named `step_0`, `step_1`, ..., and numbered
  files of one message each make one conversation. Of growing snapshots, the last is read.
- Rows with a conversation, run or task id, and an object keyed by ids, give a trace for each id.
- Messages under a key such as `examples` or `grader` are not steps, nor is a `final_answer` beside the
  messages, which may be the reference.
"""

import posixpath
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from annotator.importers.broken_rows import BrokenRows
from annotator.importers.chat import spellings as keys
from annotator.importers.chat.conversations import outcome_key, told_apart
from annotator.importers.chat.finding import (
    ROWS_TRIED,
    SHARED,
    Conversation,
    UnsureError,
    conversations,
    holds_conversation,
    is_conversation,
    of_rows,
    run_ids,
    supersedes,
)
from annotator.importers.chat.messages import with_task
from annotator.importers.chat.respelling import speaker_key, unwrapped_message
from annotator.importers.contract import MALFORMED, Fit, Format, cause_of, read_each
from annotator.importers.files.json_records import JsonRecord
from annotator.importers.files.source import Source, natural_order
from annotator.importers.items import Broken, Item, Notice, TraceItem
from annotator.importers.mapped.advice import TABLE_SUFFIXES, map_line
from annotator.importers.misplaced import holds_labels
from annotator.importers.tables.rows import first_rows, is_json, read_rows
from annotator.importers.values import as_flag, as_id, as_whole_number, filled
from annotator.model.errors import DataError
from annotator.model.text import counted, one_line
from annotator.model.traces.trace import Trace

_NUMBERED, _DIGITS = re.compile(r"([^0-9]*)([0-9]+)([^0-9]*)"), re.compile("[0-9]")
_ABOUT = keys.Spellings(
    "info metadata meta result results outcome evaluation eval report metrics extra_info task"
)
_TASK = keys.Spellings("task question query problem problem_statement instruction goal topic input")
_MODEL = keys.Spellings("model model_name model_id")


def _records(source: Source) -> Iterator[JsonRecord]:
    return read_rows(source, ()) if is_json(source) or source.suffix in TABLE_SUFFIXES else iter(())


def _is_numbered_message(source: Source) -> bool:
    """Whether it is one of the numbered files that keep a conversation, a message in each."""
    match = _NUMBERED.fullmatch(posixpath.basename(source.name))
    if not (match and len(source.sample) == 1 and is_conversation(source.sample)) or holds_conversation(
        source.sample
    ):
        return False
    beside = (str(int(match[2]) + by) for by in (1, -1))
    numbers = [spelled for number in beside for spelled in (number, number.zfill(len(match[2])))]
    return any(source.sibling(f"{match[1]}{number}{match[3]}") for number in numbers)


def _other_messages(source: Source) -> list[Source]:
    others = source.siblings() if _is_numbered_message(source) else []
    return [one for one in others if _DIGITS.sub("", one.name) == _DIGITS.sub("", source.name)]


def _detect(source: Source) -> Fit:
    if holds_labels(source):
        return Fit.NO
    if any(map(holds_conversation, source.sample)) or _is_numbered_message(source):
        return Fit.FALLBACK
    rows = first_rows(source, ROWS_TRIED) if is_json(source) or source.suffix in TABLE_SUFFIXES else []
    return Fit.FALLBACK if holds_conversation(rows) else Fit.NO


class _Reading:
    """One file's traces, and what was inferred for them."""

    def __init__(self) -> None:
        self.notes: dict[str, None] = {}

    def _fact(self, what: str, key_of: Any, fields: dict[str, Any], *, shared: bool = False) -> Any:
        """Take a fact from beside the messages, or from an object such as `info` there."""
        for place in ("", *_ABOUT.keys(fields), *([SHARED] if shared else [])):
            holder = fields.get(place) if place else fields
            if isinstance(holder, dict) and (key := key_of(holder)):
                self.notes[f"{what} from `{'.'.join(filter(None, (place, key)))}`"] = None
                return holder[key] if place else holder.pop(key)
        return None

    def trace(self, found: Conversation) -> TraceItem:
        fields, row = dict(found.fields), found.rows[-1]
        self.notes[f"steps from `{'.'.join(found.path)}`" if found.path else "a step from each row"] = None
        if isinstance(row, dict) and (key := speaker_key(unwrapped_message(row))):
            self.notes[f"speakers from `{key}`"] = None
        self.notes |= dict.fromkeys(found.notes)
        if any(step.kind == "event" for step in found.steps):
            self.notes["rows that are no messages as events"] = None
        conversation = {key: fields[key] for key in keys.TURN_OF.keys(fields)}
        trace = Trace(
            found.steps,
            source_id=as_id(self._fact("the id", lambda one: keys.OWN_ID.key(one, str, int), fields)),
            task=self._fact("the task", lambda one: _TASK.key(one, str), fields, shared=True),
            task_id=as_id(
                self._fact("the task id", lambda one: keys.TASK_ID.key(one, str, int), fields, shared=True)
            ),
            repeat=as_whole_number(self._fact("the repeat", _repeat_key, fields, shared=True), "the repeat"),
            success=as_flag(self._fact("the outcome", _outcome_key, fields), "the outcome"),
            model=_MODEL.take(fields, str),
            metadata=filled(fields | conversation),
        )
        return TraceItem(with_task(trace))


def _repeat_key(fields: dict[str, Any]) -> str | None:
    return next(
        (key for key in keys.REPEAT.keys(fields) if re.fullmatch(r"[0-9]{1,9}", as_id(fields[key]) or "")),
        None,
    )


def _outcome_key(fields: dict[str, Any]) -> str | None:
    return outcome_key(fields) or ("reward" if fields.get("reward") in (0, 1) else None)


def _in_records(source: Source, records: Iterator[JsonRecord], reading: _Reading) -> Iterator[Item]:
    """A record's last conversation waits for the next, which may be a later snapshot of it."""
    last: Conversation | None = None
    waiting: list[Item] = []
    dropped = 0
    for record in records:
        try:
            if not (found := conversations(record.value)):
                raise DataError("no steps were found: the record holds no conversation")
            if last and supersedes(found[0], last):
                waiting.pop()
                dropped += 1
            items = [reading.trace(one) for one in found]
        except UnsureError as error:
            lines = "".join(f"\n  {map_line(source, record.value, path)}" for path in error.paths)
            yield Broken(f"{error}; choose one:{lines}", record.line)
            # The others would only say the same.
            if last is None:
                return
        except MALFORMED as error:
            yield Broken(cause_of(error), record.line)
        else:
            for item in items:
                item.line, item.index = record.line, record.index - dropped if len(items) == 1 else None
            yield from waiting
            last, waiting = found[-1], [*items]
    yield from waiting


def _read(source: Source) -> Iterator[Item]:
    files = sorted([source, *_other_messages(source)], key=lambda one: natural_order(one.name))
    broken = BrokenRows(source)
    records = chain.from_iterable(_records(broken.watching(file)) for file in files)
    opening = list(islice(records, 3))
    if not any(holds_conversation(record.value) for record in opening):
        opening += islice(records, ROWS_TRIED)
    reading = _Reading()
    if is_conversation([record.value for record in opening]):
        found = [*opening, *records]
        rows = [record.value for record in found]
        key, groups = told_apart(rows, run_ids(rows))
        for number, own in broken.whole([[found[at] for at in group] for group in groups], key):
            whole = JsonRecord(of_rows([record.value for record in own], key), own[0].line, number)
            yield from read_each([whole], lambda one: [reading.trace(one.value)])
    else:
        yield from _in_records(source, chain(opening, records), reading)
    if len(files) > 1:
        reading.notes[f"one trace from {counted(len(files), 'numbered file')}"] = None
    if reading.notes:
        yield Notice(f"it was read by its shape, with {one_line('; '.join(reading.notes), 600)}")


FORMAT = Format(
    "general",
    "Conversations of any layout, found by their shape",
    _detect,
    _read,
    _other_messages,
    is_last_resort=True,
)
