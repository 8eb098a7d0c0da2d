"""AgentRx's ground truth for its failed tau-bench retail runs.

Its step 1 is our step 0. Failures of one category on one step share a label, which keeps each reason.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from annotator.importers.labels.request import Request, nested, only_trace
from annotator.importers.tables.cells import identifier
from annotator.importers.tables.table import SourceTable, TableRow
from annotator.importers.values import as_id, as_list, as_object, as_text, as_whole_number
from annotator.model.errors import DataError
from annotator.model.reviews.review import Label, Note, Review, RootCause
from annotator.model.taxonomies.lookup import ModeIndex
from annotator.model.taxonomies.taxonomy import bundled_taxonomy
from annotator.model.traces.step_ranges import all_steps, ranges_of
from annotator.model.traces.trace import Trace

_CREDIT = "AgentRx (Microsoft, github.com/microsoft/AgentRx)"
_NOT_IMPORTED = (
    "the study does not have the run that this labels; first run `annotator import` on AgentRx's"
    " tau_dataset_failed.json (its labels fit no other runs, and its other data sets are not read)"
)


def _is_agentrx_copy(trace: Trace) -> bool:
    """Any tau-bench run can share a task and trial, but only AgentRx numbers the messages, from 1."""
    return all(as_id(step.metadata.get("index")) == str(at) for at, step in enumerate(trace.steps, 1))


def _joined(*texts: Any) -> str | None:
    return "\n".join(dict.fromkeys(as_text(text) for text in texts if text)) or None


def _label(failure: dict[str, Any], trace: Trace, modes: ModeIndex) -> Label:
    number = as_whole_number(failure.get("step_number"), "step_number")
    if number is None or not 1 <= number <= len(trace.steps):
        raise DataError(f"step_number should be 1 to {len(trace.steps)} for {trace.name}, not {number}")
    category = as_text(failure.get("failure_category")).strip()
    mode = modes.resolve(category)
    blamed = as_text(failure.get("failed_agent")).strip()
    spellings = {step.agent.casefold(): step.agent for step in trace.steps}
    return Label(
        mode.code,
        mode.taxonomy,
        number - 1,
        agent=spellings.get(blamed.casefold(), blamed) if blamed else None,
        note=_joined(failure.get("step_reason"), failure.get("category_reason")),
        original=category,
    )


def _add_failure(review: Review, label: Label, failure: dict[str, Any]) -> None:
    """A review holds a mode once on a step, so a second such failure joins the first."""
    earlier = review.marks.get(label.key)
    if isinstance(earlier, Label):
        label = replace(earlier, note=_joined(earlier.note, label.note))
        review.metadata.setdefault("joined_failures", []).append(failure)
    review.add(label)


def _root_cause(cause: dict[str, Any], labels: list[tuple[str | None, Label]]) -> RootCause | None:
    wanted = as_id(cause.get("failure_id"))
    if wanted is None:
        return None
    found = [label for failure_id, label in labels if failure_id == wanted]
    if len(found) != 1:
        raise DataError(f"the root cause is failure {wanted}, and {len(found)} failures have that id")
    return RootCause(found[0].steps[0], found[0].agent, _joined(cause.get("reason_for_root_cause")))


def _review(row: TableRow, request: Request, modes: ModeIndex, taxonomy: str) -> Review:
    if "trajectory_id" not in row.cells or "failures" not in row.cells:
        raise DataError("a record needs trajectory_id and failures")
    task = identifier(row.cells["trajectory_id"])
    runs = request.traces_from(f"retail-{task}-trial-{task}")
    trace = only_trace([run for run in runs if _is_agentrx_copy(run)], if_none=_NOT_IMPORTED)
    review = Review(
        trace.id,
        "agentrx",
        kind=request.kind,
        status="complete",
        taxonomies=(taxonomy,),
        selection="imported",
        source=_CREDIT,
    )
    labels = []
    for entry in as_list(nested(row, "failures"), "failures"):
        failure = as_object(entry, "a failure")
        label = _label(failure, trace, modes)
        labels.append((as_id(failure.get("failure_id")), label))
        _add_failure(review, label, failure)
    review.root_cause = _root_cause(as_object(nested(row, "root_cause") or {}, "root_cause"), labels)
    if summary := row.cells.get("failure_summary"):
        review.add(Note(None, summary))
    if request.listed_steps_only:
        review.covered = ranges_of(step for label in review.labels for step in label.steps)
    else:
        review.covered, review.whole_trace = all_steps(len(trace.steps)), True
    return review


def read_rows(table: SourceTable, rows: Iterable[TableRow], request: Request) -> list[Review]:
    taxonomy = bundled_taxonomy("agentrx")
    modes = ModeIndex(taxonomy.modes)
    reviews: dict[str, Review] = {}
    for row in rows:
        with table.faults.at(row.line):
            review = _review(row, request, modes, taxonomy.key)
            if reviews.setdefault(review.trace, review) != review:
                raise DataError("an earlier record gives this trajectory other failures")
    return list(reviews.values())
