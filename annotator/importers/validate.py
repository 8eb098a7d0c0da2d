"""What is done to every format's traces: checks, a name, an id, and binding their reviews."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from annotator.importers.items import Broken, Item, Notice, RunItem, TraceItem
from annotator.model.identity import trace_id
from annotator.model.reviews.review import Review
from annotator.model.traces.checks import run_fault, trace_fault


def _stray_step(review: Review, steps: int) -> int | None:
    named = [mark.step for mark in review.marks.values()] + [label.last_step for label in review.labels]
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
