"""The label that stands for a trace: the adjudicated one, else a strict majority. A tie is unknown."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property, partial
from operator import attrgetter, methodcaller
from typing import TypeVar

from annotator.model.grouping import grouped
from annotator.model.reviews.review import ROOT_CAUSE, Review
from annotator.model.rules.standing import order_of_work
from annotator.model.rules.verdicts import Verdicts, marks_of
from annotator.model.taxonomies.catalog import Catalog

Answer = TypeVar("Answer", bound=Hashable)


class Consensus:
    """Of the reviews that count for one trace (see `queries.reviews`). Models vote where no person does."""

    def __init__(self, reviews: Iterable[Review], catalog: Catalog) -> None:
        self.catalog = catalog
        verdicts = [Verdicts(each, catalog) for each in sorted(reviews, key=order_of_work, reverse=True)]
        human = [each for each in verdicts if each.review.kind == "human"]
        self.adjudications = [each for each in human if each.review.role == "adjudication"]
        self.people = [each for each in human if each.review.role == "annotation"]
        self.models = [each for each in verdicts if each not in human and each.review.role == "annotation"]
        self.voices = [*self.adjudications, *self.people, *self.models]

    def voters(self, ask: Callable[[Verdicts], Answer | None]) -> list[Verdicts]:
        """The reviews that decide a question. With voters but no decision, it is a tie."""
        people = [each for each in self.people if ask(each) is not None]
        for adjudication in self.adjudications:
            answer = ask(adjudication)
            # Settling a disagreement on a step does not clear it of what nobody had a verdict on.
            unasked = answer is False and self.people and not people and adjudication.review.rulings
            if answer is not None and not unasked:
                return [adjudication]
        return people or [each for each in self.models if ask(each) is not None]

    def decide(self, ask: Callable[[Verdicts], Answer | None]) -> Answer | None:
        votes = Counter(ask(each) for each in self.voters(ask))
        return next((answer for answer, count in votes.items() if 2 * count > votes.total()), None)

    def share(self, ask: Callable[[Verdicts], bool | None]) -> float | None:
        """For counting: 1, 0, or a tie's share of the votes, since ties are not missing at random."""
        votes = [bool(ask(each)) for each in self.voters(ask)]
        if not votes:
            return None
        return 0.5 if 2 * sum(votes) == len(votes) else int(2 * sum(votes) > len(votes))

    def trace(self, mode: str) -> bool | None:
        return self.decide(partial(self.trace_verdict, mode))

    def trace_verdict(self, mode: str, verdicts: Verdicts) -> bool | None:
        """One review's verdict on the trace, without the marks that an adjudicator has overruled."""
        steps = (
            verdicts.marked.get(mode) if self.adjudications and mode not in verdicts.on_whole_trace else None
        )
        if steps and all(self.ruling(mode, step) is False for step in steps):
            return False if verdicts.review.whole_trace else None
        return verdicts.trace(mode)

    def ruling(self, mode: str, step: int) -> bool | None:
        """What the latest adjudicator to rule on a step says of it."""
        rulings = (each.step(mode, step) for each in self.adjudications)
        return next((ruling for ruling in rulings if ruling is not None), None)

    @cached_property
    def marked(self) -> dict[str, list[int]]:
        """The steps that carry each mode, in order."""
        return grouped(mark for mark in marks_of(self.voices) if self.decide(methodcaller("step", *mark)))

    def modes_on(self, step: int) -> list[str]:
        return [mode for mode, steps in self.marked.items() if step in steps]

    @cached_property
    def _unplaced(self) -> set[str]:
        """The modes that the trace has, or may have, though no step has a majority for them."""
        modes = {mode for each in self.voices for mode in (*each.marked, *each.on_whole_trace)}
        return {mode for mode in modes - self.marked.keys() if self.trace(mode) is not False}

    @cached_property
    def _anywhere(self) -> set[str]:
        """The unplaced modes that were put on the whole trace, and so could be on any step."""
        voices = [*self.adjudications, *self.people] or self.models
        return {mode for each in voices for mode in each.on_whole_trace if mode in self._unplaced}

    @cached_property
    def near_misses(self) -> dict[int, set[str]]:
        """By step, the marks that are outvoted only on their place, until an adjudicator rules on them.

        Someone else put the mode, or the root cause, a step away; or most found the mode, but each elsewhere.
        """
        voters, found = self.people or self.models, defaultdict(set)
        causes = [] if self._ruled_on_root_cause else [each.review.root_cause for each in voters]
        for step in (steps := {cause.step for cause in causes if cause}):
            if {step - 1, step + 1} & steps:
                found[step].add(ROOT_CAUSE)
        for each in voters if len(voters) > 1 else ():
            for mode, own in each.marked.items():
                for step in own:
                    others = [other.marked.get(mode, set()) for other in voters]
                    near = any(step not in marks and marks & {step - 1, step + 1} for marks in others)
                    if (near or mode in self._unplaced) and self.ruling(mode, step) is None:
                        found[step].add(mode)
        return found

    def _in_doubt(self, step: int) -> set[str]:
        """The modes of which a step is not clean, whatever the vote on that step alone."""
        marked_here = {
            mode for mode in self._anywhere for each in self.people if step in each.marked.get(mode, ())
        }
        overruled = {mode for mode in marked_here if self.ruling(mode, step) is False}
        return (self._anywhere - overruled) | self.near_misses.get(step, set())

    def step(self, mode: str, step: int) -> bool | None:
        answer = self.decide(methodcaller("step", mode, step))
        return None if answer is False and mode in self._in_doubt(step) else answer

    def faulty(self, step: int) -> bool | None:
        if (faulty := self.decide(methodcaller("faulty", step))) is not False:
            return faulty
        # To reject a step's tags is not to rule on the root cause.
        if self.adjudications and self.root_cause() == step:
            votes = [each.root_cause == step for each in self.people if each.faulty(step) is not None]
            if self._ruled_on_root_cause or 2 * sum(votes) > len(votes):
                return True
            if votes and 2 * sum(votes) == len(votes):
                return None
        # A ruling on one mode does not clear a step of which no person could say that it was clean.
        ruled = any(each.review.rulings for each in self.adjudications)
        unasked = ruled and self.people and not any(each.clears_faults for each in self.people)
        return None if unasked or any(map(self.catalog.is_fault, self._in_doubt(step))) else False

    def faulty_trace(self) -> bool | None:
        """Whether the trace has any failure mode or a root cause, whichever it is."""
        return self.decide(self._finds_fault)

    def _finds_fault(self, verdicts: Verdicts) -> bool | None:
        rulings = self.adjudications
        for mode in filter(self.catalog.is_fault, (*verdicts.marked, *verdicts.on_whole_trace)):
            if self.trace_verdict(mode, verdicts) and all(each.trace(mode) is not False for each in rulings):
                return True
        overruled = verdicts not in rulings and any(each.has_ruled(ROOT_CAUSE) for each in rulings)
        if verdicts.review.root_cause and not overruled:
            return True
        return False if verdicts.looked_for_faults and verdicts.review.whole_trace else None

    @cached_property
    def _ruled_on_root_cause(self) -> Verdicts | None:
        ruled = (each for each in self.adjudications if each.review.root_cause or each.has_ruled(ROOT_CAUSE))
        return next(ruled, None)

    def root_cause(self) -> int | None:
        if ruled := self._ruled_on_root_cause:
            return ruled.root_cause
        return self.decide(attrgetter("root_cause"))
