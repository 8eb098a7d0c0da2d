"""MAST-Data: raw logs of seven systems, labelled per trace by people (one file) or by a model (the other).

Labels become whole-trace reviews by `mast-annotator-1` to `-3` (people, matched by title and round) or
`mast-judge` (a model). The full file's `trace.key` is the collection. A log that cannot be cut is one step.
"""

from collections.abc import Iterator
from typing import Any

from annotator.importers.contract import Fit, Format, read_each
from annotator.importers.files.json_records import JsonRecord
from annotator.importers.files.source import Source
from annotator.importers.formats import ag2, appworld, chatdev, hyperagent, magentic_one, metagpt, openmanus
from annotator.importers.formats.mast_data.embedded import read_embedded
from annotator.importers.formats.mast_data.votes import human_reviews, judge_review, taxonomies
from annotator.importers.items import Item, Notice, TraceItem
from annotator.importers.values import as_id, as_object, as_text, has_keys
from annotator.model.errors import DataError
from annotator.model.reviews.review import Review

_LOGS = [module.FORMAT for module in (ag2, appworld, chatdev, hyperagent, magentic_one, metagpt, openmanus)]
#: By `mas_name`. The human-labelled file names Magentic-One's runs after their benchmark.
_FORMATS = {one.name: one for one in _LOGS} | dict.fromkeys(("magentic", "gaia"), magentic_one.FORMAT)
_KEPT_APART = (
    "MAST-Data's 3.2 and 3.3 differ from the paper's or are unconfirmed, so its reviews leave those two "
    "unsure; their votes, and those on dropped draft modes, are modes of the mast-data taxonomy"
)


def _detect(source: Source) -> Fit:
    return Fit.CERTAIN if has_keys(source.first, "mas_name", "trace") else Fit.NO


def _take_reviews(fields: dict[str, Any]) -> list[Review]:
    reviews = human_reviews(fields.pop("annotations", None), as_text(fields.pop("round", None)))
    if (annotation := fields.pop("mast_annotation", None)) is not None:
        reviews.append(judge_review(annotation))
    return reviews


def _read_record(record: JsonRecord) -> Iterator[Item]:
    fields = dict(as_object(record.value))
    reviews = _take_reviews(fields)
    log = fields.pop("trace")
    if has_keys(log, "key", "trajectory"):
        fields |= log
        log = fields.pop("trajectory")
    if not (text := as_text(log)).strip():
        raise DataError("its trace is empty")
    system, key = as_text(fields.pop("mas_name")), as_id(fields.pop("key", None))
    inner, warnings = read_embedded(text, _LOGS, _FORMATS.get(system.lower()))
    trace = inner.trace
    number = as_id(fields.pop("trace_id", None))
    group = key or "_".join(filter(None, (system, as_id(fields.get("benchmark_name")))))
    if trace.source_id:
        fields["run_id"] = trace.source_id
    trace.name, trace.format = "", None
    trace.source_id = None if number is None else f"{group}/{number}"
    trace.system = trace.system or system or None
    trace.model = as_id(fields.pop("llm_name", None)) or trace.model
    trace.metadata |= fields
    for review in reviews:
        # The remarks inside a log do not say whose they are.
        for remarks in inner.reviews:
            review.metadata |= remarks.metadata
    if unmapped := {title for review in reviews for title in review.metadata.get("unmapped", ())}:
        warnings.append(
            f"votes on unknown modes are kept only as review metadata: {', '.join(sorted(unmapped))}"
        )
    for warning in warnings:
        yield Notice(f"{trace.source_id or group}: {warning}")
    yield TraceItem(trace, reviews or inner.reviews, taxonomies() if reviews else (), collection=key)


def _read(source: Source) -> Iterator[Item]:
    told = False
    for item in read_each(source.records(), _read_record):
        if not told and isinstance(item, TraceItem) and item.taxonomies:
            told = True
            yield Notice(_KEPT_APART)
        yield item


FORMAT = Format("mast-data", "MAST-Data, with its published labels", _detect, _read)
