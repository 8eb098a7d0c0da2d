"""Models against people, in words and tables."""

from collections.abc import Iterator

from annotator.model.text import counted
from annotator.reports.agreement.measure import Agreement
from annotator.reports.agreement.models import LEVELS, ModelAssessment
from annotator.reports.agreement.tables import mode_title
from annotator.reports.render.charts import Estimate, IntervalChart
from annotator.reports.render.document import Block, Cell, Interval, Number, Section, Table
from annotator.stats.agreement import ENOUGH_CASES
from annotator.stats.scores import Score

_HEADING = "Models against people"
_FIGURES = ["Precision", "Recall", "F1", "Kappa"]
_DETAILS = [*_FIGURES, "Both", "Extra", "Missed"]
_COUNTS = "Both marked it; Extra, only the model; Missed, only people."
_MEANING = (
    "Precision is the share of the model's marks that people made too; recall, the share of people's that"
    " it found. Any fault ignores which mode was given; Same mode adds up the counts of every failure mode."
)


def _figures(score: Score) -> list[Cell]:
    return [Number(each) for each in (score.precision, score.recall, score.f1, score.kappa)]


def _details(score: Score) -> list[Cell]:
    return [*_figures(score), score.true_positives, score.false_positives, score.false_negatives]


def _title(result: Agreement, mode: str) -> str:
    known = result.catalog.modes.get(mode)
    return mode_title(mode, known.name if known else "")


def _overall(result: Agreement) -> Iterator[tuple[str, str, Score]]:
    for name, model in result.models.items():
        for question, figure in (("Any fault", model.scores.any_fault), ("Same mode", model.scores.micro)):
            for level in LEVELS:
                if (score := figure(level)).units:
                    yield name, f"{question}, by {level}", score


def _commonest_errors(result: Agreement, model: ModelAssessment) -> Iterator[str]:
    level = "step" if model.scores.micro("step").marked else "trace"
    modes = {
        mode: each for mode, each in model.scores.by_mode(level).items() if result.catalog.is_fault(mode)
    }
    for who, counts in (
        ("people", {mode: each.false_negatives for mode, each in modes.items()}),
        ("the model", {mode: each.false_positives for mode, each in modes.items()}),
    ):
        if any(counts.values()):
            mode = max(counts, key=counts.__getitem__)
            times = counted(counts[mode], level)
            yield f"Most often marked by {who} alone: {_title(result, mode)} ({times})."


def _remarks(result: Agreement, name: str, model: ModelAssessment) -> Iterator[str]:
    scores, cause = model.scores, model.scores.root_cause
    if scores.traces:
        yield f"{name}: against {', '.join(model.people)} on {counted(scores.traces, 'trace')}."
        if not any(each(level).units for each in (scores.any_fault, scores.micro) for level in LEVELS):
            yield "They have no verdict on any fault in common."
    else:
        yield f"{name}: no scores until a person completes one of its traces without seeing others' labels."
    if cause.traces:
        yield f"Same root-cause step in {cause.correct:,} of {cause.traces:,}."
    if cause.unanswered:
        yield f"It named no root cause in {counted(cause.unanswered, 'trace')} where people did."
    yield from _commonest_errors(result, model)
    faults = scores.any_fault("step")
    if faults.units and not faults.false_positives + faults.true_negatives:
        yield "People found none of these steps clean, so precision by step says nothing."
    if model.partial_reviews:
        yield (
            f"{counted(model.partial_reviews, 'review')} did not cover every agent step, so could never"
            " find a trace clean. A score by trace needs a whole review on each side."
        )
    causes = [
        (model.failed, "failed review", ""),
        (model.examples, "trace", " that it was given as an example"),
        (model.no_reference, "trace", " with no blind human review"),
    ]
    if parts := [counted(number, noun) + rest for number, noun, rest in causes if number]:
        yield f"Not scored: {', '.join(parts)}."


def _summary(result: Agreement, table: Table) -> Section:
    blocks: list[Block] = [table] if table.rows else []
    blocks += [" ".join(_remarks(result, name, model)) for name, model in result.models.items()]
    if any(0 < model.scores.traces < ENOUGH_CASES for model in result.models.values()):
        blocks.append(f"Scores from fewer than {ENOUGH_CASES} traces are a first impression; label more.")
    return Section(blocks, _HEADING)


def brief_model_sections(result: Agreement) -> Iterator[Section]:
    """A few lines for each model, within 80 columns."""
    if result.models:
        rows = [[name, question, *_figures(each), each.marked] for name, question, each in _overall(result)]
        note = f"{_MEANING} Marked is by either side. --full has each mode."
        yield _summary(result, Table(["Model", "Question", *_FIGURES, "Marked"], rows, True, note))


def _marked_modes(result: Agreement) -> Iterator[tuple[str, str, Score]]:
    for name, model in result.models.items():
        for level in LEVELS:
            for mode, score in model.scores.by_mode(level).items():
                if score.marked:
                    yield f"{name}, by {level}", mode, score


def _modes(result: Agreement) -> Table:
    rows = [[name, _title(result, mode), *_details(each)] for name, mode, each in _marked_modes(result)]
    return Table(["Model", "Mode", *_DETAILS], rows, True, "Modes that nobody marked have no row.")


def _intervals(result: Agreement) -> Table:
    rows: list[list[Cell]] = [
        [name, question, Interval(each.precision_interval), Interval(each.recall_interval), each.units]
        for name, question, each in (*_overall(result), *_marked_modes(result))
    ]
    note = "95% Wilson intervals, widened for marks that share a task. Units are known on both sides."
    return Table(["Model", "Question", "Precision interval", "Recall interval", "Units"], rows, True, note)


def _exact_answers(result: Agreement) -> Table:
    rows: list[list[Cell]] = []
    for name, model in result.models.items():
        for level in LEVELS:
            if (sets := model.scores.label_sets(level)).units:
                figures = Number(sets.percent_agreement), Number(sets.kappa), sets.units
                rows.append([name, f"Label set, by {level}", *figures])
        if (cause := model.scores.root_cause).traces:
            for question, count in (("step", cause.correct), ("within 1", cause.within_one)):
                share = Number(count / cause.traces)
                rows.append([name, f"Root cause, {question}", share, Number(None), cause.traces])
    return Table(["Model", "Question", "Same answer", "Kappa", "Units"], rows, True)


def _lengths(result: Agreement) -> Table:
    rows: list[list[Cell]] = [
        [
            name,
            f"{fewest} or more" if most is None else f"{fewest} to {most}",
            band.traces,
            *(Number(each(level).f1) for each in (band.any_fault, band.micro) for level in LEVELS),
            Number(band.root_cause.accuracy),
        ]
        for name, model in result.models.items()
        for (fewest, most), band in model.scores.by_length().items()
    ]
    columns = [f"{what}/{level}" for what in ("Any", "Mode") for level in LEVELS]
    note = "F1 for any fault and for the same mode, by step and by trace; and the same root-cause step."
    return Table(["Model", "Steps", "Traces", *columns, "Cause"], rows, True, note)


def _chart(result: Agreement) -> IntervalChart:
    estimates = [
        Estimate(f"{name}: {question.lower()}", value, interval, series)
        for name, question, each in _overall(result)
        for series, value, interval in (
            ("Precision", each.precision, each.precision_interval),
            ("Recall", each.recall, each.recall_interval),
        )
        if value is not None
    ]
    return IntervalChart("Each model against people", "Share and 95% interval", estimates)


def model_sections(result: Agreement, *, full: bool) -> Iterator[Section]:
    """Overall and by mode, with intervals and counts. `full` adds the other tables."""
    if not result.models:
        return
    rows = [[name, question, *_details(each)] for name, question, each in _overall(result)]
    note = f"{_MEANING} {_COUNTS}"
    summary = _summary(result, Table(["Model", "Question", *_DETAILS], rows, True, note))
    chart = _chart(result)
    yield Section([chart, *summary.blocks], summary.heading) if chart.estimates else summary
    further = {"Models' exact answers": _exact_answers, "Models by trace length": _lengths} if full else {}
    for heading, build in {"Models by mode": _modes, "Models' intervals": _intervals, **further}.items():
        if (table := build(result)).rows:
            yield Section([table], heading)
