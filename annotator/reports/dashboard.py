"""The dashboard's reports as rows with bars. They are made off the key thread."""

from collections import Counter
from typing import NamedTuple

from annotator.model.taxonomies.catalog import Catalog
from annotator.model.text import counted
from annotator.queries.disagreements import DisputeCase
from annotator.reports.registry import Measured
from annotator.reports.render.document import ROUGH, Interval, Number


class Row(NamedTuple):
    name: str
    #: Of its bar, from 0 to 1. With None it has no bar.
    length: float | None
    figure: str
    tally: str
    facts: list[str]
    mode: str | None = None


class Chart(NamedTuple):
    heading: str
    rows: list[Row]
    #: What is said in place of no rows.
    empty: str
    report: Measured


def _percent(share: float | None) -> str:
    return str(Number(share, 0, percent=True))


def progress(status: Measured) -> Chart:
    result, rows = status.result, []
    for each in result.rounds:
        for person in each.people:
            done = person.complete + person.skipped
            total = None if person.left is None else done + person.left
            share = done / total if total else None
            name = person.annotator + " (model)" * (person.kind == "model")
            name += f" · {each.round or 'no round'}" * (len(result.rounds) > 1)
            facts = [f"{person.complete:,} complete, {person.draft:,} in draft, {person.skipped:,} skipped."]
            facts += [f"Skipped {times:,}: {reason}" for reason, times in person.skip_reasons.items()]
            count = f"{done:,} of {total:,}" if total else f"{done:,} done"
            rows.append(Row(name, share, _percent(share), count, facts))
    heading = (
        f"{counted(result.traces, 'trace')}: {result.complete:,} completed, {result.overlap:,} twice, blind"
    )
    return Chart(heading, rows, "Nobody has labelled a trace yet.", status)


def modes(stats: Measured, catalog: Catalog) -> Chart:
    """The commonest mode has the full bar."""
    found = [(mode, share) for mode, share in stats.result.modes.items() if share.count or share.late]
    found.sort(key=lambda pair: -(pair[1].prevalence or 0))
    rows, most = [], (found and found[0][1].prevalence) or 1
    for mode, share in found:
        count = f"{Number(share.count, 1 if share.count % 1 else 0)} of {share.known:,}"
        interval = f"95% interval {Interval(share.interval, digits=0, percent=True)}"
        facts = [f"In {count} traces; {interval if share.interval else share.reason or 'no interval'}."]
        facts += [f"{counted(share.ties, 'tied vote')}, counted as half a trace each."] * bool(share.ties)
        facts += [f"Also in {share.late:,} that were not checked for it."] * bool(share.late)
        length = share.prevalence and share.prevalence / most
        rows.append(Row(catalog.title(mode), length, _percent(share.prevalence), count, facts, mode))
    heading = "Share of traces with each mode, commonest first"
    return Chart(heading, rows, "No completed review has a mode yet.", stats)


def agreement(agree: Measured, cases: list[DisputeCase], catalog: Catalog) -> Chart:
    """By step, but for a mode that was only compared by trace."""
    unsettled = [case for case in cases if not case.settled_by]
    waiting = Counter(mode for case in unsettled for mode in case.disagreement.modes)
    ranked = []
    for mode, by_step in agree.result.step.items():
        by_trace = agree.result.trace[mode]
        level, figure = ("trace", by_trace) if by_step.alpha is None else ("step", by_step)
        if not (by_step.marked or by_trace.marked):
            continue
        alpha = ROUGH * (figure.alpha is not None and (figure.rough or not figure.interval))
        alpha += str(Number(figure.alpha))
        doubt = figure.reason or f"no interval: {figure.interval_reason}"
        doubt = f"95% interval {Interval(figure.interval, figure.rough)}" if figure.interval else doubt
        facts = [f"Alpha by {level} {alpha}, from {counted(figure.cases, 'case')}; {doubt}."]
        count = f"{'by trace · ' * (level == 'trace')}{waiting[mode]:,} open"
        ranked.append(Row(catalog.title(mode), figure.alpha, alpha, count, facts, mode))
    ranked.sort(key=lambda row: (row.length is None, row.length or 0))
    if cases:
        facts = ["With those about a root cause, an outcome or an intervention."]
        ranked.append(Row("Every disagreement", None, "", f"{len(unsettled):,} open", facts))
    heading = f"Alpha by step, weakest first; {ROUGH} rests on few cases"
    return Chart(heading, ranked, "Agreement needs a mode on a trace that two people have completed.", agree)
