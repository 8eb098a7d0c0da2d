"""Receiving OTLP/HTTP, and finding in it the calls that also passed through the server."""

import json

from annotator.importers.spans.conventions import to_span
from annotator.importers.spans.envelopes import RawSpan, raw_spans
from annotator.importers.spans.protobuf import message_records
from annotator.importers.spans.span import Span
from annotator.live.calls.exchange import Exchange
from annotator.live.calls.wire import last_words
from annotator.model.errors import DataError
from annotator.model.grouping import grouped

SIGNALS = ("traces", "logs", "metrics")
#: Some exporters round times to the millisecond.
_ROUNDING = 0.002


def _firsts(records: list[RawSpan]) -> list[RawSpan]:
    """For each record, the first that equals it."""
    by_id = grouped((raw.id, raw) for raw in records)
    return [by_id[raw.id][by_id[raw.id].index(raw)] for raw in records]


def spans_in(body: bytes, *, is_json: bool) -> list[RawSpan]:
    """Equal records of one batch are one object, for `sent_once`. Raises one of `MALFORMED`."""
    records = [json.loads(body)] if is_json else message_records(body)
    spans = [span for record in records if record for span in raw_spans(record)]
    if fault := next((span.fault for span in spans if span.fault), None):
        raise DataError(fault)
    return _firsts(spans)


def sent_once(records: list[RawSpan]) -> list[RawSpan]:
    """Without what an exporter sent again. Equal records of one batch are things that were said twice."""
    return [raw for raw, first in zip(records, _firsts(records), strict=True) if raw is first]


def _was_open(span: Span | RawSpan, moment: float | None) -> bool:
    return bool(moment and span.start and span.end and span.start - _ROUNDING <= moment <= span.end)


def tells_of(raw: RawSpan, exchanges: list[Exchange]) -> bool:
    """Whether it lasted while one of these calls was made, and has the id or the words of its reply."""
    replies = [each.reply for each in exchanges if _was_open(raw, each.start)]
    words = last_words(to_span(raw, None).outputs) if replies else None
    return any(
        (reply.id and reply.id == raw.attributes.get("gen_ai.response.id"))
        or (words and words == last_words(reply.messages))
        for reply in replies
    )


def put_below(spans: list[Span], calls: list[Span]) -> None:
    """Put each proxied call below the span that it was made in, and empty the spans that retell it."""
    models = [(span, last_words(span.outputs)) for span in spans if span.role == "model"]
    said = [last_words(call.outputs) for call in calls]
    # These were timed by another machine's clock, or are of calls that went to another server.
    apart = [pair for pair in models if not any(_was_open(pair[0], call.start) for call in calls)]
    for call, words in zip(calls, said, strict=True):
        during = [(span, own) for span, own in models if _was_open(span, call.start)]
        twins = [span for span, own in during if own and own == words]
        if not twins and (pair := next((each for each in apart if words and each[1] == words), None)):
            apart.remove(pair)
            twins, call.start, call.end = [pair[0]], pair[0].start, pair[0].end
        # A span may hold no text, or word the reply in its own way.
        twins = twins or [span for span, own in during if not own or own not in said]
        around = twins or [span for span in spans if _was_open(span, call.start)]
        if around:
            call.parent = min(around, key=lambda span: abs((span.end or 0) - (call.end or 0))).id
        for span in twins + [span for span, own in during if not own]:
            span.role, span.inputs, span.outputs, span.error = "other", [], [], None


def agent_above(call: Span, by_id: dict[str, Span]) -> str | None:
    seen, parent = set(), call.parent
    while parent not in seen and (span := by_id.get(parent or "")):
        if name := span.agent or (span.name if span.role == "agent" else None):
            return name
        seen.add(parent)
        parent = span.parent
    return None
