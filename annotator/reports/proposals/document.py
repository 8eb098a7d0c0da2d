"""The rates of each proposal, and what was left out."""

from collections import Counter
from collections.abc import Iterator

from annotator.model.errors import arg
from annotator.model.text import counted, one_line
from annotator.queries.reruns import Reruns
from annotator.reports.proposals.measure import ProposalResult, Proposals
from annotator.reports.render.document import Block, Cell, Document, Section, Table
from annotator.reports.render.units import BRIEF_ROWS, PointsRange, change_in, rough_note, share_of
from annotator.reports.render.wording import ANECDOTE, percent_range

_METHODS = (
    "These outcomes were measured by running the agent, and no judged outcome is among them. Intervals are"
    " Wilson's for a rate, and Newcombe's for a difference."
)


def _title(each: ProposalResult) -> str:
    return f"{one_line(each.trace_name, 60)}, step {each.proposal.step}"


def warnings(result: Proposals) -> Iterator[str]:
    for each in result.proposals:
        if each.not_run:
            yield f"{_title(each)} was not run: {each.not_run}."
        for arm, tally in (("with the note", each.reruns.with_note), ("without the note", each.reruns.plain)):
            for cause, number in tally.left_out.items():
                yield f"{_title(each)}: left out {counted(number, 'rerun')} {arm} that {cause}."


def _fewest(each: ProposalResult) -> int:
    return min(each.reruns.with_note.runs, each.reruns.plain.runs)


def _difference(each: ProposalResult) -> list[Cell]:
    return [change_in(_fewest(each), each.difference), PointsRange(each.difference_interval)]


def _direction(each: ProposalResult) -> int:
    """1 if the note clearly helps, and -1 if it clearly harms."""
    if each.difference_interval is None or _fewest(each) <= ANECDOTE:
        return 0
    low, high = each.difference_interval
    return (low > 0) - (high < 0)


def _brief(proposals: list[ProposalResult], tested: list[ProposalResult]) -> Iterator[Block]:
    found = Counter(map(_direction, tested))
    yield (
        f"Of {counted(len(tested), 'proposal')} tested, the note helps in {found[1]:,}, harms in"
        f" {found[-1]:,} and is inconclusive in {found[0]:,}."
    )
    rows: list[list[Cell]] = [
        [
            _title(each),
            *(f"{arm.successes} of {arm.runs}" for arm in (each.reruns.with_note, each.reruns.plain)),
            *_difference(each),
        ]
        for each in sorted(tested, key=lambda each: (not _direction(each), -(each.difference or 0)))
    ][:BRIEF_ROWS]
    note = rough_note(rows, "reruns", "Reruns that succeeded.")
    if len(tested) > len(rows):
        note += f" These are {len(rows)} of {len(tested):,}; among many, some will seem to help by chance."
    yield Table(["Proposal", "With note", "Without", "Difference", "95% interval"], rows, note=note)
    if skipped := [each for each in proposals if each.not_run]:
        others = f" Nor were {len(skipped) - 1:,} more." * (len(skipped) > 1)
        yield f"{_title(skipped[0])} was not run: {skipped[0].not_run}.{others}"
    arms = (arm for each in tested for arm in (each.reruns.with_note, each.reruns.plain))
    if lost := sum((Counter(arm.left_out) for arm in arms), Counter[str]()):
        causes = (f"{counted(number, 'rerun')} that {cause}" for cause, number in lost.most_common())
        yield f"Left out: {'; '.join(causes)}."
    if found[0]:
        yield f"To narrow the intervals, run it again with a higher {arg('repeats')}."


def _section(each: ProposalResult) -> Section:
    rows: list[list[Cell]] = [
        [arm, tally.successes, tally.runs, share_of(tally.runs, tally.rate), percent_range(tally.interval)]
        for arm, tally in (("With the note", each.reruns.with_note), ("Plain", each.reruns.plain))
    ]
    rows.append(["Difference", "", "", *_difference(each)])
    word = "Recovered" if each.original_success is False else "Succeeded"
    what = f"{each.proposal.mechanism.capitalize()}: “{one_line(each.proposal.note, 200)}”"
    table = Table(["Reruns", word, "Of", "Rate", "95% interval"], rows, note=rough_note(rows, "reruns"))
    return Section([what, table], _title(each))


def document(result: Proposals) -> Document:
    tested = [each for each in result.proposals if each.reruns != Reruns()]
    sections = [*map(_section, tested), Section([*warnings(result), _METHODS if tested else ""])]
    brief = _brief(result.proposals, tested) if tested else ()
    return Document(f"Proposals in {result.pilot}", sections, brief=brief)
