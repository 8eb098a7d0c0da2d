"""The report on a critic, in words, tables and charts."""

from collections.abc import Iterator
from dataclasses import replace

from annotator.model.critics.targets import TARGETS
from annotator.model.errors import arg
from annotator.model.text import counted
from annotator.reports.critic.result import ALL, POOLED, USUAL_THRESHOLD, Benefit, CriticAssessment
from annotator.reports.critic.standing import standing_table, verdict
from annotator.reports.render.charts import Axis, Guide, Line, LineChart, Mark
from annotator.reports.render.document import Block, Cell, Document, Interval, Number, Section, Table
from annotator.reports.render.units import Points, rough_note, share_of
from annotator.reports.render.wording import ANECDOTE, percent
from annotator.stats.calibration import BINS, FEWEST_TASKS
from annotator.stats.triggering import Trigger

#: With fewer tasks than this, an interval is marked as rough.
_ENOUGH_TASKS = 20
_THRESHOLD_AXIS = Axis("Threshold", limits=(0, 1))
_TIMING = (
    "Step, Share and Left are medians over the failing runs where it fires: the step where it first does, the"
    " share of agent steps taken by then, and the agent steps left. Late counts the runs with none left,"
    " which cannot recover."
)


def _place(split: str) -> str:
    return {ALL: "all the scores", POOLED: "validation and test together"}.get(split, f"the {split} split")


def _headline(result: CriticAssessment) -> str:
    ranking, tasks = result.standing.ranking, counted(result.splits[result.assessed_on].tasks, "task")
    if result.assessed_on == "train":
        return (
            "The critic was trained on every labelled step here, so none can show how good it is. See the"
            " cross-validation that `annotator train` prints, or label tasks that it was not trained on."
        )
    if not result.enough_tasks:
        if "test" in result.splits and "validation" in result.splits:
            tasks += f" in test and {result.splits['validation'].tasks:,} in validation"
        return (
            f"There are too few {'' if result.assessed_on == ALL else 'held-out '}tasks for a figure"
            f" ({tasks}): it takes {FEWEST_TASKS} tasks with each label."
        )
    if result.target == "root-cause":
        first, three = (Number(share, 0, percent=True) for share in (ranking.top1, ranking.top3))
        figure = f"the root cause is the first guess in {first} of runs and among the first three in {three}"
    else:
        figure = f"AUROC is {Number(ranking.auroc)}"
        figure += f"; {result.reason}" if result.reason else f" (95% interval {Interval(ranking.interval)})"
    return f"On {_place(result.assessed_on)} ({tasks}), {figure}. {verdict(result.standing)}"


def _baselines(result: CriticAssessment) -> list[Block]:
    """Left out where the headline gives no figure, unless no other table has the guesses."""
    table = standing_table(result.standing, result.target)
    if result.assessed_on == "train" or not result.enough_tasks:
        mark = "training rows" if result.assessed_on == "train" else "too few tasks"
        marked = replace(table, columns=[f"Scored by ({mark})", *table.columns[1:]])
        return [marked] if result.target == "root-cause" else []
    if "task_text" in result.standing.baselines:
        return [table]
    return [table, "Without a study there is no task text, so that baseline is left out."]


def _answer(result: CriticAssessment) -> list[str]:
    return [
        _headline(result),
        f"{counted(result.rows, 'score')} of whether {TARGETS[result.target]}, against labels from the"
        f" {result.labels_from}."
        + (f" Left out for an unknown label: {result.unknown:,}." if result.unknown else ""),
    ]


def _summary(result: CriticAssessment) -> Section:
    rows: list[list[Cell]] = [
        [
            name,
            each.tasks,
            each.rows,
            percent(each.failures / each.rows),
            Number(each.auroc, rough=each.tasks <= ANECDOTE),
            Interval(each.interval, rough=each.tasks < _ENOUGH_TASKS)
            if each.enough_tasks
            else "too few tasks",
            Number(each.calibration.brier, 3),
            Number(each.calibration.ece, 3),
        ]
        for name, each in result.splits.items()
    ]
    note = (
        f"A row is a scored step, so long runs weigh more. Label 1 means that {TARGETS[result.target]}."
        f" AUROC 0.5 is chance; its interval is over tasks, and rough (~) with fewer than {_ENOUGH_TASKS}."
        " Brier is the scores' mean squared error, and ECE how far they are from the real rates, over"
        f" {BINS} bins of equal width: lower is better."
    )
    columns = ["Split", "Tasks", "Rows", "Label 1", "AUROC", "95% interval", "Brier", "ECE"]
    return Section([*_answer(result), *result.warnings, Table(columns, rows, note=note), *_baselines(result)])


def _calibration(result: CriticAssessment) -> Section:
    temperature, curves = result.temperature, {"As scored": result.splits[result.assessed_on].calibration}
    if temperature.value is None:
        finding = f"No temperature was fitted to rescale the scores: {temperature.reason}."
    else:
        finding = f"The temperature fitted on validation, to rescale the scores, is {temperature.value:.2f}"
        if after := temperature.after:
            test = result.splits["test"]
            if result.assessed_on == "test":
                curves["With temperature"] = after
            finding += (
                f". On test ({counted(test.tasks, 'task')}), it takes ECE from {test.calibration.ece:.3f} to"
                f" {after.ece:.3f} and Brier from {test.calibration.brier:.3f} to {after.brier:.3f}. It"
                " leaves the ranking as it is."
            )
        else:
            finding += f", but {temperature.reason}."
    rows: list[list[Cell]] = [
        [
            name,
            f"{each.low:.1f} to {each.high:.1f}",
            each.rows,
            percent(each.mean_score),
            share_of(each.rows, each.failure_rate),
        ]
        for name, curve in curves.items()
        for each in curve.bins
    ]
    lines = [
        Line(name, [(each.mean_score, each.failure_rate) for each in curve.bins], dots=True)
        for name, curve in curves.items()
    ]
    chart = LineChart(
        f"Reliability on {_place(result.assessed_on)}",
        Axis("Mean score in the bin", percent=True, limits=(0, 1)),
        Axis("Rows with label 1", percent=True, limits=(0, 1)),
        lines,
        diagonal="Perfect calibration",
    )
    table = Table(
        ["Scores", "Bin", "Rows", "Mean score", "Label 1"],
        rows,
        grouped=True,
        note=rough_note(rows, "steps"),
    )
    return Section([finding, chart, table], "Calibration")


def _gain(trigger: Trigger) -> float:
    return 100 * (trigger.net_effect or 0)


def _setting(trigger: Trigger, runs: dict[str, int]) -> dict[str, Cell]:
    return {
        "Threshold": Number(trigger.threshold),
        "Minimum step": trigger.min_step,
        "Fires in failing": share_of(runs["failing"], trigger.fires_in_failing),
        "Fires in succeeding": share_of(runs["succeeding"], trigger.fires_in_succeeding),
    }


def _result(trigger: Trigger) -> dict[str, Cell]:
    return {
        **({} if trigger.net_effect is None else {"Net effect (points)": Number(_gain(trigger), 1)}),
        "Step": Number(trigger.first_step, 1),
        "Share": Number(trigger.first_share, 0, percent=True),
        "Left": Number(trigger.steps_left, 1),
        "Late": trigger.too_late,
    }


def _table(rows: list[dict[str, Cell]], note: str = "") -> Table:
    return Table(list(rows[0]), [list(row.values()) for row in rows], note=note)


def _triggering(result: CriticAssessment) -> Section:
    runs, best = result.runs, result.effect.best if result.effect else None
    threshold, min_step = (best.threshold, best.min_step) if best else (USUAL_THRESHOLD, 0)
    by_threshold = [each for each in result.sweep if each.min_step == min_step]
    by_step = [each for each in result.sweep if each.threshold == threshold]
    curves = {
        "Failing runs": [(each.threshold, each.fires_in_failing) for each in by_threshold],
        "Succeeding runs": [(each.threshold, each.fires_in_succeeding) for each in by_threshold],
    }
    lines = [
        Line(name, known, dots=True)
        for name, points in curves.items()
        if (known := [(x, y) for x, y in points if y is not None])
    ]
    blocks: list[Block] = [
        "The critic fires in a run if a scored step, from the minimum step on, is above the threshold."
        " Thresholds apply to the file's scores, without the temperature."
        f" Runs in {_place(result.assessed_on)}: {runs['failing']:,} failing and"
        f" {runs['succeeding']:,} succeeding."
        + (f" Left out for an unknown outcome: {runs['unknown']:,}." if runs["unknown"] else ""),
        LineChart(
            f"Runs in which it fires, from step {min_step} on",
            _THRESHOLD_AXIS,
            Axis("Share of runs", percent=True, limits=(0, 1)),
            lines,
        ),
        _table([_setting(each, runs) | _result(each) for each in by_threshold], _TIMING),
        f"By minimum step, at the threshold {threshold:.2f} (--json has every combination):",
        _table([_setting(each, runs) | _result(each) for each in by_step]),
    ]
    return Section(blocks, "When it fires")


def _beside_always(result: CriticAssessment, benefit: Benefit) -> str:
    if benefit.best is None or not benefit.beats_always:
        rival = "always intervening" if _gain(benefit.always) > 0 else "never firing"
        return f"The critic does no better than {rival}."
    doubts = {
        "these are training rows": result.assessed_on == "train",
        "there are too few tasks": not result.enough_tasks,
        "its scores do not beat the baselines": not result.standing.beats_baseline,
        "the setting was picked on these runs": benefit.chosen_on == result.assessed_on,
    }
    lead = f"{_gain(benefit.best) - _gain(benefit.always):.1f} points"
    if doubt := next((why for why, holds in doubts.items() if holds), None):
        return f"The critic is not shown to do better than always intervening: {lead} ahead, but {doubt}."
    return f"The critic does better than always intervening, by an estimated {lead}."


def _best_setting(result: CriticAssessment, benefit: Benefit) -> str:
    if (best := benefit.best) is None:
        return f"On {_place(benefit.chosen_on)}, no setting is estimated to do better than never firing."
    same = benefit.chosen_on == result.assessed_on
    shown_on = ", flattered by being picked there" if same else f" on {_place(result.assessed_on)}"
    return (
        f"The best setting on {_place(benefit.chosen_on)} is the threshold {best.threshold:.2f} from step"
        f" {best.min_step} on: an estimated {Points(best.net_effect)}{shown_on}."
    )


def _net_effect(result: CriticAssessment, benefit: Benefit) -> Section:
    best, always, finding = benefit.best, benefit.always, _best_setting(result, benefit)
    marks, settings = [], {"Always intervene": always}
    if best is not None:
        marks.append(Mark(f"Best on {_place(benefit.chosen_on)}", best.threshold, _gain(best)))
        settings = {"The best setting": best} | settings
    finding += f" Always intervening, from step {always.min_step} on, gives {_gain(always):+z.1f} points."
    guides = [Guide(0, "Never firing"), Guide(_gain(always), "Always intervene")]
    lines = [
        Line(
            f"From step {step} on",
            [(each.threshold, _gain(each)) for each in result.sweep if each.min_step == step],
        )
        for step in sorted({0, best.min_step if best else 0})
    ]
    chart = LineChart(
        f"Estimated net effect on {_place(result.assessed_on)}",
        _THRESHOLD_AXIS,
        Axis("Change in success rate (points)", guides=guides),
        lines,
        marks,
    )
    assumptions = [f"{number}. {text}" for number, text in enumerate(benefit.assumptions, 1)]
    table = _table([{"Setting": name, **_result(each)} for name, each in settings.items()])
    blocks: list[Block] = [finding, _beside_always(result, benefit), table, chart]
    return Section([*blocks, "What this estimate assumes:", *assumptions], "Net effect")


def _brief(result: CriticAssessment) -> Iterator[Block]:
    yield from _answer(result)
    tables = [block for block in _baselines(result) if isinstance(block, Table)]
    yield from (replace(table, note="") if result.effect else table for table in tables)
    yield from result.warnings
    if benefit := result.effect:
        yield f"{_best_setting(result, benefit)} {_beside_always(result, benefit)}"
        yield benefit.rates_origin
        yield "This is an estimate with no interval. To test a setting, run `annotator pilot`."
    elif result.sweep and result.enough_tasks and result.assessed_on != "train":
        yield f"To find the best threshold, add {arg('recovery_rate')} and {arg('disruption_rate')}."
    elif result.labels_from == "study":
        yield "To label the traces that it scores highest, add --label."


def document(result: CriticAssessment) -> Document:
    sections = [_summary(result), _calibration(result)]
    if result.sweep:
        sections.append(_triggering(result))
    if result.effect:
        sections.append(_net_effect(result, result.effect))
    return Document("Critic scores", sections, brief=_brief(result))
