"""OpenTelemetry spans with GenAI or OpenInference attributes, in any of the usual envelopes.

- A step's locator is its span id. A call recorded by two instrumentations appears once, and plumbing such as
  HTTP makes no step. Choices after the first are the step's `other_choices`. If the model was told something
  else of a failed call than its span says, that is its `given_to_model`.
- Graders, and all below them, make no steps: an `EVALUATOR` span, a LangSmith evaluator's run, and a child
  span that is no call and has `gen_ai.evaluation.name` or `evaluator_name`.
- The metadata `attributes` holds up to 200 attributes of up to 1,000 characters, but no prompts or answers.
  MLflow's tags and automatic assessments are among them, and people's are left out.
- In LangGraph the speaker is the agent's name, or else the innermost node that is not a stock one such as
  `tools`. A tool that returns `Command(goto=...)` is a handoff, as is Google ADK's `transfer_to_agent`.
"""

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any

from annotator.importers.contract import MALFORMED, Fit, Format, cause_of
from annotator.importers.files.json_records import JsonRecord
from annotator.importers.files.source import Source
from annotator.importers.items import Broken, Item, Notice
from annotator.importers.joining import Joining, Piece
from annotator.importers.spans.envelopes import STREAMED, holds_spans, raw_spans
from annotator.importers.spans.gaps import capture_setting, with_gaps
from annotator.importers.spans.protobuf import is_protobuf, protobuf_records
from annotator.importers.spans.recordings import first_rows, rows_in
from annotator.importers.spans.telemetry import differ, trace_from_records
from annotator.model.text import counted


def _detect(source: Source) -> Fit:
    return Fit.SPECIFIC if any(map(holds_spans, first_rows(source))) or is_protobuf(source) else Fit.NO


def _pieces(source: Source) -> Iterator[Piece | Item]:
    records: Iterable[tuple[Any, int | None]] = ((one.value, one.line) for one in rows_in(source, STREAMED))
    for record, line in zip(protobuf_records(source), repeat(None)) if is_protobuf(source) else records:
        try:
            for raw in raw_spans(record):
                value = Broken(f"{raw.fault}, so trace {raw.trace} was left out", line) if raw.fault else raw
                yield Piece(raw.trace, f"log {raw.id}" if raw.is_log else raw.id, value, line)
        except MALFORMED as error:
            yield Broken(cause_of(error), line)


def _traces(records: Iterable[JsonRecord]) -> Iterator[Item]:
    skipped = 0
    for record in records:
        trace_id, spans = record.value
        try:
            item = trace_from_records(spans)
        except MALFORMED as error:
            yield Broken(f"trace {trace_id}: {cause_of(error)}")
            continue
        if item is None:
            skipped += 1
        else:
            yield item
    if skipped:
        known = "GenAI, OpenInference, OpenLLMetry, MLflow, Langfuse, Monocle or the Vercel AI SDK"
        yield Notice(
            f"skipped {counted(skipped, 'trace')} with no model or tool call, other than a grader's,"
            f" in a convention that is known ({known})"
        )


_READ = Joining(_pieces, lambda records: with_gaps(_traces(records), capture_setting), differ)
FORMAT = Format("opentelemetry", "OpenTelemetry spans and logs, and MLflow traces", _detect, _READ)
