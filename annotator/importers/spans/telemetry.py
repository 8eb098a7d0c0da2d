"""One trace from the OpenTelemetry spans that share its id."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from annotator.importers.chat.messages import first_request
from annotator.importers.items import TraceItem
from annotator.importers.spans.adk import tidy_adk
from annotator.importers.spans.conventions import graph_node, stated_task, to_span
from annotator.importers.spans.envelopes import RawSpan
from annotator.importers.spans.facts import kept_attributes, turn_facts
from annotator.importers.spans.gaps import span_item
from annotator.importers.spans.smolagents import tidy_smolagents
from annotator.importers.spans.span import Span
from annotator.importers.spans.steps import steps_from_spans
from annotator.importers.spans.tree import graders_among
from annotator.importers.values import as_id, pick, unwrapped
from annotator.model.traces.trace import Trace

_CONVERSATION_KEYS = (
    *("gen_ai.conversation.id", "session.id", "mlflow.trace.session", "langfuse.session.id"),
    *(
        f"{prefix}.{name}"
        for prefix in ("metadata", "traceloop.association.properties", "ai.telemetry.metadata")
        for name in ("conversation_id", "session_id", "sessionId", "thread_id")
    ),
)
#: Some encodings round times to the millisecond.
_SAME_MOMENT = 0.002
_KEPT = {
    "session_id": ("session.id", "gen_ai.conversation.id"),
    "prompt_version": ("llm.prompt_template.version", "gen_ai.prompt.version"),
}


def _with_logs(records: list[RawSpan]) -> list[RawSpan]:
    """Newer instrumentations send messages as log records that name their span, or that stand in for it."""
    if any(raw.is_log for raw in records):
        # The records are left as they are, since a live run is read again as it grows.
        records = [replace(raw, events=list(raw.events)) for raw in records]
    spans = [raw for raw in records if not raw.is_log]
    by_id = {raw.id: raw for raw in reversed(spans)}
    for raw in records:
        if not raw.is_log:
            continue
        if raw.id in by_id:
            by_id[raw.id].events += raw.events
        elif raw.events[0][0].startswith("gen_ai."):
            by_id[raw.id] = raw
            spans.append(raw)
    return spans


def differ(one: RawSpan, other: RawSpan) -> bool:
    """Whether two spans with one id are not the same, as where a fixed seed gives every run the same ids."""
    if one.is_log or not (one.start and other.start):
        return False
    shared = one.attributes.keys() & other.attributes.keys()
    texts = ((one.attributes[key], other.attributes[key]) for key in shared)
    unlike = (isinstance(a, str) and isinstance(b, str) and a != b for a, b in texts)
    return abs(one.start - other.start) > _SAME_MOMENT or any(unlike)


def trace_from_records(
    records: list[RawSpan], amended: Callable[[list[Span]], list[Span]] = list
) -> TraceItem | None:
    """None if no span is a model call, a tool call or an agent's turn. `amended` gives the spans to read."""
    spans = _with_logs(records)
    nodes = [graph_node(raw.attributes) for raw in spans]
    # A lone node is the assistant, and naming it would change the trace's id.
    has_several = len(set(nodes) - {None}) > 1
    recorded = [
        (raw, to_span(raw, node if has_several else None)) for raw, node in zip(spans, nodes, strict=True)
    ]
    graders = graders_among([span for _, span in recorded])
    left_out = {span.id for span in graders}
    pairs = [pair for pair in recorded if pair[0].id not in left_out]
    active = sorted((pair for pair in pairs if pair[1].role != "other"), key=lambda pair: pair[0].start or 0)
    if not active:
        return None
    tidy_smolagents(pairs)
    retold = tidy_adk(pairs)
    steps = steps_from_spans(amended([span for _, span in pairs]))
    if not steps:
        return None
    began = active[0][0].start or 0
    outermost = [raw for raw, span in pairs if span.role in ("agent", "other") and (raw.start or 0) <= began]
    stated = (stated_task(raw) for raw in sorted(outermost, key=lambda raw: raw.start or 0))
    models = Counter(step.metadata["model"] for step in steps if "model" in step.metadata)
    metadata = {
        name: next(filter(None, (pick(raw.attributes, *keys) for raw, _ in active)), None)
        for name, keys in _KEPT.items()
    }
    service = as_id(active[0][0].resource.get("service.name"))
    metadata["service"] = None if not service or service.startswith("unknown_service") else service
    metadata["attributes"] = attributes = kept_attributes([raw for raw, _ in recorded])
    metadata |= turn_facts(unwrapped(pick(attributes, *_CONVERSATION_KEYS)), (span for _, span in pairs))
    trace = Trace(
        steps,
        source_id=as_id(unwrapped(attributes.get("mlflow.traceRequestId"))) or records[0].trace or None,
        task=next(filter(None, stated), None) or first_request(steps),
        model=models.most_common(1)[0][0] if models else None,
        metadata={key: value for key, value in metadata.items() if value is not None},
    )
    return span_item(trace, graders, retold)
