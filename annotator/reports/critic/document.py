"""The report on a critic, in words, tables and charts."""

from annotator.model.text import counted
from annotator.reports.critic.result import ALL, Benefit, CriticAssessment
from annotator.reports.render.charts import Axis, Guide, Line, LineChart, Mark
from annotator.reports.render.document import Block, Cell, Document, Interval, Number, Section, Table
from annotator.stats.calibration import BINS
from annotator.stats.triggering import Trigger

#: With fewer tasks than this, an interval is marked as rough.
_ENOUGH_TASKS = 20
_USUAL_THRESHOLD = 0.5
_THRESHOLD_AXIS = Axis("Threshold", limits=(0, 1))


def _share(value: float | None) -> Number:
    return Number(value, 1, percent=True)


def _place(split: str) -> str:
    return "all rows" if split == ALL else f"the {split} split"


def _summary(result: CriticAssessment) -> Section:
    figures = result.figures
    meaning = "the step is faulty" if result.target == "step" else "the run fails"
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
            _share(each.failures / each.rows),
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
    before, temperature = result.figures.calibration, result.temperature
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
            _share(each.mean_score),
            _share(each.failure_rate),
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


def _trigger_table(triggers: list[Trigger], benefit: Benefit | None) -> Table:
    columns = ["Threshold", "Minimum step", "Fires in failing", "Fires in succeeding"]
    rows: list[list[Cell]] = [
        [
            Number(each.threshold),
            each.min_step,
            _share(each.share_of_failing),
            _share(each.share_of_succeeding),
            *([Number(100 * benefit.of(each), 1)] if benefit else []),
        ]
        for each in triggers
    ]
    return Table([*columns, *(["Net effect (points)"] if benefit else [])], rows)


def _triggering(result: CriticAssessment) -> Section:
    first, benefit = result.triggers[0], result.benefit
    best = benefit.best if benefit else None
    threshold, min_step = (best.threshold, best.min_step) if best else (_USUAL_THRESHOLD, 0)
    by_threshold = [each for each in result.triggers if each.min_step == min_step]
    by_step = [each for each in result.triggers if each.threshold == threshold]
    curves = {
        "Failing runs": [(each.threshold, each.share_of_failing) for each in by_threshold],
        "Succeeding runs": [(each.threshold, each.share_of_succeeding) for each in by_threshold],
    }
    lines = [
        Line(name, known, dots=True)
        for name, points in curves.items()
        if (known := [(x, y) for x, y in points if y is not None])
    ]
    blocks: list[Block] = [
        "The critic fires in a run if a scored step, from the minimum step on, is above the threshold."
        f" Thresholds apply to the file's scores, without the temperature."
        f" Runs in {_place(result.assessed_on)}:"
        f" {first.failing:,} failing and {first.succeeding:,} succeeding."
        + (
            f" Left out for an unknown outcome: {result.unknown_outcomes:,}."
            if result.unknown_outcomes
            else ""
        ),
        LineChart(
            f"Runs in which it fires, from step {min_step} on",
            _THRESHOLD_AXIS,
            Axis("Share of runs", percent=True, limits=(0, 1)),
            lines,
        ),
        _trigger_table(by_threshold, benefit),
        f"By minimum step, at the threshold {threshold:.2f} (--json has every combination):",
        _trigger_table(by_step, benefit),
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
            f" {100 * benefit.of(best):+z.1f} points."
        )
        marks.append(Mark(f"Best on {chosen_on}", best.threshold, 100 * benefit.of(best)))
    lines = [
        Line(
            f"From step {step} on",
            [(each.threshold, 100 * benefit.of(each)) for each in result.triggers if each.min_step == step],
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


def critic_document(result: CriticAssessment) -> Document:
    sections = [_summary(result), _calibration(result)]
    if result.triggers:
        sections.append(_triggering(result))
    if result.benefit:
        sections.append(_net_effect(result, result.benefit))
    return Document("Critic scores", sections)
