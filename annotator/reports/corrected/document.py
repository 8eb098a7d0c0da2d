"""A judge's corrected prevalence in words, a table and a chart."""

from collections import defaultdict
from collections.abc import Iterator

from annotator.model.taxonomies.naming import mode_title
from annotator.model.text import counted
from annotator.reports.corrected.measure import JudgePrevalence
from annotator.reports.render.charts import Estimate, IntervalChart
from annotator.reports.render.document import ROUGH, Block, Cell, Document, Interval, Number, Section, Table
from annotator.reports.render.wording import percent, tallied, within
from annotator.stats.correction import ENOUGH_LABELS

_LEFT_OUT = {
    "not_random": ("human review", " not drawn by `assign` (if the draw was random, add --assume-random)"),
    "not_blind": ("human review", " completed with others' labels visible, or with pointers"),
    "unfinished": ("human review", " skipped or in draft"),
    "not_judged": ("human review", " with no counterpart by the judge"),
    "failed": ("failed review", " by the judge"),
    "examples": ("trace", " that the judge was given as an example"),
}


def _opening(result: JudgePrevalence) -> str:
    labelled = f"{result.judge} labelled {counted(result.traces, 'trace')}"
    if result.sample:
        people = ", ".join(result.annotators)
        return f"{labelled}; {people} labelled a blind sample of {result.sample:,} of them."
    return (
        f"{labelled}, but people have labelled no random, blind sample of them, so nothing is corrected."
        f" Draw one with `annotator assign NAME --sample {ENOUGH_LABELS}`."
    )


def _estimates(result: JudgePrevalence) -> Iterator[Block]:
    titles = {mode: mode_title(mode, result.mode_names) for mode in result.modes}
    estimates = [
        Estimate(titles[mode], value, interval, series)
        for mode, each in result.modes.items()
        if each.prevalence is not None and (each.judge_rate or each.human_rate)
        for series, value, interval in (
            ("Corrected", each.prevalence, each.interval),
            ("People", each.human_rate, each.human_interval),
            ("Raw", each.judge_rate, None),
        )
    ]
    yield IntervalChart("Prevalence of each mode", "Share of traces", estimates, percent=True)
    rows: list[list[Cell]] = [
        [
            titles[mode],
            percent(each.prevalence),
            Interval(each.interval, each.rough, digits=0, percent=True),
            percent(each.human_rate),
            Interval(each.human_interval, digits=0, percent=True),
            percent(each.judge_rate),
        ]
        for mode, each in result.modes.items()
    ]
    note = (
        "Corrected is the prediction-powered estimate. People is their own rate on the sample, with its"
        f" interval. Raw is the judge's outside it. {ROUGH} marks a sample below {ENOUGH_LABELS} traces."
    )
    yield Table(["Mode", "Corrected", "95% interval", "People", "Interval", "Raw"], rows, note=note)


def _sample(result: JudgePrevalence) -> Table:
    rows: list[list[Cell]] = [
        [
            mode_title(mode, result.mode_names),
            each.sample,
            Number(each.sensitivity),
            Number(each.specificity),
            percent(each.rogan_gladen),
        ]
        for mode, each in result.modes.items()
        if each.sample
    ]
    note = (
        "Rogan-Gladen corrects the raw rate by sensitivity and specificity. It is the less stable estimate."
    )
    return Table(["Mode", "Traces", "Sensitivity", "Specificity", "Rogan-Gladen"], rows, note=note)


def _gaps(result: JudgePrevalence) -> Iterator[str]:
    modes = defaultdict(list)
    for mode, each in result.modes.items():
        if each.reason:
            modes["estimate", each.reason].append(mode)
        elif each.rogan_gladen_reason:
            modes["Rogan-Gladen estimate", each.rogan_gladen_reason].append(mode)
    for (figure, reason), codes in modes.items():
        which = "any mode" if len(codes) == len(result.modes) else ", ".join(codes)
        yield f"No {figure} for {which}: {reason}."


def document(result: JudgePrevalence) -> Document:
    estimated = any(each.prevalence is not None for each in result.modes.values())
    body = [*_estimates(result), *_gaps(result)] if estimated else [*_gaps(result), *_estimates(result)]
    sections = [
        Section([_opening(result), *result.warnings, *body]),
        Section([_sample(result)], "The judge on the sample"),
        Section([f"{words}." for words in tallied(result.left_out, _LEFT_OUT)], "Left out"),
    ]
    title = f"What went wrong{within(result.collection, result.where)}, according to {result.judge}"
    return Document(title, sections)
