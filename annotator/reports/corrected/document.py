"""A judge's corrected prevalence in words, a table and a chart."""

from collections import defaultdict
from collections.abc import Iterator

from annotator.model.taxonomies.naming import mode_title
from annotator.model.text import counted
from annotator.reports.corrected.measure import JudgePrevalence
from annotator.reports.render.brief import fitted
from annotator.reports.render.charts import Estimate, IntervalChart, Ratio
from annotator.reports.render.document import ROUGH, Block, Cell, Document, Interval, Number, Section, Table
from annotator.reports.render.wording import ANECDOTE, listed, naming, percent, tallied, within
from annotator.stats.correction import ENOUGH_LABELS, Correction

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
        people = listed(result.annotators)
        return f"{labelled}; {people} labelled a blind sample of {result.sample:,} of them."
    return (
        f"{labelled}, but people have labelled no random, blind sample of them, so nothing is corrected."
        f" Draw one with `annotator assign NAME --sample {ENOUGH_LABELS}`."
    )


def _ranked(result: JudgePrevalence) -> list[tuple[str, Correction]]:
    """By title: the commonest first, and failures before the rest."""

    def rank(mode: str) -> tuple[bool, float, float]:
        each = result.modes[mode]
        return mode not in result.faults, -(each.prevalence or 0), -(each.judge_rate or 0)

    return [
        (mode_title(mode, result.mode_names), result.modes[mode]) for mode in sorted(result.modes, key=rank)
    ]


def _marked(each: Correction) -> tuple[int, int]:
    """In how many traces people found it, and the judge outside their sample."""
    return round((each.human_rate or 0) * each.sample), round((each.judge_rate or 0) * each.judge_only)


def _estimates(result: JudgePrevalence) -> Iterator[Block]:
    estimates = [
        Estimate(title, value, interval, series)
        for title, each in _ranked(result)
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
            title,
            percent(each.prevalence, rough=each.rough),
            Interval(each.interval, each.rough, digits=0, percent=True),
            percent(each.human_rate, rough=each.sample <= ANECDOTE),
            Interval(each.human_interval, digits=0, percent=True),
            percent(each.judge_rate, rough=each.judge_only <= ANECDOTE),
        ]
        for title, each in _ranked(result)
    ]
    note = (
        "Corrected is the judge's rate, adjusted for its errors on the sample (prediction-powered)."
        " People is their own rate on the sample, with its interval. Raw is the judge's outside it."
        f" {ROUGH} marks a sample below {ENOUGH_LABELS} traces, or a rate from one or two."
    )
    yield Table(["Mode", "Corrected", "95% interval", "People", "Interval", "Raw"], rows, note=note)


def _sample(result: JudgePrevalence) -> Table:
    rows: list[list[Cell]] = [
        [
            title,
            each.sample,
            percent(each.sensitivity, rough=_marked(each)[0] <= ANECDOTE),
            percent(each.specificity, rough=each.sample - _marked(each)[0] <= ANECDOTE),
            percent(each.rogan_gladen, rough=each.rough),
        ]
        for title, each in _ranked(result)
        if each.sample
    ]
    note = (
        "Sensitivity is the share of people's cases that the judge found; specificity, the share of their"
        " clean traces that it left unmarked. Rogan-Gladen corrects the raw rate by both, and is the less"
        f" stable estimate. {ROUGH} rests on too few traces to rely on."
    )
    return Table(["Mode", "Traces", "Sensitivity", "Specificity", "Rogan-Gladen"], rows, note=note)


def _gaps(result: JudgePrevalence, *, full: bool = True) -> Iterator[str]:
    modes = defaultdict(list)
    for title, each in _ranked(result):
        if each.reason:
            modes["estimate", each.reason].append(title)
        elif each.rogan_gladen_reason and full:
            modes["Rogan-Gladen estimate", each.rogan_gladen_reason].append(title)
    for (figure, reason), titles in modes.items():
        if len(titles) == len(result.modes):
            yield f"No {figure} for any mode: {reason}."
        else:
            yield from naming(f"No {figure} for these, as {reason}", titles)


def _brief(result: JudgePrevalence) -> Iterator[Block]:
    found = [(title, each) for title, each in _ranked(result) if each.prevalence or any(_marked(each))]
    faults, answer = {mode_title(mode, result.mode_names) for mode in result.faults}, ""
    for title, each in found[:1]:
        if title in faults and each.prevalence and _marked(each)[0] > ANECDOTE:
            tied = [name for name, other in found if name in faults and other.prevalence == each.prevalence]
            where = f"{'each ' * bool(tied[1:])}in about {each.prevalence:.0%} of traces"
            answer = f"What goes wrong most is {listed(tied)}, {where}. "
    yield answer + _opening(result)
    rows: list[list[Cell]] = [
        [
            title,
            Ratio(each.judge_rate, _marked(each)[1], each.judge_only, each.judge_only <= ANECDOTE),
            Number(each.prevalence, 0, True, each.rough),
            Interval(each.interval, each.rough, digits=0, percent=True),
        ]
        for title, each in found
    ]
    absent = len(result.modes) - len(found)
    note = f"{counted(absent, 'other mode was', 'other modes were')} not found. " * bool(absent)
    note += (
        "Raw is the judge's own rate" + f", outside the sample; {ROUGH} is rough" * bool(result.sample) + "."
    )
    shown = 4 if any(each.prevalence is not None for _, each in found) else 2
    yield Table(
        ["Mode", "Raw", "Corrected", "95% interval"][:shown], [row[:shown] for row in rows], note=note
    )
    yield from result.warnings
    yield from _gaps(result, full=False) if result.sample else ()
    if parts := tallied(result.left_out, _LEFT_OUT):
        yield f"Left out: {', '.join(parts)}."


def document(result: JudgePrevalence) -> Document:
    estimated = any(each.prevalence is not None for each in result.modes.values())
    body = [*_estimates(result), *_gaps(result)] if estimated else [*_gaps(result), *_estimates(result)]
    sections = [
        Section([_opening(result), *result.warnings, *body]),
        Section([_sample(result)], "The judge on the sample"),
        Section([f"{words}." for words in tallied(result.left_out, _LEFT_OUT)], "Left out"),
    ]
    title = f"What went wrong{within(result.collection, result.where)}, according to {result.judge}"
    return Document(title, sections, brief=fitted(title, _brief(result), "mode"))
