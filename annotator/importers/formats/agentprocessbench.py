"""AgentProcessBench: OpenAI chats whose assistant messages people have rated."""

from collections.abc import Iterator

from annotator.importers.chat.conversations import conversation_trace
from annotator.importers.contract import Fit, Format, read_each
from annotator.importers.files.json_records import JsonRecord
from annotator.importers.files.source import Source
from annotator.importers.items import Item, Notice, TraceItem
from annotator.importers.labels.agentprocessbench import NAME, rated_review
from annotator.importers.values import as_id, as_object, has_keys
from annotator.model.errors import DataError
from annotator.model.taxonomies.taxonomy import Taxonomy, bundled_taxonomy

_TASK_KEYS = ("data_source", "query_index")


def _detect(source: Source) -> Fit:
    fits = any(has_keys(record, "messages", "sample_index", *_TASK_KEYS) for record in source.sample)
    return Fit.SPECIFIC if fits else Fit.NO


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
