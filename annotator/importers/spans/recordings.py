"""What the formats of tracing services share: rows gathered into traces, and traces made of spans."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

from annotator.importers.chat.message_shapes import plain_message
from annotator.importers.chat.messages import first_request, read_messages
from annotator.importers.chat.spellings import Spellings
from annotator.importers.contract import MALFORMED, cause_of, read_each
from annotator.importers.files.json_records import JsonRecord
from annotator.importers.files.source import Source
from annotator.importers.items import Broken, Item, TraceItem
from annotator.importers.joining import Joining, Piece
from annotator.importers.spans import Span, steps_from_spans
from annotator.importers.spans.facts import turn_facts
from annotator.importers.spans.gaps import span_item, with_gaps
from annotator.importers.spans.tree import graders_among
from annotator.importers.tables.rows import header, read_rows
from annotator.importers.values import as_seconds, as_text, filled, unwrapped
from annotator.model.traces.trace import Trace

Recording = dict[str, Any]
#: Enough to tell a table's header from its other lines.
_COLUMNS = ("id", "name", "trace_id", "request_id", "spans")
_START = Spellings("start_time started_at")
_ADVICE = "turn on the capture of inputs and outputs, and include them in the export"


def _spans(row: Recording) -> dict[str, Recording]:
    """A row is one span, unless it is a Langfuse trace. That may list a span twice, the fuller copy last."""
    listed = row.get("observations", [row])
    return {as_text(one.get("id")): one for one in listed if _START.key(one)}


def _is_same_span(one: Recording, other: Recording) -> bool:
    for key in ("input", "output"):
        ours, theirs = unwrapped(one.get(key)), unwrapped(other.get(key))
        if ours and theirs and type(ours) is type(theirs) and ours != theirs:
            return False
    # Some exports give only whole seconds.
    return abs((as_seconds(_START.get(one)) or 0) - (as_seconds(_START.get(other)) or 0)) <= 1


def _differ(one: Recording, other: Recording) -> bool:
    """Two exports of one run share a span, and agree on all that they share."""
    with suppress(*MALFORMED):  # Reading the trace will report it.
        ours, theirs = _spans(one), _spans(other)
        same = [_is_same_span(ours[key], theirs[key]) for key in ours.keys() & theirs.keys()]
        return bool(ours and theirs) and not (same and all(same))
    return False


def gathered(
    pieces: Callable[[Source], Iterable[Piece | Item]], read: Callable[[str, list[Recording]], Iterable[Item]]
) -> Joining:
    """A `Format.read` that gives `read` each trace's id and rows."""

    def assemble(traces: Iterable[JsonRecord]) -> Iterator[Item]:
        return with_gaps(read_each(traces, lambda trace: read(*trace.value)), lambda trace: _ADVICE)

    return Joining(pieces, assemble, _differ)


def _is_table(source: Source) -> bool:
    return source.suffix in (".csv", ".tsv") and not source.sample


def first_rows(source: Source) -> list[Any]:
    """For detection: the first JSON records, or a table's header as a row whose cells are in capitals."""
    return [{name: name.upper() for name in header(source, _COLUMNS)}] if _is_table(source) else source.sample


def rows_in(source: Source, streamed: Collection[str] = ()) -> Iterator[JsonRecord]:
    return read_rows(source, _COLUMNS) if _is_table(source) else source.records(streamed)


def row_pieces(rows_of: Callable[[Any], Iterable[Piece]], source: Source) -> Iterator[Piece | Item]:
    """The rows of each record, placed at its line. A record that fails gives one `Broken` and no more."""
    for record in rows_in(source):
        try:
            yield from [piece._replace(line=record.line) for piece in rows_of(record.value)]
        except MALFORMED as error:
            yield Broken(cause_of(error), record.line)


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


def recorded_trace(
    trace_id: str, spans: list[Span], metadata: Recording, conversation: Any = None
) -> TraceItem:
    graders = graders_among(spans)
    left_out = {span.id for span in graders}
    spans = [span for span in spans if span.id not in left_out]
    task = _stated_task(spans)
    _correct_late_tools(spans)
    _lend_system_prompts(spans)
    steps = steps_from_spans(spans)
    found = {
        key: list(dict.fromkeys(str(step.metadata[key]) for step in steps if step.metadata.get(key)))
        for key in ("model", "prompt_version")
    }
    trace = Trace(
        steps,
        source_id=trace_id or None,
        task=task or first_request(steps),
        model=", ".join(found["model"]) or None,
        metadata=filled({"prompt_version": ", ".join(found["prompt_version"]), **metadata})
        | turn_facts(conversation, spans),
    )
    return span_item(trace, graders)
