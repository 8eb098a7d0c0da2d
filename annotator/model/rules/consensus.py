"""The label that stands for a trace: the adjudicated one, else a strict majority. A tie is unknown."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import TypeVar

from annotator.model.reviews.review import ROOT_CAUSE, Review
from annotator.model.rules.standing import lapsed, latest_complete
from annotator.model.rules.verdicts import Verdicts
from annotator.model.taxonomies.catalog import Catalog

Answer = TypeVar("Answer", bound=Hashable)


class Consensus:
    """The consensus of one trace's reviews. Models vote only where no person has an answer, and if asked."""

    def __init__(self, reviews: Iterable[Review], catalog: Catalog, *, with_models: bool = False) -> None:
        reviews = list(reviews)
        standing = (each for each in latest_complete(reviews) if each.id not in lapsed(reviews))
        newest_first = sorted(standing, key=lambda review: -review.updated)
        verdicts = [Verdicts(review, catalog) for review in newest_first]
        self.adjudications = [each for each in verdicts if each.review.role == "adjudication"]
        annotations = [each for each in verdicts if each.review.role == "annotation"]
        self.people = [each for each in annotations if each.review.kind == "human"]
        self.models = [each for each in annotations if each.review.kind == "model" and with_models]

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

    def step(self, mode: str, step: int) -> bool | None:
        return self.decide(lambda verdicts: verdicts.step(mode, step))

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

    def faulty(self, step: int) -> bool | None:
        faulty = self.decide(lambda verdicts: verdicts.faulty(step))
        # A failure that everyone put on the whole trace could be here, whatever else was overruled.
        ruled = any(each.review.rulings for each in self.adjudications)
        unplaced = ruled and self.people and not any(each.clears_faults for each in self.people)
        return None if faulty is False and unplaced else faulty

    def root_cause(self) -> int | None:
        for each in self.adjudications:
            if each.review.root_cause or each.has_ruled(ROOT_CAUSE):
                return each.review.root_cause.step if each.review.root_cause else None
        return self.decide(lambda each: each.review.root_cause.step if each.review.root_cause else None)
