"""What is done to every format's traces: checks, a name, an id, and binding their reviews."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, get_args

from annotator.importers.files.limits import MAX_METADATA_DEPTH
from annotator.importers.items import Broken, Item, Notice, RunItem, TraceItem
from annotator.model.identity import trace_id
from annotator.model.reviews.review import Review
from annotator.model.traces.trace import PartType, Run, Step, StepKind, Trace

_KINDS = get_args(StepKind)
_PART_TYPES = get_args(PartType)
_CONTAINERS = (dict, list)
_LARGEST_INTEGER = 2**63 - 1
_RUN_TYPES = {"task_id": str, "repeat": int, "success": bool, "no_answer": bool}
_TRACE_TYPES = _RUN_TYPES | dict.fromkeys(("name", "source_id", "task", "system", "model", "format"), str)
_TYPE_WORDS = {str: "text", int: "a whole number of at most 18 digits", bool: "true or false"}
_TOO_DEEP = f"its metadata is nested past the limit of {MAX_METADATA_DEPTH} levels"


def too_deep(values: list[Any]) -> bool:
    for _ in range(MAX_METADATA_DEPTH):
        values = [
            child
            for value in values
            for child in (value.values() if isinstance(value, dict) else value)
            if isinstance(child, _CONTAINERS)
        ]
        if not values:
            return False
    return True


def _mistyped(record: Trace | Run, types: dict[str, type]) -> str | None:
    """A source's value may reach any field unchecked, and the study would store or refuse it blindly."""
    for name, expected in types.items():
        value = getattr(record, name)
        if value is not None and (
            type(value) is not expected or (isinstance(value, int) and abs(value) > _LARGEST_INTEGER)
        ):
            return f"its {name} should be {_TYPE_WORDS[expected]}"
    return None if isinstance(record.metadata, dict) else "its metadata should be an object"


def _step_fault(step: Step) -> str | None:
    if not isinstance(step.agent, str) or not step.agent:
        return "has no agent's name"
    if step.kind not in _KINDS or not isinstance(step.metadata, dict):
        return "has an unknown kind, or metadata that is not an object"
    if step.to and not all(isinstance(name, str) for name in step.to):
        return "has a recipient that is not a name"
    if (step.locator is not None and not isinstance(step.locator, str)) or (
        step.parent is not None and not isinstance(step.parent, int)
    ):
        return "has an id or a parent of the wrong type"
    for part in step.parts:
        if not isinstance(part.text, str) or part.type not in _PART_TYPES:
            return "has content that is not text"
        if (part.name is not None and not isinstance(part.name, str)) or (
            part.call_id is not None and not isinstance(part.call_id, str)
        ):
            return "has a tool name or call id that is not text"
        if part.is_error is not None and not isinstance(part.is_error, bool):
            return "has an error flag that is neither true nor false"
    return None


def run_fault(run: Run) -> str | None:
    return _mistyped(run, _RUN_TYPES) or (_TOO_DEEP if too_deep([run.metadata]) else None)


def trace_fault(trace: Trace) -> str | None:
    if not trace.steps:
        return "no steps were found"
    if fault := _mistyped(trace, _TRACE_TYPES):
        return fault
    for number, step in enumerate(trace.steps):
        if fault := _step_fault(step):
            return f"step {number} {fault}"
        if step.parent is not None and not 0 <= step.parent < number:
            return f"step {number} has the parent {step.parent}, which is not an earlier step"
    if too_deep([trace.metadata, *(step.metadata for step in trace.steps if step.metadata)]):
        return _TOO_DEEP
    return None


def _stray_step(review: Review, steps: int) -> int | None:
    named = [step for label in review.labels for step in (label.step, label.last_step)]
    named += [mark.step for mark in review.interventions] + [note.step for note in review.notes]
    named += [review.root_cause.step] if review.root_cause else []
    return next((step for step in named if step is not None and step not in range(steps)), None)


def _finish(item: TraceItem, format_name: str, file_name: str) -> Iterator[Item]:
    trace = item.trace
    if fault := trace_fault(trace):
        yield Broken(fault, item.line)
        return
    trace.name = trace.name or trace.source_id or file_name
    trace.format = trace.format or format_name
    trace.id = trace_id(trace)
    reviews = []
    for review in item.reviews:
        if (stray := _stray_step(review, len(trace.steps))) is None:
            reviews.append(replace(review, trace=trace.id, id=""))
        else:
            problem = f"the review by {review.annotator} names step {stray}, which the trace does not have"
            yield Notice(f"{problem}, so the review was left out", item.line)
    item.reviews = reviews
    yield item


def finish_traces(items: Iterable[Item], format_name: str, stem: str) -> Iterator[Item]:
    """A trace with no name takes the file's, and a number from 0 if the file holds several."""

    def numbered(item: TraceItem, position: int) -> Iterator[Item]:
        return _finish(item, format_name, f"{stem}-{position if item.index is None else item.index}")

    first: TraceItem | None = None
    traces = 0
    for item in items:
        if not isinstance(item, TraceItem):
            fault = None
            if isinstance(item, RunItem):
                item.format, fault = format_name, run_fault(item.run)
            yield Broken(fault, item.line) if fault else item
            continue
        if traces == 0:
            first = item
        else:
            if first:
                yield from numbered(first, 0)
                first = None
            yield from numbered(item, traces)
        traces += 1
    if first:
        yield from numbered(first, 0) if first.index else _finish(first, format_name, stem)
