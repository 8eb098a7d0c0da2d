"""The consensus on a trace's interventions."""

from collections.abc import Callable
from typing import NamedTuple

from annotator.model.reviews.review import INTERVENTION, Intervention, Review
from annotator.model.rules.consensus import Consensus
from annotator.model.rules.verdicts import Verdicts


class Vote(NamedTuple):
    """With voters but no answer, it is a tie."""

    answer: str | None
    voters: list[Review]


_ABSENT = "absent"


class InterventionVotes:
    def __init__(self, consensus: Consensus) -> None:
        self._consensus = consensus
        self._marks = {
            (each, mark.step): mark for each in consensus.voices for mark in each.review.interventions
        }
        self.steps = {step for _, step in self._marks}

    def _vote(
        self, step: int, read: Callable[[Intervention], str | None], *, silence_counts: bool = False
    ) -> Vote:
        def ask(verdicts: Verdicts) -> str | None:
            mark, review = self._marks.get((verdicts, step)), verdicts.review
            if review.role == "adjudication":
                rulings = ((each.step, each.question) for each in review.rulings if each.settled)
                silent = (step, INTERVENTION) in rulings
            else:
                silent = silence_counts and step in verdicts.covered
            return (mark and read(mark)) or (_ABSENT if silent else None)

        if (answer := self._consensus.decide(ask)) == _ABSENT:
            return Vote(None, [])
        return Vote(answer, [each.review for each in self._consensus.voters(ask)])

    def presence(self, step: int) -> Vote:
        return self._vote(step, lambda mark: "proposed" if mark.proposed else "happened", silence_counts=True)

    def mechanism(self, step: int) -> Vote:
        return self._vote(step, lambda mark: mark.mechanism)

    def outcome(self, step: int) -> Vote:
        return self._vote(step, lambda mark: mark.outcome)
