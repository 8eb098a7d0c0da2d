"""AgentProcessBench: OpenAI chats whose assistant messages people have rated."""

from collections.abc import Iterator
from typing import Any

from annotator.importers.chat.conversations import conversation_trace
from annotator.importers.contract import Fit, Format, read_each
from annotator.importers.files.json_records import JsonRecord
from annotator.importers.files.source import Source
from annotator.importers.items import Item, Notice, TraceItem
from annotator.importers.values import as_id, as_object, as_whole_number, dig, has_keys
from annotator.model.errors import DataError
from annotator.model.reviews.review import Label, Review
from annotator.model.taxonomies.taxonomy import Taxonomy, bundled_taxonomy
from annotator.model.traces.step_ranges import ranges_of
from annotator.model.traces.trace import Trace

NAME = "agentprocessbench"
_CREDIT = "AgentProcessBench (RUCBM, github.com/RUCBM/AgentProcessBench)"
_MODES = {1: "correct", 0: "neutral", -1: "incorrect"}
_TASK_KEYS = ("data_source", "query_index")


def _detect(source: Source) -> Fit:
    fits = any(has_keys(record, "messages", "sample_index", *_TASK_KEYS) for record in source.sample)
    return Fit.SPECIFIC if fits else Fit.NO


def _rating(value: Any, what: str) -> int | None:
    rating = as_whole_number(value, what)
    if rating is not None and rating not in _MODES:
        raise DataError(f"{what} should be 1, 0 or -1, not {rating}")
    return rating


def rated_review(
    trace: Trace, annotator: str, taxonomy: Taxonomy, ratings: Any, final: Any, reasons: Any = None
) -> Review:
    """A completed review of just the steps that have a rating."""
    review = Review(
        trace.id,
        annotator,
        status="complete",
        taxonomies=(taxonomy.key,),
        selection="imported",
        source=_CREDIT,
    )
    for key, value in as_object(ratings or {}, "step_labels").items():
        step = as_whole_number(key, "a key of step_labels")
        if step is None or not 0 <= step < len(trace.steps):
            raise DataError(f"step_labels names step {step}, but the steps are 0 to {len(trace.steps) - 1}")
        if (rating := _rating(value, f"the label of step {step}")) is not None:
            note = as_id(dig(reasons, "steps", key))
            review.add(Label(f"{NAME}:{_MODES[rating]}", taxonomy.key, step, note=note, original=str(rating)))
    review.covered = ranges_of(step for label in review.labels for step in label.steps)
    # As a label on the whole trace, it would leave every step that is not at fault unknown.
    if (verdict := _rating(final, "final_label")) is not None:
        review.metadata["final_label"] = verdict
    return review


def _read_record(record: JsonRecord, taxonomy: Taxonomy) -> Iterator[Item]:
    fields = dict(as_object(record.value))
    ratings, final = fields.pop("step_labels", None), fields.pop("final_label", None)
    task_id = ":".join(str(as_id(fields[key])) for key in _TASK_KEYS)
    trace = conversation_trace(fields)
    # This is the `record_id` by which the benchmark's label files name a trace.
    trace.source_id = f"{task_id}:{as_id(fields['sample_index'])}"
    trace.task_id = trace.task_id or task_id
    item = TraceItem(trace)
    if ratings or final is not None:
        try:
            item = TraceItem(trace, [rated_review(trace, NAME, taxonomy, ratings, final)], [taxonomy])
        except DataError as error:
            yield Notice(f"{error}, so the trace's labels were left out")
    yield item


def _read(source: Source) -> Iterator[Item]:
    taxonomy = bundled_taxonomy(NAME)
    return read_each(source.records(), lambda record: _read_record(record, taxonomy))


FORMAT = Format(NAME, "AgentProcessBench, with its published step ratings", _detect, _read)
