"""What the logs of agent frameworks have in common: lists of entries, token counts and leftover keys."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from annotator.importers.contract import MALFORMED, cause_of, read_each
from annotator.importers.files.json_records import JsonRecord
from annotator.importers.items import Item, Notice, RunItem, TraceItem
from annotator.importers.values import as_list, as_object, dig, filled
from annotator.model.errors import DataError
from annotator.model.traces.trace import Run, Trace

_TOKEN_KEYS = {"input_tokens": "prompt_tokens", "output_tokens": "completion_tokens"}


def token_counts(usage: Any) -> dict[str, Any]:
    """A usage object under our names. Its other counts are kept."""
    if not isinstance(usage, dict):
        return {}
    counts = {ours: usage.get(ours, usage.get(theirs)) for ours, theirs in _TOKEN_KEYS.items()}
    return filled({**counts, "usage": filled(usage, "total_tokens", *_TOKEN_KEYS, *_TOKEN_KEYS.values())})


def response_facts(response: Any) -> dict[str, Any]:
    """The model and tokens of a provider's raw response, whose text repeats the step."""
    return filled({"model": dig(response, "model"), **token_counts(dig(response, "usage"))})


def each_entry(entries: Any, what: str, read: Callable[[dict[str, Any], str], object]) -> None:
    """Call `read` with a copy of each entry and its index. A fault names the entry."""
    for index, entry in enumerate(as_list(entries, f"the {what} list")):
        try:
            read(dict(as_object(entry, "it")), str(index))
        except MALFORMED as error:
            raise DataError(f"{what} {index}: {cause_of(error)}") from error


def read_runs_or_entries(
    records: Iterable[JsonRecord], is_entry: Callable[[Any], bool], read: Callable[[Any], Iterable[Item]]
) -> Iterator[Item]:
    """Each record is a run, unless the records are entries, which together are one run."""
    entries: list[Any] = []
    for record in records:
        if is_entry(record.value):
            entries.append(record.value)
        else:
            yield from read_each([record], lambda run: read(run.value))
    if entries:
        yield from read(entries)


def trace_or_run(trace: Trace) -> Iterator[Item]:
    """A benchmark's run that crashed before its first step still counts; dropping it flatters the agent."""
    if trace.steps or trace.task_id is None:
        yield TraceItem(trace)
        return
    yield Notice(f"task {trace.task_id} has no messages, so it counts as a run without a trace")
    run = Run("", trace.task_id, trace.repeat, trace.success, trace.no_answer, metadata=trace.metadata)
    yield RunItem(run, (trace.task_id, trace.repeat, trace.success))
