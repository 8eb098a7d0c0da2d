"""AgentProcessBench's step ratings: people's, inside its traces, and models', in files of their own.

A model's reviews are named after it, and a failed record is a skipped review. A file without `explanations`
may be a person's, so it follows `--kind`. `final_label` stays in the review, and is not the outcome.
"""

from collections.abc import Iterable

from annotator.importers.formats.agentprocessbench import NAME, rated_review
from annotator.importers.labels.request import Request, nested, only_trace
from annotator.importers.tables.table import SourceTable, TableRow
from annotator.importers.values import as_id, dig
from annotator.model.errors import DataError
from annotator.model.reviews.review import Note, Review
from annotator.model.taxonomies.taxonomy import Taxonomy, bundled_taxonomy
from annotator.model.text import counted, one_line

_FAILED_CALL = "llm_annotate_failed"
_NOT_IMPORTED = (
    "the study does not have the trace that this labels; first run `annotator import` on the"
    " AgentProcessBench data file of the same data set"
)


def _failure(row: TableRow) -> str | None:
    comment, status = row.cells.get("comment", ""), row.cells.get("status", "done")
    if comment.startswith(_FAILED_CALL) or status.casefold() != "done":
        return one_line(comment or status)
    return None


def _review(row: TableRow, request: Request, taxonomy: Taxonomy) -> Review:
    annotator = row.cells.get("annotator") or row.cells.get("username")
    if not annotator or "record_id" not in row.cells:
        raise DataError("a record needs record_id and annotator")
    trace = only_trace(request.traces_from(row.cells["record_id"]), if_none=_NOT_IMPORTED)
    failure = _failure(row)
    if failure is None:
        reasons = nested(row, "explanations")
        final = row.cells.get("final_label")
        review = rated_review(trace, annotator, taxonomy, nested(row, "step_labels"), final, reasons)
        if remarks := list(filter(None, (as_id(dig(reasons, "final")), row.cells.get("comment")))):
            review.add(Note(None, "\n".join(remarks)))
        return review
    review = rated_review(trace, annotator, taxonomy, None, None)
    review.status, review.skip_reason = "skipped", failure
    return review


def read_rows(table: SourceTable, rows: Iterable[TableRow], request: Request) -> list[Review]:
    """A record that was rated again takes its last rating that did not fail."""
    taxonomy = bundled_taxonomy(NAME)
    reviews: dict[str, Review] = {}
    models = set()
    repeats = 0
    for row in rows:
        with table.faults.at(row.line):
            review = _review(row, request, taxonomy)
            # People's exports have the same layout, but only the model runner writes these.
            if "explanations" in row.cells or row.cells.get("comment", "").startswith(_FAILED_CALL):
                models.add(review.annotator)
            repeats += review.id in reviews
            if review.status == "complete" or review.id not in reviews:
                reviews[review.id] = review
    for review in reviews.values():
        review.kind = "model" if review.annotator in models else request.kind
    if people := sorted({review.annotator for review in reviews.values() if review.kind == "human"}):
        names = one_line(", ".join(people))
        request.warn(f"{table.where}: nothing marks {names} as a model; if it is one, add --kind model")
    if repeats:
        request.warn(f"{table.where}: {counted(repeats, 'repeated record')}; the last finished one counts")
    if failed := sum(review.status == "skipped" for review in reviews.values()):
        request.warn(f"{table.where}: {counted(failed, 'record')} failed or unfinished, and left unknown")
    return list(reviews.values())
