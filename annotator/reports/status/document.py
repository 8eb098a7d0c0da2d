"""A study's progress, as people read it."""

from annotator.model.text import counted, one_line
from annotator.reports.render.brief import fitted
from annotator.reports.render.document import UNDEFINED, Bar, Block, Cell, Document, Number, Section, Table
from annotator.reports.render.wording import command
from annotator.reports.status.measure import Progress, RoundStatus, StudyStatus

_COLUMNS = ("Annotator", "Assigned", "Complete", "Draft", "Skipped", "", "Median", "Time left")
_NOTE = "Median is the time that a trace took."


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return UNDEFINED
    if (whole := round(seconds)) < 60:
        return f"{whole}s"
    if whole < 3600:
        return f"{whole // 60}m {whole % 60:02}s"
    minutes = round(seconds / 60)
    return f"{minutes // 60}h {minutes % 60:02}m"


def _row(person: Progress) -> list[Cell]:
    return [
        person.title,
        Number(person.assigned, 0),
        person.complete,
        person.draft,
        person.skipped,
        Bar(person.share_finished),
        _duration(person.median_seconds),
        _duration(person.seconds_left),
    ]


def _section(status: RoundStatus) -> Section:
    extras = [
        f"{person.annotator} also completed {counted(person.extra, 'trace')} outside their assignment."
        for person in status.people
        if person.extra
    ]
    pairs = [
        (" and ".join(pair.annotators), Number(pair.planned, 0), pair.achieved) for pair in status.overlap
    ]
    skips = [
        (person.annotator, times, one_line(reason))
        for person in status.people
        for reason, times in person.skip_reasons.items()
    ]
    blocks: list[Block] = [
        Table(_COLUMNS, [_row(person) for person in status.people], note=_NOTE),
        *extras,
        Table(("Overlap", "Planned", "Achieved"), pairs),
        Table(("Skipped by", "Traces", "Reason"), skips),
    ]
    heading = "Outside any round" if status.round is None else f"Round {status.round}"
    return Section(blocks, f"{heading}: {counted(status.traces, 'trace')}{' for practice' * status.practice}")


def _everyone(result: StudyStatus) -> Table:
    """Rounds with work left come first, and in each the people with most left."""
    rows = [
        [status.round or "no round" * bool(result.rounds[1:]), *_row(person)]
        for status in sorted(result.rounds, key=lambda status: not any(one.left for one in status.people))
        for person in sorted(status.people, key=lambda person: -(person.left or 0))
    ]
    return Table(["Round", *_COLUMNS], rows, grouped=True, note=_NOTE)


def answer(result: StudyStatus) -> str:
    summary = (
        f"{counted(result.traces, 'trace')}: {result.complete:,} completed by someone,"
        f" {result.overlap:,} by two or more people working blind."
    )
    if not result.rounds:
        summary += " Start with `annotator label`, or split the work with `annotator assign`."
    elif result.unassigned and any(
        one.assigned for each in result.rounds if not each.practice for one in each.people
    ):
        summary += f" Not yet assigned: {result.unassigned:,}."
    if left := sum(one.left or 0 for each in result.rounds for one in each.people if one.assigned):
        summary += f" {counted(left, 'assigned review is', 'assigned reviews are')} still to do."
    return summary


def document(result: StudyStatus) -> Document:
    summary, made = answer(result), result.codebook
    growth = f"{counted(made.modes, 'mode')} made in this study; {made}." if made else ""
    advice = ["To see how far people agree:", command("agree", collection=None)] if result.overlap else []
    brief = fitted("Status", [summary, growth, _everyone(result), *advice]) if result.rounds else []
    return Document("Status", [Section([summary, growth]), *map(_section, result.rounds)], brief=brief)
