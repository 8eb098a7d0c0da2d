"""OpenHands: lists and folders of events, and the output.jsonl of an evaluation or of the resolver.

State changes are metadata. Browser page trees, and whole-file copies beside an edit's diff, are not kept. The
SDK's hooks, and a return to an earlier branch, are events.
"""

import posixpath
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from annotator.importers.chat.messages import with_task
from annotator.importers.chat.subagents import first_model
from annotator.importers.contract import Fit, Format
from annotator.importers.files.source import Source
from annotator.importers.formats.openhands.events import EventReader
from annotator.importers.items import Item
from annotator.importers.logs.entries import each_entry, read_runs_or_entries, trace_or_run
from annotator.importers.values import as_flag, as_id, as_list, as_object, as_text, dig, filled, has_keys
from annotator.model.traces.trace import Trace

_EVENT_FILE = re.compile(r"(event-[0-9]+-.*|[0-9]+)\.json")
_VERDICTS = (("report", "resolved"), ("test_result", "report", "resolved"), ("resolved",), ("success",))


def _is_event(value: Any) -> bool:
    if has_keys(value, "kind", "source", "id"):
        return as_text(value["kind"]).endswith(
            ("Event", "Observation", "Condensation", "CondensationRequest")
        )
    return has_keys(value, "action", "args", "message") or has_keys(value, "observation", "content", "extras")


def _flat(events: Any) -> list[Any]:
    """Early evaluations wrote each action and its observation as a pair."""
    return [
        one for item in as_list(events, "history") for one in (item if isinstance(item, list) else [item])
    ]


def _holds_events(value: Any) -> bool:
    return isinstance(value, list) and any(map(_is_event, _flat(value[:5])))


def _is_run(value: Any) -> bool:
    return (
        has_keys(value, "history", "issue", "git_patch")
        or has_keys(value, "history", "instance_id", "test_result")
        or _holds_events(dig(value, "history") or dig(value, "trajectory") or dig(value, "events"))
    )


def _detect(source: Source) -> Fit:
    return Fit.SPECIFIC if _holds_events(source.sample) or any(map(_is_run, source.sample)) else Fit.NO


def _is_event_file(source: Source) -> bool:
    return (
        bool(_EVENT_FILE.fullmatch(source.file_name)) and len(source.sample) == 1 and _is_event(source.first)
    )


def _companions(source: Source) -> list[Source]:
    """A saved conversation has a numbered file for each event."""
    if not _is_event_file(source):
        return []
    return [one for one in source.siblings() if _EVENT_FILE.fullmatch(one.file_name)]


def _task_id(fields: dict[str, Any]) -> str | None:
    if has_keys(issue := fields.get("issue"), "owner", "repo", "number"):
        return "{owner}/{repo}#{number}".format_map(as_object(issue))
    return as_id(fields.pop("instance_id", None))


def _read_run(value: Any, name: str = "") -> Iterator[Item]:
    fields = {"history": value} if isinstance(value, list) else dict(as_object(value))
    key = next((key for key in ("trajectory", "events") if key in fields), "history")
    reader = EventReader()
    each_entry(_flat(fields.pop(key)), "event", reader.add)
    task_id = _task_id(fields)
    verdict = next((found for path in _VERDICTS if (found := dig(fields, *path)) is not None), None)
    issue = "\n\n".join(filter(None, (dig(fields, "issue", key) for key in ("title", "body"))))
    instruction = as_id(fields.pop("instruction", None))
    stated = issue or as_id(dig(fields, "instance", "problem_statement")) or instruction
    configured = dig(fields, "metadata", "llm_config", "model") or dig(fields, "metadata", "llm", "model")
    trace = Trace(
        reader.steps,
        name=name,
        source_id=task_id,
        task=stated or reader.request,
        task_id=task_id,
        success=as_flag(verdict, "the outcome"),
        system="OpenHands",
        model=as_id(configured or first_model(reader.steps)),
        metadata=filled(fields | {"agent_states": reader.states}),
    )
    yield from trace_or_run(with_task(trace))


def _read(source: Source) -> Iterator[Item]:
    if others := _companions(source):
        files = sorted([source, *others], key=lambda one: int(re.findall("[0-9]+", one.file_name)[0]))
        events = [record.value for record in chain.from_iterable(one.records() for one in files)]
        return _read_run(events, posixpath.dirname(source.name).removesuffix("/events"))
    listed = not any(map(_is_run, source.sample))
    return read_runs_or_entries(source.records(), lambda value: listed and isinstance(value, dict), _read_run)


FORMAT = Format("openhands", "OpenHands events and output files", _detect, _read, _companions)
