"""The dashboard's reports as rows with bars.

What leads, what is rough and what the answer is are each report's own rules, so that the two never differ.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from annotator.model.errors import DataError
from annotator.model.text import counted
from annotator.queries.disagreements import DisputeCase
from annotator.queries.finding.hits import Sought
from annotator.queries.reviews import reviews_by
from annotator.reports.agreement import document as agreement_brief
from annotator.reports.agreement import findings
from annotator.reports.agreement.tables import alpha_of
from annotator.reports.prevalence import brief as prevalence_brief
from annotator.reports.prevalence.result import Share
from annotator.reports.registry import Measured, report
from annotator.reports.render.document import ROUGH, Interval, Number
from annotator.reports.status import document as status_brief
from annotator.stats.agreement import Figure
from annotator.store.database import Database
from annotator.workflows.labelling.adjudication import cases_within


class Row(NamedTuple):
    name: str
    #: Of its bar, from 0 to 1. With None it has no bar.
    length: float | None
    figure: str
    tally: str
    facts: list[str]
    #: Its cases.
    sought: Sought = Sought()


class Chart(NamedTuple):
    answer: str
    heading: str
    rows: list[Row]
    #: What is said in place of no rows.
    empty: str
    report: Measured


def _percent(share: float | None, rough: bool = False) -> str:
    return str(Number(share, 0, percent=True, rough=rough))


def _progress(status: Measured) -> Chart:
    result, rows = status.result, []
    for each in result.rounds:
        for person in each.people:
            done, total, share = person.finished, person.total, person.share_finished
            name = person.title + f" · {each.round or 'no round'}" * (len(result.rounds) > 1)
            facts = [f"{person.complete:,} complete, {person.draft:,} in draft, {person.skipped:,} skipped."]
            facts += [f"Skipped {times:,}: {reason}" for reason, times in person.skip_reasons.items()]
            count = f"{done:,} of {total:,}" if total else f"{done:,} done"
            rows.append(Row(name, share, _percent(share), count, facts))
    empty = "Nobody has labelled a trace yet."
    return Chart(status_brief.answer(result), "Traces finished by each person", rows, empty, status)


def _cautioned(answer: str, cautions: Sequence[str]) -> str:
    return answer + f" The full report (f) has {counted(len(cautions), 'caution')}." * bool(cautions)


def _share_row(name: str, share: Share, sought: Sought, *, unchecked: bool = False) -> Row:
    count = f"{Number(share.count, 1 if share.count % 1 else 0)} of {share.known:,}"
    interval = f"95% interval {Interval(share.interval, digits=0, percent=True)}"
    facts = [f"In {count} traces; {interval if share.interval else share.reason or 'no interval'}."]
    if share.ties:
        facts.append(f"{counted(share.ties, 'tied vote')}, counted as half a trace each and not opened here.")
    facts += ["It may be too high until the recheck is done."] * unchecked
    facts += [f"Also in {share.late:,} that were not checked for it."] * bool(share.late)
    figure = _percent(share.prevalence, prevalence_brief.ratio(share).rough)
    return Row(name, share.prevalence, figure, count, facts, sought)


def _modes(stats: Measured) -> Chart:
    result = stats.result
    cases = Sought(traces=result.scope.traces)
    modes = [
        _share_row(
            prevalence_brief.row_name(result, mode),
            share,
            replace(cases, mode=mode),
            unchecked=mode in result.unchecked,
        )
        for mode in result.ranked
        if (share := result.modes[mode]).count or share.late
    ]
    causes = [
        _share_row(f"Root cause: {agent}", share, replace(cases, root_cause=agent))
        for agent, share in result.root_causes.items()
    ]
    rows = causes + modes if prevalence_brief.goes_by_root_causes(result) else modes + causes
    any_rough = any(ROUGH in row.figure for row in rows)
    heading = "Share of traces, commonest first" + f"; {ROUGH} is rough" * any_rough
    answer = _cautioned(prevalence_brief.answer(result), stats.warnings) if rows else ""
    return Chart(answer, heading, rows, "No completed review has a mode yet.", stats)


def _alpha_row(name: str, figure: Figure, tally: str = "", mode: str | None = None) -> Row:
    alpha = str(alpha_of(figure))
    doubt = figure.reason or f"no interval: {figure.interval_reason}"
    if figure.interval:
        doubt = f"95% interval {Interval(figure.interval, figure.rough)}: {findings.reading(figure)}"
    facts = [f"Alpha {alpha}, from {counted(figure.cases, 'case')}; {doubt}."]
    return Row(name, figure.alpha, alpha, tally, facts, Sought(mode=mode))


def _agreement(agree: Measured, cases: list[DisputeCase]) -> Chart:
    result, unsettled = agree.result, [case for case in cases if not case.settled_by]
    waiting = Counter(mode for case in unsettled for mode in case.disagreement.modes)
    rows = [
        _alpha_row(*agreement_brief.mode_row(result, mode), f"{waiting[mode]:,} open", mode)
        for mode in findings.weakest_first(result)
    ]
    rows += [_alpha_row(name, figure) for name, figure in result.choices.items() if figure.units]
    if cases:
        facts = ["With those about a root cause, an outcome or an intervention."]
        rows.append(Row("Every disagreement", None, "", f"{len(unsettled):,} open", facts))
    return Chart(
        _cautioned(agreement_brief.answer(result), agree.warnings) if result.annotators else "",
        f"Alpha by {findings.leading_level(result)}, the most surely weak modes first; {ROUGH} is rough",
        rows,
        "Agreement needs a mode on a trace that two people have completed.",
        agree,
    )


def chart(
    db: Database, name: str, viewer: str, collection: str | None, where: Sequence[str], *, blind: bool
) -> Chart:
    """A `blind` one has only the viewer's own labels."""
    if name == "status":
        return _progress(report(name, db))
    if blind and not reviews_by(db, viewer):
        raise DataError("you have yet to complete a review that counts")
    measured = report(name, db, collection, where=where, annotators=[viewer] if blind else [])
    if name == "stats":
        return _modes(measured)
    return _agreement(measured, cases_within(db, viewer, collection, where)[0])
