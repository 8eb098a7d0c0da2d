"""Each proposal's two rates, and their difference."""

from collections.abc import Iterable
from dataclasses import dataclass

from annotator.model.shape import Inline
from annotator.model.traces.trace import Trace
from annotator.queries.reruns import Proposal, Reruns, reruns_of
from annotator.stats.proportions import newcombe_interval
from annotator.store.database import Database


@dataclass(frozen=True, slots=True)
class ProposalResult:
    trace: str
    trace_name: str
    proposal: Inline[Proposal]
    original_success: bool | None
    """Only if it is false is a success a recovery."""
    not_run: str | None
    """Why no reruns could be made this time."""
    reruns: Inline[Reruns]
    difference: float | None
    """The rate with the note, less the plain one."""
    difference_interval: tuple[float, float] | None
    """95%, by Newcombe's hybrid score method."""


@dataclass(frozen=True, slots=True)
class Proposals:
    pilot: str
    proposals: list[ProposalResult]


def _result(db: Database, trace: Trace, proposal: Proposal, not_run: str | None) -> ProposalResult:
    reruns = reruns_of(db, trace.id).get(proposal.key) or Reruns()
    own, plain, difference, interval = reruns.with_note, reruns.plain, None, None
    if own.rate is not None and plain.rate is not None:
        difference, interval = (
            own.rate - plain.rate,
            newcombe_interval(own.rate, own.runs, plain.rate, plain.runs),
        )
    return ProposalResult(
        trace.id, trace.name, proposal, trace.success, not_run, reruns, difference, interval
    )


def measure(db: Database, pilot: str, proposals: Iterable[tuple[Trace, Proposal, str | None]]) -> Proposals:
    results = (_result(db, *each) for each in proposals)
    return Proposals(pilot, sorted(results, key=lambda each: (each.trace_name, each.proposal.step)))
