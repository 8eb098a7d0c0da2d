"""The reliability report as people read it."""

from collections.abc import Iterable, Iterator

from annotator.model.text import counted
from annotator.model.traces.trace import Run
from annotator.reports.reliability.measure import Reliability
from annotator.reports.render.charts import Estimate, IntervalChart
from annotator.reports.render.document import Bar, Block, Document, Section, Table
from annotator.reports.render.units import BRIEF_ROWS, rough_note, share_of
from annotator.reports.render.wording import ANECDOTE, ATTACH_ADVICE, command, examples, judged_note, percent

_REASONS = {
    "no_task_id": "with no task id",
    "duplicate": "sharing a task and a repeat number",
    "unknown_outcome": "with an unknown outcome",
}


def _tasks_of(runs: list[Run]) -> str:
    names = [run.task_id for run in runs if run.task_id is not None]
    return f" ({'task' if len(set(names)) == 1 else 'tasks'} {examples(names)})" if names else ""


def warnings(result: Reliability) -> Iterator[str]:
    return judged_note(result.judged_outcomes)


def _summary(result: Reliability) -> Iterator[str]:
    size = f"{counted(result.runs, 'run')} of {counted(result.tasks, 'task')}."
    if result.reason:
        yield f"{result.reason.capitalize()}."
    elif not result.repeated:
        yield f"{size} No task was run twice, so only the success rate can be measured."
    else:
        most = min(len(task.runs) for task in result.repeated)
        k = max(each for each in result.tasks_used if each <= most)
        if len(result.repeated) > ANECDOTE:
            yield (
                f"One run succeeds {percent(result.pass_hat_k[1])} of the time, and {k} runs of a task all"
                f" succeed {percent(result.pass_hat_k[k])} of the time."
            )
        always = sum(task.successes == len(task.runs) for task in result.repeated)
        never = sum(not task.successes for task in result.repeated)
        yield (
            f"{size} Of the {len(result.repeated):,} run more than once, {always:,} always succeeded,"
            f" {never:,} always failed, and {len(result.flaky):,} did both (flaky)."
        )
    yield from warnings(result)
    for reason, runs in result.unused.items():
        if runs:
            yield f"Left out: {counted(len(runs), 'run')} {_REASONS[reason]}{_tasks_of(runs)}."
    if result.unused["no_task_id"] or result.unused["unknown_outcome"]:
        yield f"To count them, {ATTACH_ADVICE}."


def _table(result: Reliability, ks: Iterable[int]) -> Table:
    note = "pass^k is the chance that all of k runs of a task succeed; pass@k, that at least one does."
    used = result.tasks_used
    if min(used.values()) < result.tasks:
        note += " Each row leaves out tasks with fewer than k runs, so the rows cover different tasks."
    rows = [
        (k, share_of(used[k], result.pass_hat_k[k]), share_of(used[k], result.pass_at_k[k]), used[k])
        for k in ks
    ]
    return Table(("k", "pass^k", "pass@k", "Tasks"), rows, note=rough_note(rows, "tasks", note))


def _curve(result: Reliability) -> Iterator[Block]:
    used, curves = result.tasks_used, {"pass^k": result.pass_hat_k, "pass@k": result.pass_at_k}
    yield _table(result, used)
    estimates = [Estimate(f"k = {k}", curves[name][k], series=name) for k in used for name in curves]
    yield IntervalChart("All of k runs succeed, or at least one", "Chance", estimates, percent=True)


def _flaky(result: Reliability) -> Table:
    rows = [
        (each.task_id, each.successes, each.runs, Bar(each.successes / each.runs)) for each in result.flaky
    ]
    note = "Add --label to read and tag their traces." if any(task.traces for task in result.flaky) else ""
    return Table(("Task", "Successes", "Runs", ""), rows, note=note)


def _brief(result: Reliability) -> Iterator[Block]:
    yield from _summary(result)
    ks = list(result.tasks_used)
    if len(ks) > BRIEF_ROWS:
        ks = [*[k for k in ks[:-1] if k.bit_count() == 1][: BRIEF_ROWS - 1], ks[-1]]
    yield _table(result, ks)
    if any(task.traces for task in result.flaky):
        yield "To read and tag the flaky tasks' traces:"
        yield command("reliability", result.collection, "--label", collection=None)
    elif result.flaky:
        yield f"Flaky: {examples(task.task_id for task in result.flaky)}."


def document(result: Reliability) -> Document:
    curve = Section(_curve(result) if result.tasks else (), "Success over k runs")
    sections = [Section(_summary(result)), curve, Section([_flaky(result)], "Flaky tasks")]
    return Document(
        f"Reliability of {result.collection}", sections, brief=_brief(result) if result.repeated else ()
    )
