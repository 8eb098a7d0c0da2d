"""The consensus on each step of a trace, in the form that rows need.

A faulty step has the quotes of one reviewer: the adjudicator, else the first by name who gave any. A mode's
cause is the step that most of those who linked it chose.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter, methodcaller

from annotator.export.rows.kind import ExportTrace
from annotator.model.reviews.review import MODES, ROOT_CAUSE, Label, Review, RootCause
from annotator.model.rules.consensus import Consensus
from annotator.model.rules.findings import agreed_cause
from annotator.model.rules.verdicts import Verdicts
from annotator.model.text import to_json


def _can_say_clean(verdicts: Verdicts) -> bool:
    unmarked = min(verdicts.covered - verdicts.faulty_steps, default=None)
    return bool(verdicts.covered) and (unmarked is None or verdicts.faulty(unmarked) is False)


@dataclass(frozen=True, slots=True)
class Verdict:
    """What some reviews say of one step. Its quotes and causes come from `linked`, if anyone gave any."""

    step: int
    faulty: bool
    modes: list[str]
    voters: Sequence[Verdicts]
    linked: Consensus | None

    @property
    def reviews(self) -> list[Review]:
        return [each.review for each in self.voters]

    @property
    def faulty_only(self) -> bool:
        return not any(each.review.role == "adjudication" or _can_say_clean(each) for each in self.voters)

    def _marks(self, review: Review) -> Iterator[Label | RootCause]:
        labels = sorted(review.labels, key=lambda label: label.key)
        yield from (label for label in labels if label.mode in self.modes and self.step in label.steps)
        if review.root_cause and review.root_cause.step == self.step:
            yield review.root_cause

    def _reasons(self, review: Review) -> list[str | None]:
        reasons = [mark.note for mark in self._marks(review)]
        rulings = sorted(review.rulings, key=lambda each: each.key)
        return reasons + [
            each.reason for each in rulings if each.step == self.step and each.question in (MODES, ROOT_CAUSE)
        ]

    @property
    def reason(self) -> str | None:
        """The words of the first reviewer, by name, who agrees and wrote any. None is ever made up."""
        for each in sorted(self.voters, key=lambda each: each.review.annotator):
            written = dict.fromkeys(filter(None, self._reasons(each.review)))
            if written and each.faulty(self.step) == self.faulty:
                return " ".join(written)
        return None

    def evidence(self, shown: str) -> list[tuple[int, str]]:
        """The step and text of the first reviewer's quotes that a critic, given `shown`, could have made."""
        voices = self.linked.voices if self.linked and self.faulty else []
        for review in sorted((each.review for each in voices), key=attrgetter("role", "kind", "annotator")):
            quotes = {
                (quote.step, quote.text)
                for mark in self._marks(review)
                for quote in review.quotes_for(mark)
                if quote.verified and quote.step <= self.step and quote.text in shown
            }
            if quotes:
                return sorted(quotes)
        return []

    @property
    def causes(self) -> list[int]:
        steps = {agreed_cause(self.linked, mode, self.step) for mode in self.modes if self.linked}
        return sorted(step for step in steps if step is not None)

    def answer(self, shown: str) -> str:
        """As a critic should write it. The modes of a faulty step are null if they are unknown."""
        modes = self.modes or (None if self.faulty else [])
        answer: dict[str, object] = {
            "faulty": self.faulty,
            "modes": modes,
            "step": self.step,
            "reason": self.reason,
        }
        if self.linked:
            evidence = [{"step": step, "text": text} for step, text in self.evidence(shown)]
            links = {"evidence": evidence, "causes": self.causes}
            answer |= {key: value for key, value in links.items() if value}
        return to_json(answer)


class StepLabels:
    def __init__(self, case: ExportTrace) -> None:
        self._case, consensus = case, case.consensus
        # Kept apart so that a row which people decided takes none of its modes from a model.
        self._by_people = consensus
        if consensus.models:
            reviews = (each.review for each in consensus.voices if each not in consensus.models)
            self._by_people = Consensus(reviews, consensus.catalog)
        codes = {label.mode for each in consensus.voices for label in each.labels}
        #: The failure modes that any review has, anywhere.
        self.marked = sorted(filter(consensus.catalog.is_fault, codes))

    def deciding(self, number: int) -> Consensus:
        return (
            self._by_people
            if self._by_people.voters(methodcaller("faulty", number))
            else self._case.consensus
        )

    def linked(self, voices: Iterable[Verdicts]) -> Consensus | None:
        """The consensus of those that have quotes or causes, and that a row may rest on."""
        reviews = [each.review for each in voices if each.review.links and self._case.trusts([each.review])]
        return Consensus(reviews, self._case.consensus.catalog) if reviews else None

    def verdict(self, number: int) -> Verdict | str:
        """The consensus on a step, or the reason that it cannot be used."""
        consensus, ask = self.deciding(number), methodcaller("faulty", number)
        voters, faulty = consensus.voters(ask), consensus.faulty(number)
        if faulty is None:
            if voters and consensus.decide(ask) is None:
                return "ties"
            if number in consensus.near_misses:
                return "near_misses"
            return "unknown" if any(number in each.covered for each in consensus.voices) else "unreviewed"
        modes = [mode for mode in self.marked if faulty and consensus.step(mode, number)]
        wanted = self._case.context.filters.modes
        if faulty and wanted and set(modes).isdisjoint(wanted):
            return "other_modes"
        verdict = Verdict(number, faulty, modes, voters, self.linked(consensus.voices) if faulty else None)
        return verdict if self._case.trusts(verdict.reviews) else "model_labelled_in_test"

    def has_wanted_mode(self, number: int) -> bool:
        """Whether the step passes `--mode`, for the rows that are not about its being faulty."""
        if not self._case.context.filters.modes:
            return True
        verdict = self.verdict(number)
        return isinstance(verdict, Verdict) and verdict.faulty
