"""Which reviews count. Every figure and export gets its reviews here, and chooses none itself."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from itertools import islice
from operator import attrgetter, length_hint
from typing import NamedTuple

from annotator.model.errors import DataError, arg
from annotator.model.grouping import grouped
from annotator.model.progress import tracked
from annotator.model.reviews.review import Review
from annotator.model.rules.consensus import Consensus
from annotator.model.rules.standing import lapsed, latest_complete, outside_round
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.text import counted
from annotator.model.traces.filters import TraceFilter
from annotator.model.traces.step_ranges import all_steps, steps_in
from annotator.store.database import Database
from annotator.store.reviews.blindness import Blindness
from annotator.store.reviews.reviews import (
    annotator_kinds,
    judged_but_unmeasured,
    load_reviews,
    no_such_annotator,
)
from annotator.store.reviews.rounds import practice_rounds
from annotator.store.taxonomies import load_catalog
from annotator.store.traces.facts import TraceFacts, steps_by_agents, trace_facts

_BATCH = 500
MODELS_HINT = " (--include-models counts them)"


class Purpose(Enum):
    #: Each person's latest completed review, as it stood while they were blind. No rulings.
    RATINGS = auto()
    #: Each annotator's latest completed review, and the rulings that have not lapsed.
    CONSENSUS = auto()
    #: What a model may be scored or tested on: people's ratings, and the rulings that owe nothing to a model.
    REFERENCE = auto()


@dataclass(frozen=True, slots=True)
class Scope:
    """Naming a model asks for its labels in a consensus; `include_models`, with no model named, for all."""

    traces: TraceFilter = field(default_factory=TraceFilter)
    annotators: Collection[str] = ()
    #: Asks for this round's reviews, even those that a later round has superseded.
    round: str | None = None
    include_models: bool = False


@dataclass(slots=True)
class LeftOut:
    """How many reviews do not count, each under one cause. `superseded` has the lapsed rulings too."""

    drafts: int = 0
    skipped: int = 0
    models: int = 0
    others: int = 0
    practice: int = 0
    not_blind: int = 0
    superseded: int = 0

    def add(self, cause: str, number: int = 1) -> None:
        setattr(self, cause, getattr(self, cause) + number)

    def counts(self, *causes: str) -> dict[str, int]:
        return {cause: getattr(self, cause) for cause in causes}

    def in_words(self) -> list[str]:
        causes = [
            (self.drafts, "draft", ""),
            (self.skipped, "skipped review", ""),
            (self.models, "review", f" by a model{MODELS_HINT}"),
            (self.practice, "practice review", ""),
            (self.not_blind, "review", " completed with others' labels visible, or with pointers"),
            (self.superseded, "review", " replaced in a later round"),
        ]
        return [counted(number, noun) + rest for number, noun, rest in causes if number]


class Outcome(NamedTuple):
    """Whether a run succeeded. `judged_by` has the reviews that say so, if nothing measured it."""

    success: bool | None
    judged_by: Sequence[Review] = ()


@dataclass
class TraceReviews:
    """`reviews` count, `superseded` would but for a later round, and `stored` are all but `practice`."""

    facts: TraceFacts
    reviews: list[Review]
    superseded: list[Review]
    stored: list[Review]
    catalog: Catalog
    practice: Sequence[Review] = ()

    @cached_property
    def consensus(self) -> Consensus:
        return Consensus(self.reviews, self.catalog)


def _failed_if_cut(review: Review) -> Review:
    """Studies hold reviews that `judge` saved as complete although the server had cut their prompt."""
    if review.kind == "model" and review.status == "complete" and review.metadata.get("maybe_cut"):
        return replace(review, status="skipped", skip_reason="too long")
    return review


def _own_rulings(adjudication: Review) -> Review | None:
    """Without the majorities it accepts, which leave the votes to decide. None if nobody looked and ruled."""
    accepted = {each.key: each for each in adjudication.rulings if each.majority}
    marks = {key: mark for key, mark in adjudication.marks.items() if key not in accepted}
    own = replace(adjudication, marks=marks)
    says = marks or own.covered or own.whole_trace or own.root_cause or own.success
    return own if says or not all(each.in_bulk for each in accepted.values()) else None


def _verdicts(review: Review) -> object:
    marks = {*review.labels, *review.interventions}
    return review.status, review.covered, review.root_cause, review.success, marks


class Selection:
    """Reads a batch of traces at a time. `left_out` is of the latest pass."""

    def __init__(self, db: Database, purpose: Purpose, scope: Scope) -> None:
        self._db, self._purpose, self._scope = db, purpose, scope
        self._practice = practice_rounds(db)
        kinds = annotator_kinds(db) if scope.annotators else {}
        for name in scope.annotators:
            if name not in kinds:
                raise no_such_annotator(name, kinds)
        self._all_models = scope.include_models and all(kinds[name] == "human" for name in scope.annotators)
        self.catalog = load_catalog(db)
        self.traces = trace_facts(db, scope.traces)
        self.left_out = LeftOut()

    @cached_property
    def _blindness(self) -> Blindness:
        return Blindness(self._db)

    @cached_property
    def open_to_judgement(self) -> set[str]:
        return judged_but_unmeasured(self._db)

    def outcome(self, trace: TraceReviews) -> Outcome:
        """The measured one, else the consensus on judged success. A tie and "unclear" are unknown."""
        if trace.facts.success is None and trace.facts.id in self.open_to_judgement:
            ask = attrgetter("review.success")
            if (answer := trace.consensus.decide(ask)) in ("yes", "no"):
                return Outcome(answer == "yes", [each.review for each in trace.consensus.voters(ask)])
        return Outcome(trace.facts.success)

    def judged_outcomes(self) -> dict[str, bool]:
        """By trace, the outcomes that rest on judgement. It is a pass of its own."""
        traces = self.of(sorted(self.open_to_judgement & self.traces.keys()))
        found = {each.facts.id: self.outcome(each).success for each in traces}
        return {trace: success for trace, success in found.items() if success is not None}

    def __iter__(self) -> Iterator[TraceReviews]:
        """The traces with a review that counts, in the order of import."""
        return (each for each in self.of(self.traces) if each.reviews)

    def of(self, traces: Iterable[str]) -> Iterator[TraceReviews]:
        """These traces, in this order, reviewed or not."""
        return tracked(self._read(traces), "Reading the reviews of traces", length_hint(traces))

    def _read(self, traces: Iterable[str]) -> Iterator[TraceReviews]:
        self.left_out, remaining = LeftOut(), iter(traces)
        while batch := list(islice(remaining, _BATCH)):
            reviews = load_reviews(self._db, traces=batch, practice=True)
            stored = grouped((review.trace, _failed_if_cut(review)) for review in reviews)
            for trace in batch:
                yield self._select(self.traces[trace], stored.get(trace, []))

    def _objection(self, review: Review) -> str | None:
        """Why a review is not wanted, whatever the trace's other reviews are."""
        scope, named = self._scope, review.annotator in self._scope.annotators
        if review.kind == "model":
            asked_for = self._all_models or (
                named and (scope.include_models or self._purpose is Purpose.CONSENSUS)
            )
            if not asked_for or review.role == "adjudication" or self._purpose is Purpose.REFERENCE:
                return "models"
        elif scope.annotators and not named:
            return "others"
        if review.role == "annotation" and scope.round not in (None, review.round):
            return "others"
        return "practice" if review.round in self._practice else None

    def _select(self, facts: TraceFacts, stored: list[Review]) -> TraceReviews:
        purpose, complete = self._purpose, []
        for held in stored:
            is_ruling = held.role == "adjudication"
            review = _own_rulings(held) if is_ruling else held
            if review is None or (is_ruling and purpose is Purpose.RATINGS):
                continue
            if cause := self._objection(review):
                self.left_out.add(cause)
                continue
            version = review if is_ruling or purpose is Purpose.CONSENSUS else self._blindness.version(review)
            if version and version.status == "complete":
                complete.append(self._as_judged(version, facts))
            else:
                self.left_out.add(
                    {"draft": "drafts", "skipped": "skipped", "complete": "not_blind"}[review.status]
                )
        practice = [review for review in stored if review.round in self._practice]
        stored = [review for review in stored if review.round not in self._practice]
        counting = latest_complete(complete)
        if any(review.role == "adjudication" for review in counting):
            # This depends on all the trace's reviews, whichever of them are wanted.
            round = self._scope.round
            overtaken = lapsed(stored) if round is None else outside_round(stored, round)
            counting = [review for review in counting if review.id not in overtaken]
        superseded = (
            [] if len(counting) == len(complete) else [each for each in complete if each not in counting]
        )
        self.left_out.superseded += len(superseded)
        if purpose is Purpose.REFERENCE:
            counting = [
                each for each in counting if each.role == "annotation" or self._rules_freely(each, stored)
            ]
        if self._scope.round is not None and all(each.role == "adjudication" for each in counting):
            counting = []
        return TraceReviews(facts, counting, superseded, stored, self.catalog, practice)

    def _as_judged(self, review: Review, facts: TraceFacts) -> Review:
        """To cover every agent step is to judge the whole trace, unless it was read in separate windows."""
        if review.whole_trace or not review.covered or review.role == "adjudication":
            return review
        if review.covered == all_steps(facts.steps) or review.metadata.get("windows"):
            return review
        wanted = steps_by_agents(self._db, facts.position)
        return (
            replace(review, whole_trace=True)
            if wanted and wanted <= set(steps_in(review.covered))
            else review
        )

    def require_round(self, stored: set[str]) -> None:
        """Refuse a round that can give no figure. `stored` are the rounds of the traces' reviews."""
        if (name := self._scope.round) in self._practice:
            raise DataError(f"round {name!r} is a practice round, and its reviews count in no figure")
        if name is not None and name not in stored:
            rounds = ", ".join(sorted(filter(None, stored)))
            others = f"their rounds are: {rounds}" if rounds else f"they were made without {arg('round')}"
            raise DataError(f"none of these reviews is in round {name!r}; {others}")

    def is_blind(self, review: Review) -> bool:
        """Whether a person's review says what it did before they saw anyone else's labels."""
        version = self._blindness.version(review) if review.kind == "human" else None
        return version is not None and _verdicts(version) == _verdicts(review)

    def _rules_freely(self, ruling: Review, stored: list[Review]) -> bool:
        """Whether an adjudication is of blind reviews, and follows neither a model nor anyone who saw one."""
        annotations = [review for review in stored if review.role == "annotation"]
        people = [review for review in annotations if review.kind == "human"]
        versions = (self._blindness.version(review) for review in people)
        if people and not any(version and version.status == "complete" for version in versions):
            return False
        swayed = {review.annotator for review in latest_complete(annotations) if not self.is_blind(review)}
        assisted = any(review.assisted_by for review in people if review.annotator == ruling.annotator)
        return not assisted and swayed.isdisjoint(each.side for each in ruling.rulings)

    def independent(self, trace: TraceReviews) -> set[str]:
        """The ids of a consensus's reviews that a reference would hold just as they are."""
        return {
            review.id
            for review in trace.reviews
            if (
                self.is_blind(review)
                if review.role == "annotation"
                else self._rules_freely(review, trace.stored)
            )
        }


def select_reviews(db: Database, purpose: Purpose, scope: Scope | None = None) -> Selection:
    return Selection(db, purpose, scope or Scope())


@dataclass(frozen=True, slots=True)
class ModelWork:
    """A model's reviews that count, by trace, without the traces that it was shown as `examples`."""

    reviews: dict[str, Review]
    failed: set[str]
    examples: set[str]


def model_names(db: Database) -> list[str]:
    return list(annotator_kinds(db, "model"))


def reviews_by(db: Database, annotator: str, traces: Iterable[str] | None = None) -> list[Review]:
    """All of someone's own work, whether or not it counts."""
    return list(map(_failed_if_cut, load_reviews(db, annotator=annotator, traces=traces)))


def model_work(db: Database, name: str, traces: TraceFilter) -> ModelWork:
    own, selection = reviews_by(db, name), select_reviews(db, Purpose.CONSENSUS, Scope(traces, [name]))
    # Any of its reviews may name an example, whichever traces are wanted.
    examples = {trace for review in own for trace in review.examples} & selection.traces.keys()
    tried = ({review.trace for review in own} & selection.traces.keys()) - examples
    reviews = {each.facts.id: each.reviews[0] for each in selection.of(sorted(tried)) if each.reviews}
    failed = {review.trace for review in own if review.status == "skipped"} & (tried - reviews.keys())
    return ModelWork(reviews, failed, examples)
