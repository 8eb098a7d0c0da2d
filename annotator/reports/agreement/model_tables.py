"""Models against people, in words and tables."""

from collections.abc import Iterator

from annotator.model.taxonomies.naming import mode_title
from annotator.model.text import counted
from annotator.reports.agreement.models import LEVELS, ModelAssessment
from annotator.reports.agreement.result import Agreement
from annotator.reports.render.charts import Estimate, IntervalChart
from annotator.reports.render.document import Block, Cell, Interval, Number, Section, Table
from annotator.reports.render.wording import partial_warning, tallied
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
_NOT_SCORED = {
    "failed": ("failed review", ""),
    "examples": ("trace", " that it was given as an example"),
    "no_reference": ("trace", " with no blind human review"),
}


def _figures(score: Score) -> list[Cell]:
    return [Number(each) for each in (score.precision, score.recall, score.f1, score.kappa)]


def _details(score: Score) -> list[Cell]:
    return [*_figures(score), score.true_positives, score.false_positives, score.false_negatives]


def _title(result: Agreement, mode: str) -> str:
    return mode_title(mode, result.catalog.names)


def _overall(result: Agreement) -> Iterator[tuple[str, str, Score]]:
    for name, model in result.models.items():
        scores = {f"Any fault, by {level}": each.any_fault for level, each in model.overall.items()}
        scores |= {f"Same mode, by {level}": each.micro for level, each in model.overall.items()}
        yield from ((name, question, score) for question, score in scores.items() if score.units)


def _commonest_errors(result: Agreement, model: ModelAssessment) -> Iterator[str]:
    level = "step" if model.overall["step"].micro.marked else "trace"
    modes = {mode: each for mode, each in getattr(model, level).items() if result.catalog.is_fault(mode)}
    for who, counts in (
        ("people", {mode: each.false_negatives for mode, each in modes.items()}),
        ("the model", {mode: each.false_positives for mode, each in modes.items()}),
    ):
        if any(counts.values()):
            mode = max(counts, key=counts.__getitem__)
            times = counted(counts[mode], level)
            yield f"Most often marked by {who} alone: {_title(result, mode)} ({times})."


def _remarks(result: Agreement, name: str, model: ModelAssessment) -> Iterator[str]:
    cause = model.root_cause
    if model.traces:
        yield f"{name}: against {', '.join(model.reference)} on {counted(model.traces, 'trace')}."
        if not any(each.any_fault.units or each.micro.units for each in model.overall.values()):
            yield "They have no verdict on any fault in common."
    else:
        yield f"{name}: no scores until a person completes one of its traces without seeing others' labels."
    if cause.traces:
        yield f"Same root-cause step in {cause.correct:,} of {cause.traces:,}."
    if cause.unanswered:
        yield f"It named no root cause in {counted(cause.unanswered, 'trace')} where people did."
    yield from _commonest_errors(result, model)
    faults = model.overall["step"].any_fault
    if faults.units and not faults.false_positives + faults.true_negatives:
        yield "People found none of these steps clean, so precision by step says nothing."
    yield from partial_warning(model.partial_reviews, "A score by trace needs a whole review on each side.")
    if parts := tallied(model.left_out, _NOT_SCORED):
        yield f"Not scored: {', '.join(parts)}."


def _summary(result: Agreement, *figures: Block) -> Section:
    blocks = [*figures, *(" ".join(_remarks(result, name, model)) for name, model in result.models.items())]
    if any(0 < model.traces < ENOUGH_CASES for model in result.models.values()):
        blocks.append(f"Scores from fewer than {ENOUGH_CASES} traces are a first impression; label more.")
    return Section(blocks, _HEADING)


def brief_model_section(result: Agreement) -> Section:
    """A few lines for each model, within 80 columns."""
    rows = [[name, question, *_figures(each), each.marked] for name, question, each in _overall(result)]
    note = f"{_MEANING} Marked is by either side. --full has each mode."
    return _summary(result, Table(["Model", "Question", *_FIGURES, "Marked"], rows, True, note))


def _marked_modes(result: Agreement) -> Iterator[tuple[str, str, Score]]:
    for name, model in result.models.items():
        for level in LEVELS:
            for mode, score in getattr(model, level).items():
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
            if (sets := model.overall[level].label_sets).units:
                figures = Number(sets.percent_agreement), Number(sets.kappa), sets.units
                rows.append([name, f"Label set, by {level}", *figures])
        if (cause := model.root_cause).traces:
            for question, count in (("step", cause.correct), ("within 1", cause.within_one)):
                share = Number(count / cause.traces)
                rows.append([name, f"Root cause, {question}", share, Number(None), cause.traces])
    return Table(["Model", "Question", "Same answer", "Kappa", "Units"], rows, True)


def _lengths(result: Agreement) -> Table:
    rows: list[list[Cell]] = [
        [
            name,
            f"{band.min_steps} or more"
            if band.max_steps is None
            else f"{band.min_steps} to {band.max_steps}",
            band.traces,
            *(Number(each.any_fault.f1) for each in band.overall.values()),
            *(Number(each.micro.f1) for each in band.overall.values()),
            Number(band.root_cause.accuracy),
        ]
        for name, model in result.models.items()
        for band in model.by_length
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
    rows = [[name, question, *_details(each)] for name, question, each in _overall(result)]
    table = Table(["Model", "Question", *_DETAILS], rows, True, f"{_MEANING} {_COUNTS}")
    yield _summary(result, _chart(result), table)
    further = {"Models' exact answers": _exact_answers, "Models by trace length": _lengths} if full else {}
    for heading, build in {"Models by mode": _modes, "Models' intervals": _intervals, **further}.items():
        yield Section([build(result)], heading)
