"""The rates of each proposal, and what was left out."""

from collections.abc import Iterator

from annotator.model.text import counted, one_line
from annotator.queries.reruns import Reruns
from annotator.reports.proposals.measure import ProposalResult, Proposals
from annotator.reports.render.document import Cell, Document, Section, Table
from annotator.reports.render.wording import percent, percent_range

_METHODS = (
    "Measured by running the agent, and apart from any judged outcome. Intervals are 95%: Wilson's for a"
    " rate, and Newcombe's for a difference."
)


def _title(each: ProposalResult) -> str:
    return f"{one_line(each.trace_name, 60)}, step {each.proposal.step}"


def warnings(result: Proposals) -> Iterator[str]:
    for each in result.proposals:
        if each.not_run:
            yield f"{_title(each)} was not run: {each.not_run}."
        for arm, tally in (("with the note", each.reruns.with_note), ("without the note", each.reruns.plain)):
            for cause, number in tally.left_out.items():
                yield f"{_title(each)}: no figure has {counted(number, 'rerun')} {arm} that {cause}."


def _section(each: ProposalResult) -> Section:
    rows: list[list[Cell]] = [
        [arm, tally.successes, tally.runs, percent(tally.rate), percent_range(tally.interval)]
        for arm, tally in (("With the note", each.reruns.with_note), ("Plain", each.reruns.plain))
    ]
    rows.append(["Difference", "", "", percent(each.difference), percent_range(each.difference_interval)])
    word = "Recovered" if each.original_success is False else "Succeeded"
    what = f"{each.proposal.mechanism.capitalize()}: “{one_line(each.proposal.note, 200)}”"
    return Section([what, Table(["Reruns", word, "Of", "Rate", "95% interval"], rows)], _title(each))


def document(result: Proposals) -> Document:
    tested = [_section(each) for each in result.proposals if each.reruns != Reruns()]
    closing = Section([*warnings(result), _METHODS if tested else ""])
    return Document(f"Proposals in {result.pilot}", [*tested, closing])
