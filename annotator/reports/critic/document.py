"""The report on a critic, in words, tables and charts."""

from annotator.model.text import counted
from annotator.reports.critic.result import ALL, TARGETS, Benefit, CriticAssessment
from annotator.reports.render.charts import Axis, Guide, Line, LineChart, Mark
from annotator.reports.render.document import Block, Cell, Document, Interval, Number, Section, Table
from annotator.reports.render.wording import percent
from annotator.stats.calibration import BINS
from annotator.stats.triggering import Trigger

#: With fewer tasks than this, an interval is marked as rough.
_ENOUGH_TASKS = 20
_USUAL_THRESHOLD = 0.5
_THRESHOLD_AXIS = Axis("Threshold", limits=(0, 1))


def _place(split: str) -> str:
    return "all rows" if split == ALL else f"the {split} split"


def _summary(result: CriticAssessment) -> Section:
    figures, meaning = result.splits[result.assessed_on], TARGETS[result.target]
    ranking = f"AUROC is {Number(figures.auroc, 3) if figures.auroc is not None else 'undefined'}"
    if figures.interval:
        ranking += f" (95% interval {Interval(figures.interval, digits=3)})"
    blocks: list[Block] = [
        f"On {_place(result.assessed_on)} ({counted(figures.tasks, 'task')}), {ranking}"
        f"{f'; {figures.reason}' if figures.reason else ''}.",
        f"{counted(result.rows, 'score')} of whether {meaning}, against labels from the {result.labels_from}."
        + (f" Left out for an unknown label: {result.unknown:,}." if result.unknown else ""),
        *result.warnings,
    ]
    rows: list[list[Cell]] = [
        [
            name,
            each.tasks,
            each.rows,
            percent(each.failures / each.rows),
            Number(each.auroc, 3),
            Interval(each.interval, rough=each.tasks < _ENOUGH_TASKS),
            Number(each.calibration.brier, 3),
            Number(each.calibration.ece, 3),
        ]
        for name, each in result.splits.items()
    ]
    note = (
        "Each scored step counts once, so long runs weigh more. AUROC 0.5 is chance; its interval is over"
        f" tasks, and rough (~) with fewer than {_ENOUGH_TASKS}. Lower Brier and ECE are better."
        f" ECE uses {BINS} bins of equal width."
    )
    columns = ["Split", "Tasks", "Rows", "Label 1", "AUROC", "95% interval", "Brier", "ECE"]
    return Section([*blocks, Table(columns, rows, note=note)])


def _calibration(result: CriticAssessment) -> Section:
    before, temperature = result.splits[result.assessed_on].calibration, result.temperature
    curves = {"As scored": before}
    if temperature.value is None:
        finding = f"No temperature was fitted: {temperature.reason}."
    else:
        finding = f"The temperature fitted on validation is {temperature.value:.2f}"
        if after := temperature.after:
            curves["With temperature"] = after
            finding += (
                f". On test, it takes ECE from {before.ece:.3f} to {after.ece:.3f} and Brier from"
                f" {before.brier:.3f} to {after.brier:.3f}. It leaves the ranking as it is."
            )
        else:
            finding += f", but {temperature.reason}."
    rows: list[list[Cell]] = [
        [
            name,
            f"{each.low:.1f} to {each.high:.1f}",
            each.rows,
            percent(each.mean_score),
            percent(each.failure_rate),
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
    table = Table(["Scores", "Bin", "Rows", "Mean score", "Label 1"], rows, grouped=True)
    return Section([finding, chart, table], "Calibration")


def _gain(trigger: Trigger) -> float:
    return 100 * (trigger.net_effect or 0)


def _trigger_table(triggers: list[Trigger]) -> Table:
    columns = ["Threshold", "Minimum step", "Fires in failing", "Fires in succeeding"]
    rows: list[list[Cell]] = [
        [
            Number(each.threshold),
            each.min_step,
            percent(each.fires_in_failing),
            percent(each.fires_in_succeeding),
        ]
        for each in triggers
    ]
    if triggers[0].net_effect is not None:
        columns.append("Net effect (points)")
        rows = [[*row, Number(_gain(each), 1)] for row, each in zip(rows, triggers, strict=True)]
    return Table(columns, rows)


def _triggering(result: CriticAssessment) -> Section:
    runs, best = result.runs, result.effect.best if result.effect else None
    threshold, min_step = (best.threshold, best.min_step) if best else (_USUAL_THRESHOLD, 0)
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
        _trigger_table(by_threshold),
        f"By minimum step, at the threshold {threshold:.2f} (--json has every combination):",
        _trigger_table(by_step),
    ]
    return Section(blocks, "When it fires")


def _net_effect(result: CriticAssessment, benefit: Benefit) -> Section:
    best, chosen_on = benefit.best, _place(benefit.chosen_on)
    finding = f"On {chosen_on}, no setting is estimated to do better than never firing."
    marks = []
    if best is not None:
        finding = (
            f"The best setting on {chosen_on} is the threshold {best.threshold:.2f} from step {best.min_step}"
            f" on. On {_place(result.assessed_on)}, it would change the success rate by an estimated"
            f" {_gain(best):+z.1f} points."
        )
        marks.append(Mark(f"Best on {chosen_on}", best.threshold, _gain(best)))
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
        Axis("Change in success rate (points)", guides=[Guide(0, "Never firing")]),
        lines,
        marks,
    )
    assumptions = [f"{number}. {text}" for number, text in enumerate(benefit.assumptions, 1)]
    return Section([finding, chart, "What this estimate assumes:", *assumptions], "Net effect")


def document(result: CriticAssessment) -> Document:
    sections = [_summary(result), _calibration(result)]
    if result.sweep:
        sections.append(_triggering(result))
    if result.effect:
        sections.append(_net_effect(result, result.effect))
    return Document("Critic scores", sections)
