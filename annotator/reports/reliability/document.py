"""The reliability report as people read it."""

from annotator.model.text import counted
from annotator.model.traces.trace import Run
from annotator.reports.comparison.wording import examples
from annotator.reports.reliability.measure import Reliability
from annotator.reports.render.charts import Estimate, IntervalChart
from annotator.reports.render.document import Bar, Block, Document, Number, Section, Table

_REASONS = {
    "no_task_id": "with no task id",
    "duplicate": "sharing a task and a repeat number",
    "unknown_outcome": "with an unknown outcome",
}


def _tasks_of(runs: list[Run]) -> str:
    names = [run.task_id for run in runs if run.task_id is not None]
    return f" ({'task' if len(set(names)) == 1 else 'tasks'} {examples(names)})" if names else ""


def _summary(result: Reliability) -> list[Block]:
    repeated = [task for task in result.tasks if len(task.runs) > 1]
    size = f"{counted(result.runs, 'run')} of {counted(len(result.tasks), 'task')}."
    if not result.tasks:
        opening = "No run with a task id and a known outcome is left to count."
    elif not repeated:
        opening = f"{size} No task was run twice, so only the success rate can be measured."
    else:
        always = sum(task.successes == len(task.runs) for task in repeated)
        never = sum(not task.successes for task in repeated)
        opening = (
            f"{size} Of the {len(repeated):,} run more than once, {always:,} always succeeded,"
            f" {never:,} always failed, and {len(result.flaky):,} did both."
        )
    return [
        opening,
        *(
            f"Left out: {counted(len(runs), 'run')} {_REASONS[reason]}{_tasks_of(runs)}."
            for reason, runs in result.left_out.items()
            if runs
        ),
    ]


def _curve(result: Reliability) -> list[Block]:
    note = "pass^k is the chance that all of k runs of a task succeed; pass@k, that at least one does."
    if result.curve[-1].tasks < len(result.tasks):
        note += " Each row leaves out tasks with fewer than k runs, so the rows cover different tasks."
    rows = [(at.k, Number(at.pass_hat_k, 3), Number(at.pass_at_k, 3), at.tasks) for at in result.curve]
    estimates = [
        Estimate(f"k = {at.k}", value, series=series)
        for at in result.curve
        for series, value in (("pass^k", at.pass_hat_k), ("pass@k", at.pass_at_k))
    ]
    return [
        Table(("k", "pass^k", "pass@k", "Tasks"), rows, note=note),
        IntervalChart("All of k runs succeed, or at least one", "Chance", estimates, percent=True),
    ]


def _flaky(result: Reliability) -> Table:
    rows = [
        (task.task_id, task.successes, len(task.runs), Bar(task.successes / len(task.runs)))
        for task in result.flaky
    ]
    traced = any(task.traces for task in result.flaky)
    note = "Add --label to read and tag their traces." if traced else ""
    return Table(("Task", "Successes", "Runs", ""), rows, note=note)


def reliability_document(result: Reliability) -> Document:
    sections = [Section(_summary(result))]
    if result.tasks:
        sections.append(Section(_curve(result), "Success over k runs"))
    if result.flaky:
        sections.append(Section([_flaky(result)], "Flaky tasks"))
    return Document(f"Reliability of {result.collection}", sections)
