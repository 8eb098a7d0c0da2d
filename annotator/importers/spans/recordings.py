"""What the formats of tracing services share: rows gathered into traces, and traces made of spans."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from annotator.importers.chat.message_shapes import plain_message
from annotator.importers.chat.messages import first_request, read_messages
from annotator.importers.contract import read_each
from annotator.importers.files.json_records import JsonRecord
from annotator.importers.items import Item
from annotator.importers.spans import Span, steps_from_spans
from annotator.importers.values import filled
from annotator.model.traces.trace import Trace

Recording = dict[str, Any]


def read_gathered(
    records: Iterable[JsonRecord],
    rows_of: Callable[[Any], Iterable[tuple[str, Recording]]],
    read: Callable[[str, list[Recording]], Iterable[Item]],
) -> Iterator[Item]:
    """For traces spread over records. `rows_of` gives a record's rows, each with its trace's id."""
    gathered: dict[str, JsonRecord] = {}

    def gather(record: JsonRecord) -> list[Item]:
        for trace, row in list(rows_of(record.value)):
            gathered.setdefault(trace, JsonRecord((trace, []), record.line, len(gathered))).value[1].append(
                row
            )
        return []

    yield from read_each(records, gather)
    yield from read_each(gathered.values(), lambda record: read(*record.value))


def _lend_system_prompts(spans: list[Span]) -> None:
    """Some tools record the system prompt only on the span around the model calls."""
    prompts = {span.id: span.inputs[0] for span in spans if _opens_with_system(span)}
    for span in sorted(spans, key=lambda span: span.start or 0):
        if span.role == "model" and span.parent in prompts:
            prompt = prompts.pop(span.parent)
            if not _opens_with_system(span):
                span.inputs.insert(0, prompt)


def _opens_with_system(span: Span) -> bool:
    return bool(span.inputs) and span.inputs[0].get("role") == "system"


def _correct_late_tools(spans: list[Span]) -> None:
    """A tool cannot have started after the end of the span that returned its result."""
    by_id = {span.id: span for span in spans}
    for span in spans:
        parent = by_id.get(span.parent or "")
        if not (parent and parent.end and span.call_id and span.start and span.start > parent.end):
            continue
        if any(plain_message(one).get("tool_call_id") == span.call_id for one in parent.outputs):
            seconds = max((span.end or 0) - span.start, 0)
            span.start, span.end = parent.end - seconds, span.end and parent.end


def _stated_task(spans: list[Span]) -> str | None:
    """What the whole run was asked. A model's prompt may open with other text in the user's name."""
    root = next((span for span in spans if span.parent is None and span.inputs), None)
    return first_request(read_messages(root.inputs)) if root and root.role != "model" else None


def recorded_trace(trace_id: str, spans: list[Span], metadata: Recording) -> Trace:
    task = _stated_task(spans)
    _correct_late_tools(spans)
    _lend_system_prompts(spans)
    steps = steps_from_spans(spans)
    found = {
        key: list(dict.fromkeys(str(step.metadata[key]) for step in steps if step.metadata.get(key)))
        for key in ("model", "prompt_version")
    }
    return Trace(
        steps,
        source_id=trace_id or None,
        task=task or first_request(steps),
        model=", ".join(found["model"]) or None,
        metadata=filled({"prompt_version": ", ".join(found["prompt_version"]), **metadata}),
    )
