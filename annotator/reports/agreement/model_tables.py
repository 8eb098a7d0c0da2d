"""Models against people, in words and tables."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from annotator.model.text import counted
from annotator.reports.agreement.models import LEVELS, ModelAssessment
from annotator.reports.agreement.result import Agreement
from annotator.reports.render.charts import Estimate, IntervalChart
from annotator.reports.render.document import ROUGH, Cell, Interval, Number, Section, Table
from annotator.reports.render.wording import (
    ANECDOTE,
    listed,
    name_for_code,
    naming,
    partial_warning,
    tallied,
)
from annotator.stats.agreement import ENOUGH_CASES
from annotator.stats.scores import Score

_HEADING = "Models against people"
_MOST_MODELS = 2
_FIGURES = ["Precision", "Recall", "F1", "Kappa"]
_DETAILS = [*_FIGURES, "Both", "Extra", "Missed"]
_COUNTS = f"Both marked it; Extra, only the model; Missed, only people. {ROUGH} is from one or two cases."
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
    hits = score.true_positives
    return [
        Number(score.precision, 0, True, hits + score.false_positives <= ANECDOTE),
        Number(score.recall, 0, True, hits + score.false_negatives <= ANECDOTE),
        *(Number(each, rough=score.marked <= ANECDOTE) for each in (score.f1, score.kappa)),
    ]


def _details(score: Score) -> list[Cell]:
    return [*_figures(score), score.true_positives, score.false_positives, score.false_negatives]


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
        if max(counts.values(), default=0) > ANECDOTE:
            mode = max(counts, key=counts.__getitem__)
            times = counted(counts[mode], level)
            yield f"Most often marked by {who} alone: {result.title(mode)} ({times})."


def _answer(name: str, model: ModelAssessment) -> str:
    against = f"against {listed(model.reference)} on {counted(model.traces, 'trace')}"
    for level, each in model.overall.items():
        if (faults := each.any_fault).marked:
            found, cases = faults.true_positives, faults.true_positives + faults.false_negatives
            extra = f", and marked {faults.false_positives:,} more" * (faults.precision is not None)
            return f"{name} found {found:,} of {counted(cases, f'faulty {level}')}{extra}, {against}."
    return f"{name} was scored {against}."


def _root_causes(model: ModelAssessment) -> Iterator[str]:
    if (cause := model.root_cause).traces:
        yield f"Same root-cause step in {cause.correct:,} of {cause.traces:,}."
    if model.root_cause.unanswered:
        yield f"It named no root cause in {counted(cause.unanswered, 'trace')} where people did."


def _doubts(model: ModelAssessment) -> Iterator[str]:
    if not model.traces:
        yield "No scores until a person completes one of its traces without seeing others' labels."
    elif not any(each.any_fault.units or each.micro.units for each in model.overall.values()):
        yield "It has no verdict on any fault in common with people."
    faults = model.overall["step"].any_fault
    if faults.units and not faults.false_positives + faults.true_negatives:
        yield "People found none of these steps clean, so precision by step says nothing."
    yield from partial_warning(model.partial_reviews, "A score by trace needs a whole review on each side.")
    if parts := tallied(model.left_out, _NOT_SCORED):
        yield f"Not scored: {', '.join(parts)}."


def model_cautions(result: Agreement) -> Iterator[str]:
    """What holds for several models is said once."""
    names = defaultdict(list)
    for name, model in result.models.items():
        names[" ".join(_doubts(model))].append(name)
    yield from (f"{listed(own)}: {doubts}" for doubts, own in names.items() if doubts)
    if any(0 < model.traces < ENOUGH_CASES for model in result.models.values()):
        yield f"Scores from fewer than {ENOUGH_CASES} traces are a first impression; label more."


def model_answers(result: Agreement) -> Iterator[str]:
    scored = [(name, model) for name, model in result.models.items() if model.traces]
    yield from (
        " ".join([_answer(name, model), *_root_causes(model)]) for name, model in scored[:_MOST_MODELS]
    )
    yield from naming("Also scored", (name for name, _ in scored[_MOST_MODELS:]))


def model_table(result: Agreement) -> Table:
    rows = [[name, question, *_figures(each), each.marked] for name, question, each in _overall(result)]
    note = (
        "Precision is how many of the model's marks people made too; recall, how many of theirs it found."
        f" Marked is by either side. {ROUGH} is from one or two cases."
    )
    return Table(["Model", "Question", *_FIGURES, "Marked"], rows, True, note)


def _marked_modes(result: Agreement) -> Iterator[tuple[str, str, Score]]:
    for name, model in result.models.items():
        for level in LEVELS:
            for mode, score in sorted(getattr(model, level).items(), key=lambda item: -item[1].marked):
                if score.marked:
                    yield f"{name}, by {level}", mode, score


def _modes(result: Agreement) -> Table:
    rows = [[name, result.title(mode), *_details(each)] for name, mode, each in _marked_modes(result)]
    return Table(
        ["Model", "Mode", *_DETAILS],
        rows,
        True,
        "The modes that either side marked where both gave a verdict.",
    )


def _intervals(result: Agreement) -> Table:
    names, share = result.catalog.names, partial(Interval, digits=0, percent=True)
    modes = ((name, name_for_code(mode, names), each) for name, mode, each in _marked_modes(result))
    rows: list[list[Cell]] = [
        [name, question, share(each.precision_interval), share(each.recall_interval), each.units]
        for name, question, each in (*_overall(result), *modes)
    ]
    note = "95% Wilson intervals, widened for marks that share a task. Units are what both sides judged."
    return Table(["Model", "Question", "Precision interval", "Recall interval", "Units"], rows, True, note)


def _exact_answers(result: Agreement) -> Table:
    rows: list[list[Cell]] = []
    for name, model in result.models.items():
        for level in LEVELS:
            if (sets := model.overall[level].label_sets).units:
                figures = (
                    Number(sets.percent_agreement, 0, True, sets.units <= ANECDOTE),
                    Number(sets.kappa),
                    sets.units,
                )
                rows.append([name, f"Label set, by {level}", *figures])
        if (cause := model.root_cause).traces:
            for question, count in (("step", cause.correct), ("within 1", cause.within_one)):
                share = Number(count / cause.traces, 0, True, cause.traces <= ANECDOTE)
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
            *(Number(each.any_fault.f1, rough=band.traces <= ANECDOTE) for each in band.overall.values()),
            *(Number(each.micro.f1, rough=band.traces <= ANECDOTE) for each in band.overall.values()),
            Number(band.root_cause.accuracy, 0, True, band.root_cause.traces <= ANECDOTE),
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
    return IntervalChart("Each model against people", "Share and 95% interval", estimates, percent=True)


def model_sections(result: Agreement, *, full: bool) -> Iterator[Section]:
    """Overall and by mode, with intervals and counts. `full` adds the other tables."""
    rows = [[name, question, *_details(each)] for name, question, each in _overall(result)]
    table = Table(["Model", "Question", *_DETAILS], rows, True, f"{_MEANING} {_COUNTS}")
    remarks = [
        " ".join([_answer(name, model), *_root_causes(model), *_commonest_errors(result, model)])
        for name, model in result.models.items()
        if model.traces
    ]
    yield Section([_chart(result), table, *remarks, *model_cautions(result)], _HEADING)
    further = {"Models' exact answers": _exact_answers, "Models by trace length": _lengths} if full else {}
    for heading, build in {"Models by mode": _modes, "Models' intervals": _intervals, **further}.items():
        yield Section([build(result)], heading)
