"""AgentRewardBench's ratings of whole runs. The file has no trajectories, so each run gets a placeholder.

`Unsure` leaves a mode unknown. Optimality 1, 2 and 3 become `suboptimal` with severity high, medium and low,
and a 4 is no label.
"""

from collections.abc import Iterable

from annotator.importers.labels.request import Request
from annotator.importers.tables.table import SourceTable, TableRow
from annotator.model.errors import DataError, arg
from annotator.model.identity import trace_id
from annotator.model.reviews.review import Label, Review, Severity
from annotator.model.taxonomies.taxonomy import bundled_taxonomy
from annotator.model.text import counted, one_line
from annotator.model.traces.trace import PLACEHOLDER, Part, Step, Trace

NAME = "agentrewardbench"
_ITEM = ("benchmark", "model_name", "task_id")
_COLLECTION = "agentrewardbench-placeholders"
_CREDIT = "AgentRewardBench (McGill NLP, github.com/McGill-NLP/agent-reward-bench)"
# Part of every placeholder's id, so it must never change.
_NOTICE = "Placeholder: AgentRewardBench's label file rates this run, but does not hold its steps."
_YES_NO = {"yes": True, "no": False}
#: Each column's mode, and whether each answer marks it. A severity marks it too.
_QUESTIONS: dict[str, tuple[str, dict[str, bool | Severity]]] = {
    "trajectory_success": ("success", {"successful": True, "unsuccessful": False}),
    "trajectory_side_effect": ("side-effect", {**_YES_NO}),
    "trajectory_looping": ("looping", {**_YES_NO}),
    "trajectory_optimality": (
        "suboptimal",
        {
            "1. complete failure": "high",
            "2. suboptimal": "medium",
            "3. somewhat optimal": "low",
            "4. completely optimal": False,
        },
    ),
}


def _placeholder(row: TableRow) -> Trace:
    """It has no agent's step and no outcome, so no export makes a row of it."""
    benchmark, model, task = (row.cells[key] for key in _ITEM)
    name = f"{benchmark}:{model}:{task}"
    step = Step("system", [Part("text", _NOTICE)], "system")
    trace = Trace([step], name, name, task_id=task, model=model, format=PLACEHOLDER)
    trace.metadata = {key: row.cells[key] for key in ("benchmark", "exp_name") if key in row.cells}
    trace.id = trace_id(trace)
    return trace


def _review(row: TableRow, trace: Trace, taxonomy: str, request: Request) -> Review:
    review = Review(
        trace.id,
        row.cells["annotator_name"],
        kind=request.kind,
        status="complete",
        taxonomies=(taxonomy,),
        whole_trace=True,
        selection="imported",
        source=_CREDIT,
    )
    for column, (mode, answers) in _QUESTIONS.items():
        code, given = f"{NAME}:{mode}", row.cells.get(column, "unsure")
        if given.casefold() == "unsure":
            review.unsure += (code,)
        elif given.casefold() not in answers:
            raise DataError(
                f"{column} {one_line(given, 80)!r} should be one of: {', '.join(answers)}, unsure"
            )
        elif answer := answers[given.casefold()]:
            review.add(Label(code, taxonomy, severity=None if answer is True else answer, original=given))
    return review


def read_rows(table: SourceTable, rows: Iterable[TableRow], request: Request) -> list[Review]:
    if request.listed_steps_only:
        raise DataError(f"{table.where}: {arg('listed_steps_only')} needs a step column, and there is none")
    taxonomy = bundled_taxonomy(NAME).key
    reviews: dict[str, Review] = {}
    traces: dict[str, Trace] = {}
    for row in rows:
        with table.faults.at(row.line):
            if missing := [key for key in ("annotator_name", *_ITEM) if key not in row.cells]:
                raise DataError(f"{missing[0]} is missing")
            trace = _placeholder(row)
            review = _review(row, traces.setdefault(trace.id, trace), taxonomy, request)
            if reviews.setdefault(review.id, review) != review:
                raise DataError("an earlier row has other answers from this annotator about this run")
    table.faults.raise_if_any()
    request.placeholders.extend((_COLLECTION, trace) for trace in traces.values())
    request.warn(
        f"{table.where}: the file has no steps, so its labels go on {counted(len(traces), 'placeholder')}"
        f" in the collection {_COLLECTION}"
    )
    return list(reviews.values())
