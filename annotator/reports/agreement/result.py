"""The agreement figures of a study."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, TypeVar, get_args

import numpy as np

from annotator.model.reviews.review import Review, Severity
from annotator.model.shape import Inline, Unlisted, derived
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.taxonomies.naming import mode_title
from annotator.queries.reviews import LeftOut
from annotator.reports.agreement.level import (
    Confusion,
    RaterPair,
    Standing,
    confused_modes,
    rater_pairs,
    standings,
)
from annotator.reports.agreement.models import LEVELS, ModelAssessment
from annotator.reports.agreement.ratings import RatingTable
from annotator.stats.agreement import (
    ChoiceFigure,
    Figure,
    ModeFigure,
    choice_agreement,
    mode_agreement,
    set_agreement,
)
from annotator.stats.label_sets import LabelSets, any_of, label_sets
from annotator.stats.rater_pairs import Matching, near_misses, share_within
from annotator.stats.ratings import MARKED, Ratings
from annotator.store.traces.facts import TraceFacts

_RANKS = {name: rank for rank, name in enumerate(get_args(Severity))}
_Figure = TypeVar("_Figure")
_ByLevel = dict[str, _Figure]


def _intervention_outcomes(review: Review) -> dict[int | None, Hashable]:
    return {each.step: each.outcome for each in review.interventions if each.outcome and not each.proposed}


def _worst_severities(review: Review) -> dict[int | None, int]:
    worst: dict[int | None, int] = {}
    for label in review.labels:
        if label.severity:
            for step in label.steps or [None]:
                worst[step] = max(worst.get(step, 0), _RANKS[label.severity])
    return worst


def _root_cause_step(review: Review) -> dict[int | None, Hashable]:
    return {None: review.root_cause.step} if review.root_cause else {}


_UNMEASURED = "Judged success, outcome unseen"


def _judged_success(review: Review) -> dict[int | None, Hashable]:
    return {None: review.success} if review.success else {}


def _moves(before: dict[str, ModeFigure], now: dict[str, ModeFigure]) -> dict[str, float]:
    alphas = {mode: (before[mode].alpha, figure.alpha) for mode, figure in now.items() if mode in before}
    return {mode: new - old for mode, (old, new) in alphas.items() if old is not None and new is not None}


class RootCauseStep(NamedTuple):
    figure: Inline[ChoiceFigure]
    within: dict[int, float | None]
    """The share of pairs of answers that are at most so many steps apart."""


class RootCauseFigures(NamedTuple):
    step: RootCauseStep
    agent: ChoiceFigure


class RoundFigures(NamedTuple):
    round: str
    annotators: list[str]
    step: dict[str, ModeFigure]
    trace: dict[str, ModeFigure]
    change: _ByLevel[dict[str, float]]
    """By level and mode, how far alpha moved from the round before, where both have one."""


@dataclass(frozen=True)
class Agreement:
    """Figures are by mode, but for those that are first by level: `step` or `trace`."""

    # Each figure is worked out when it is first read, so a caller pays only for what it shows. None of them
    # needs the study to be open.

    #: The ratings that count, and those of earlier rounds.
    reviews: Unlisted[list[Review]]
    superseded: Unlisted[list[Review]]
    facts: Unlisted[Mapping[str, TraceFacts]]
    catalog: Unlisted[Catalog]
    #: The speaker of each root cause's trace and step.
    speakers: Unlisted[Mapping[tuple[str, int], str]]
    omitted: Unlisted[LeftOut]
    collection: Unlisted[str | None]
    round: Unlisted[str | None]
    #: The distances, in steps, at which marks are matched.
    tolerances: Unlisted[Sequence[int]]
    models: dict[str, ModelAssessment]
    warnings: list[str]
    where: Unlisted[Sequence[str]] = ()

    @cached_property
    def table(self) -> RatingTable:
        return RatingTable(self.reviews, self.facts, self.catalog)

    @cached_property
    def compared(self) -> list[Review]:
        """The reviews behind the figures, in the taxonomy versions that they were made under."""
        names = set(self.annotators)
        rated = {each.review.id for each in self.table.verdicts}
        return [review for review in self.reviews if review.id in rated and review.annotator in names]

    @cached_property
    def mode_names(self) -> dict[str, str]:
        """The modes in force now, and any others on which a review has a verdict."""
        codes = {mode.code for mode in self.catalog.active_modes} | self.table.modes
        older = [mode for taxonomy in reversed(self.catalog.by_key.values()) for mode in taxonomy.modes]
        names: dict[str, str] = {}
        for mode in [*self.catalog.modes.values(), *older]:
            if mode.code in codes:
                names.setdefault(mode.code, mode.name)
        return names | dict.fromkeys(sorted(codes - names.keys()), "")

    def title(self, mode: str) -> str:
        return mode_title(mode, self.catalog.names | self.mode_names)

    @cached_property
    def category_names(self) -> dict[str, str]:
        return {group.code: group.name for each in self.catalog.latest.values() for group in each.groups}

    @cached_property
    def _ratings(self) -> _ByLevel[dict[str, Ratings]]:
        raters = {"step": self.table.by_step, "trace": self.table.by_trace}
        return {level: {mode: rate(mode) for mode in self.mode_names} for level, rate in raters.items()}

    @derived
    def annotators(self) -> list[str]:
        """Those with a rating in some figure."""
        took_part = np.zeros(len(self.table.annotators), bool)
        by_mode = [ratings for level in self._ratings.values() for ratings in level.values()]
        for ratings in [*by_mode, *self._answers.values()]:
            took_part |= (ratings.rated & (ratings.sizes > 1)).any(axis=1)
        return [name for row, name in enumerate(self.table.annotators) if took_part[row]]

    @property
    def unpaired(self) -> list[str]:
        """Those with no rating that anyone else's meets."""
        return [name for name in self.table.annotators if name not in self.annotators]

    @derived
    def model_raters(self) -> list[str]:
        """Models that were rated like people, on request."""
        return sorted({review.annotator for review in self.reviews if review.kind == "model"})

    @derived
    def step(self) -> dict[str, ModeFigure]:
        return {mode: mode_agreement(ratings) for mode, ratings in self._ratings["step"].items()}

    @derived
    def trace(self) -> dict[str, ModeFigure]:
        return {mode: mode_agreement(ratings) for mode, ratings in self._ratings["trace"].items()}

    @property
    def levels(self) -> _ByLevel[dict[str, ModeFigure]]:
        return {"step": self.step, "trace": self.trace}

    @cached_property
    def marked(self) -> _ByLevel[dict[str, Ratings]]:
        """The modes that someone marked on a unit that was rated twice."""
        return {
            level: {mode: self._ratings[level][mode] for mode, figure in figures.items() if figure.marked}
            for level, figures in self.levels.items()
        }

    @derived
    def categories(self) -> _ByLevel[dict[str, ModeFigure]]:
        groups = defaultdict(list)
        for mode in filter(None, map(self.catalog.modes.get, self.mode_names)):
            groups[mode.group].append(mode.code)
        return {
            level: {group: mode_agreement(any_of([own[mode] for mode in groups[group]])) for group in groups}
            for level, own in self._ratings.items()
        }

    @cached_property
    def _sets(self) -> _ByLevel[LabelSets]:
        looked = {"step": self.table.steps_looked_at(), "trace": self.table.traces_looked_at()}
        return {level: label_sets(list(own.values()), looked[level]) for level, own in self._ratings.items()}

    @derived
    def label_sets(self) -> _ByLevel[Figure]:
        return {level: set_agreement(sets) for level, sets in self._sets.items()}

    def _blamed(self, review: Review) -> dict[int | None, Hashable]:
        """A root cause that blames nobody by name falls on its step's speaker."""
        if not (cause := review.root_cause):
            return {}
        # Published labels spell one agent both "WebSurfer" and "Websurfer".
        return {None: (cause.agent or self.speakers[review.trace, cause.step]).casefold()}

    @cached_property
    def _answers(self) -> dict[str, Ratings]:
        return {
            "Severity": self.table.answers(_worst_severities, ordered=True),
            "Intervention outcome": self.table.answers(_intervention_outcomes),
            "Root-cause step": self.table.answers(_root_cause_step, ordered=True),
            "Root-cause agent": self.table.answers(self._blamed),
            "Judged success": self.table.answers(_judged_success),
        } | ({_UNMEASURED: self.table.answers(self._judged_unaided)} if self._judged_beside_outcome else {})

    @property
    def _judged_beside_outcome(self) -> bool:
        judged = (each.review for each in self.table.verdicts if each.review.success)
        return any(self.facts[review.trace].success is not None for review in judged)

    def _judged_unaided(self, review: Review) -> dict[int | None, Hashable]:
        return _judged_success(review) if self.facts[review.trace].success is None else {}

    @cached_property
    def choices(self) -> dict[str, ChoiceFigure]:
        """The figures that are not about a mode, by their names in words."""
        return {
            name: choice_agreement(each, ordinal=name == "Severity") for name, each in self._answers.items()
        }

    @derived
    def severity(self) -> ChoiceFigure:
        return self.choices["Severity"]

    @derived
    def grades(self) -> dict[str, ChoiceFigure]:
        """For each mode that was given severities: absent, low, medium or high, by trace."""
        return {
            mode: choice_agreement(each, ordinal=True) for mode, each in self.table.grades(_RANKS).items()
        }

    @derived
    def intervention(self) -> dict[Literal["outcome"], ChoiceFigure]:
        return {"outcome": self.choices["Intervention outcome"]}

    @derived
    def root_cause(self) -> RootCauseFigures:
        near = {k: share_within(self._answers["Root-cause step"], k) for k in self.tolerances}
        return RootCauseFigures(
            RootCauseStep(self.choices["Root-cause step"], near), self.choices["Root-cause agent"]
        )

    @derived
    def judged_success(self) -> ChoiceFigure:
        """Yes, no and unclear are three answers."""
        return self.choices["Judged success"]

    @derived
    def judged_success_unmeasured(self) -> ChoiceFigure:
        """Only on runs with no measured outcome. On the others, the answer was on screen."""
        return self.choices.get(_UNMEASURED, self.judged_success)

    @derived
    def why_opened(self) -> int:
        """How many of the reviews that were compared had the grader's verdict opened."""
        return sum(review.why_opened for review in self.compared)

    @derived
    def within(self) -> dict[str, dict[int, Matching]]:
        """For each marked mode, the marks that match at most so many steps apart."""
        marked = self.marked["step"]
        return {mode: near_misses(each, self.table.places, self.tolerances) for mode, each in marked.items()}

    @derived
    def pairs(self) -> _ByLevel[list[RaterPair]]:
        return {level: rater_pairs(own, self.table.annotators) for level, own in self.marked.items()}

    @derived
    def confusions(self) -> _ByLevel[list[Confusion]]:
        return {level: confused_modes(own) for level, own in self.marked.items()}

    @derived
    def by_annotator(self) -> _ByLevel[dict[str, Standing]]:
        return {
            level: standings(self.marked[level], self._sets[level], self.table.annotators) for level in LEVELS
        }

    @derived
    def rounds(self) -> list[RoundFigures]:
        """Each round on its own, oldest first. Empty unless two of them have something to compare."""
        every = [*self.reviews, *self.superseded]
        if len({review.round for review in every}) < 2:
            return []
        by_round = defaultdict(list)
        for review in sorted(every, key=lambda review: (review.completed, review.round)):
            by_round[review.round].append(review)
        rounds: list[RoundFigures] = []
        before: _ByLevel[dict[str, ModeFigure]] = {}
        for name, reviews in by_round.items():
            if (alone := replace(self, reviews=reviews, superseded=[])).annotators:
                change = {level: _moves(before.get(level, {}), now) for level, now in alone.levels.items()}
                rounds.append(RoundFigures(name, alone.annotators, alone.step, alone.trace, change))
                before = alone.levels
        return rounds if len(rounds) > 1 else []

    @derived
    def left_out(self) -> dict[str, int]:
        """Reviews, by cause."""
        return self.omitted.counts("drafts", "skipped", "models", "not_blind", "superseded")

    @derived
    def partial_reviews(self) -> int:
        """How many reviews put a mark into a trace figure, though they did not judge the whole trace."""
        counted = np.zeros((len(self.table.annotators), len(self.table.traces)), bool)
        for ratings in self._ratings["trace"].values():
            counted |= (ratings.values == MARKED) & (ratings.sizes > 1)
        return int(np.count_nonzero(counted & ~self.table.traces_looked_at()))

    @derived
    def mapping_notes(self) -> list[str]:
        """How labels made under older taxonomies were read."""
        return self.catalog.mapping_notes(self.compared)
