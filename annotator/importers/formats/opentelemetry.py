"""OpenTelemetry spans with GenAI or OpenInference attributes, in any of the usual envelopes."""

from collections.abc import Iterator

from annotator.importers.contract import MALFORMED, Fit, Format, cause_of
from annotator.importers.files.source import Source
from annotator.importers.items import Broken, Item, Notice, TraceItem
from annotator.importers.spans.envelopes import RawSpan, holds_spans, raw_spans
from annotator.importers.spans.steps import NOT_RECORDED
from annotator.importers.spans.telemetry import trace_from_records
from annotator.model.text import counted


def _detect(source: Source) -> Fit:
    return Fit.SPECIFIC if any(map(holds_spans, source.sample)) else Fit.NO


def _read(source: Source) -> Iterator[Item]:
    # An exporter writes spans as they end, so a trace may be spread over the whole file.
    traces: dict[str, list[RawSpan]] = {}
    for record in source.records():
        try:
            for raw in raw_spans(record.value):
                traces.setdefault(raw.trace, []).append(raw)
        except MALFORMED as error:
            yield Broken(cause_of(error), record.line)
    skipped = unrecorded = 0
    for trace_id in list(traces):
        try:
            trace = trace_from_records(traces.pop(trace_id))
        except MALFORMED as error:
            yield Broken(f"trace {trace_id}: {cause_of(error)}")
            continue
        if trace is None:
            skipped += 1
        else:
            unrecorded += sum(step.kind == "event" and step.content == NOT_RECORDED for step in trace.steps)
            yield TraceItem(trace)
    if skipped:
        yield Notice(f"skipped {counted(skipped, 'trace')} with no model or tool call")
    if unrecorded:
        advice = "turn on the capture of message content in the instrumentation"
        yield Notice(f"no answer is recorded for {counted(unrecorded, 'model call')}; {advice}")


FORMAT = Format("opentelemetry", "OpenTelemetry GenAI and OpenInference spans", _detect, _read)
