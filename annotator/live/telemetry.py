"""Receiving OTLP/HTTP."""

import json

from annotator.importers.spans.envelopes import RawSpan, raw_spans
from annotator.importers.spans.protobuf import message_records

SIGNALS = ("traces", "logs", "metrics")


def spans_in(body: bytes, *, is_json: bool) -> list[RawSpan]:
    """Raises one of `MALFORMED`."""
    records = [json.loads(body)] if is_json else message_records(body)
    return [span for record in records if record for span in raw_spans(record)]
