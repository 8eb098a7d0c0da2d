"""TRAIL: OpenInference span trees, with the errors that its annotators found in a file of the same name.

Errors become a human review by `trail`, with impact as severity. Those of one category on one step share a
label, with all their text and the highest severity. One on a span that made no step moves to the nearest.
"""

import posixpath
from collections.abc import Iterator
from typing import Any

from annotator.importers.contract import MALFORMED, Fit, Format, cause_of, read_each
from annotator.importers.files.compression import without_ending
from annotator.importers.files.source import Source
from annotator.importers.items import Broken, Item, Notice
from annotator.importers.spans.envelopes import raw_spans
from annotator.importers.spans.telemetry import trace_from_records
from annotator.importers.spans.trail_labels import parse_labels, published_review
from annotator.importers.values import as_id, as_text, dig, has_keys, pick
from annotator.model.errors import DataError
from annotator.model.taxonomies.taxonomy import bundled_taxonomy

_LABEL_FOLDER = "processed_annotations_"
_LEVELS = ("../..", "..", ".")
_HINT = f"import the folder that holds both the traces and {_LABEL_FOLDER}*"


def _is_labels(source: Source) -> bool:
    return has_keys(source.first, "errors", "scores") and "spans" not in source.first


def _detect(source: Source) -> Fit:
    spans = source.first.get("spans")
    is_trace = (
        isinstance(spans, list) and bool(spans) and has_keys(spans[0], "span_attributes", "child_spans")
    )
    return Fit.CERTAIN if is_trace or (_is_labels(source) and "trace_id" in source.first) else Fit.NO


def _label_files(source: Source) -> list[Source]:
    if _is_labels(source):
        return []
    name = without_ending(posixpath.basename(source.name))
    for level in _LEVELS:
        for split in ("gaia", "swe_bench"):
            if found := source.sibling(f"{level}/{_LABEL_FOLDER}{split}/{name}"):
                return [found]
    others = (other for level in _LEVELS for other in source.siblings(level, deep=True))
    for other in others:
        folder = posixpath.basename(posixpath.dirname(other.name))
        if other.file_name == source.file_name and folder.startswith(_LABEL_FOLDER):
            return [other]
    return []


def _example(spans: list[Any]) -> dict[str, Any]:
    """The benchmark's item, which the harness logged as a function's argument."""
    waiting = list(spans)
    while waiting:
        span = waiting.pop()
        for log in span.get("logs") or []:
            if isinstance(found := pick(dig(log, "body", "function.arguments"), "example", "item"), dict):
                return found
        waiting += span.get("child_spans") or []
    return {}


def _read_trace(source: Source, document: dict[str, Any]) -> Iterator[Item]:
    spans = list(raw_spans(document))
    if fault := next((raw.fault for raw in spans if raw.fault), None):
        raise DataError(fault)
    if (item := trace_from_records(spans)) is None:
        raise DataError("no steps were found")
    trace, example = item.trace, _example(document["spans"])
    trace.source_id = as_id(document.get("trace_id")) or trace.source_id
    trace.task = as_id(pick(example, "question", "problem_statement")) or trace.task
    trace.task_id = as_id(pick(example, "task_id", "instance_id"))
    if answer := pick(example, "true_answer"):
        trace.metadata["ground_truth"] = answer
    files = _label_files(source)
    if not files:
        yield Notice(f"its published labels were not found; {_HINT}")
    for file in files:
        taxonomy = bundled_taxonomy("trail")
        try:
            labels = parse_labels(file.text())
            if (other := as_text(labels.get("trace_id"))) not in ("", trace.source_id):
                raise DataError(f"these labels are for the trace {other}, not {trace.source_id}")
            item.reviews = [published_review(labels, trace.steps, spans, taxonomy, file.warn)]
            item.taxonomies = [taxonomy]
        except MALFORMED as error:
            source.report(Broken(cause_of(error), path=file.path))
    yield item


def _read(source: Source) -> Iterator[Item]:
    if _is_labels(source):
        raise DataError(f"these are TRAIL labels without their trace; {_HINT}")
    return read_each(source.records(), lambda record: _read_trace(source, record.value))


FORMAT = Format("trail", "TRAIL, with its published errors", _detect, _read, _label_files)
