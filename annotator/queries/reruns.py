"""What came of testing a proposal. Each rerun is tied to it by a setting, and counts while it is live."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from annotator.model.errors import arg
from annotator.model.identity import stable_id
from annotator.model.reviews.review import Review
from annotator.model.shape import derived
from annotator.model.text import counted
from annotator.model.traces.filters import TraceFilter
from annotator.model.traces.trace import Run
from annotator.stats.proportions import wilson_interval
from annotator.store.database import Database
from annotator.store.settings import settings_under
from annotator.store.traces.listing import trace_ids
from annotator.store.traces.runs import live_run

#: The key goes on with the trace, `Proposal.key` and the rerun's own id.
RERUN = "rerun of trace "


@dataclass(frozen=True, slots=True)
class Proposal:
    """With another note it is another proposal. Whose it is makes no difference."""

    step: int
    mechanism: Literal["rollback", "append"]
    note: str

    @classmethod
    def all_in(cls, review: Review) -> list[Self]:
        return [
            cls(mark.step, "append" if mark.mechanism == "append" else "rollback", mark.note or "")
            for mark in review.interventions
            if mark.proposed
        ]

    @property
    def key(self) -> str:
        return f"{self.step} {stable_id(self.mechanism, self.note)}"


@dataclass
class Tally:
    successes: int = 0
    runs: int = 0
    left_out: dict[str, int] = field(default_factory=Counter)
    """The reruns that are not among `runs`, by what happened to them."""

    def add(self, run: Run, fault: str | None) -> None:
        if fault or run.success is None:
            self.left_out[fault or "had no outcome"] += 1
        else:
            self.runs += 1
            self.successes += run.success

    @property
    def lost(self) -> int:
        return sum(self.left_out.values())

    @derived
    def rate(self) -> float | None:
        return self.successes / self.runs if self.runs else None

    @derived
    def interval(self) -> tuple[float, float] | None:
        """Wilson's, at 95%."""
        return None if self.rate is None else wilson_interval(self.rate, self.runs)


@dataclass(slots=True)
class Reruns:
    with_note: Tally = field(default_factory=Tally)
    plain: Tally = field(default_factory=Tally)

    def in_words(self, original_success: bool | None) -> str:
        """Only a run that failed can recover."""
        own, plain = self.with_note, self.plain
        words = f"{own.successes} of {own.runs} {'recovered' if original_success is False else 'succeeded'}"
        if own.interval:
            words += ", {:.0%} to {:.0%}".format(*own.interval)
        words += f"; plain reruns {plain.successes} of {plain.runs}"
        return words + (f"; {lost} left out" if (lost := own.lost + plain.lost) else "")


def reruns_of(db: Database, trace: str) -> dict[str, Reruns]:
    """By `Proposal.key`."""
    found = defaultdict[str, Reruns](Reruns)
    for rest, tie in settings_under(db, f"{RERUN}{trace} ").items():
        key, _, run_id = rest.rpartition(" ")
        if run := live_run(db, run_id):
            (found[key].with_note if tie["with_note"] else found[key].plain).add(run, tie.get("fault"))
    return dict(found)


def tested(reruns: Mapping[str, Reruns], review: Review) -> Iterator[tuple[Proposal, Reruns]]:
    """Those of a review's proposals that are among its trace's `reruns`."""
    proposals = Proposal.all_in(review) if reruns else []
    return ((each, reruns[each.key]) for each in proposals if each.key in reruns)


def rerun_traces(db: Database) -> set[str]:
    runs = (live_run(db, key.rpartition(" ")[2]) for key in settings_under(db, RERUN))
    return {run.trace for run in runs if run and run.trace}


def without_reruns(db: Database, wanted: TraceFilter) -> TraceFilter:
    """Reruns give away what somebody proposed, and are nearly copies, so their collection must be named."""
    if wanted.collection is not None or not (reruns := rerun_traces(db)):
        return wanted
    return replace(wanted, excluded=tuple(sorted(reruns & trace_ids(db, wanted))))


def reruns_left_out(wanted: TraceFilter) -> list[str]:
    count = counted(len(wanted.excluded), "rerun")
    return [f"left out {count} of proposals; {arg('collection')} can name them"] * bool(wanted.excluded)
