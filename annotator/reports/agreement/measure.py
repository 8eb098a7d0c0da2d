"""The agreement figures of a study."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from annotator.model.reviews.review import Review
from annotator.model.rules.standing import latest_complete
from annotator.model.taxonomies.catalog import Catalog
from annotator.reports.agreement import questions
from annotator.reports.agreement.level import Level
from annotator.reports.agreement.models import ModelAssessment, assess
from annotator.reports.agreement.ratings import (
    LeftOut,
    Question,
    RatingTable,
    in_round,
    independent_reviews,
    reviews_of,
)
from annotator.reports.collector import without_cycle_collection
from annotator.reports.reference import human_consensus, model_names, model_work
from annotator.stats.agreement import ChoiceFigure, ModeFigure, choice_agreement
from annotator.stats.rater_pairs import Matching, near_misses, share_within
from annotator.stats.ratings import MARKED, Ratings
from annotator.store.database import Database
from annotator.store.reviews.reviews import load_reviews
from annotator.store.taxonomies import load_catalog
from annotator.store.traces.outlines import Outline, reviewed_outlines

DEFAULT_TOLERANCES = (0, 1)


def _plain(figures: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(key): asdict(figure) for key, figure in figures.items()}


@dataclass(frozen=True)
class Agreement:
    """Each figure is worked out when it is first read, so a caller pays only for what it shows.

    None of them needs the study to be open. `step`, `trace` and `mode_names` are keyed by mode.
    """

    #: Independent and complete, from every round that was asked for.
    reviews: list[Review]
    outlines: Mapping[str, Outline]
    catalog: Catalog
    blamed_agent: Question
    left_out: LeftOut
    collection: str | None
    round: str | None
    #: The distances, in steps, at which marks are matched.
    tolerances: Sequence[int]
    assess_models: Callable[[], dict[str, ModelAssessment]]

    @classmethod
    def among(
        cls,
        db: Database,
        reviews: list[Review],
        outlines: Mapping[str, Outline],
        catalog: Catalog,
        *,
        include_models: bool = False,
        collection: str | None = None,
        round: str | None = None,
        within: Collection[int] = (),
        assess_models: Callable[[], dict[str, ModelAssessment]] = dict,
    ) -> "Agreement":
        """Agreement among those of some stored reviews that are independent ratings."""
        independent, left_out = independent_reviews(db, reviews, include_models=include_models)
        return cls(
            reviews=independent,
            outlines=outlines,
            catalog=catalog,
            blamed_agent=questions.root_cause_agent(db, independent),
            left_out=left_out,
            collection=collection,
            round=round,
            tolerances=sorted({*DEFAULT_TOLERANCES, *within}),
            assess_models=assess_models,
        )

    @cached_property
    def models(self) -> dict[str, ModelAssessment]:
        """Each model against the human consensus."""
        with without_cycle_collection():
            return self.assess_models()

    @cached_property
    def table(self) -> RatingTable:
        with without_cycle_collection():
            return RatingTable(latest_complete(self.reviews), self.outlines, self.catalog)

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

    @cached_property
    def category_names(self) -> dict[str, str]:
        return {group.code: group.name for each in self.catalog.latest.values() for group in each.groups}

    @cached_property
    def levels(self) -> dict[str, Level]:
        groups = defaultdict(list)
        for code in self.mode_names:
            if mode := self.catalog.modes.get(code):
                groups[mode.group].append(code)
        table, modes = self.table, self.mode_names
        return {
            "step": Level(table.by_step, table.steps_looked_at(), modes, groups, table.annotators),
            "trace": Level(table.by_trace, table.traces_looked_at(), modes, groups, table.annotators),
        }

    @property
    def step(self) -> dict[str, ModeFigure]:
        return self.levels["step"].modes

    @property
    def trace(self) -> dict[str, ModeFigure]:
        return self.levels["trace"].modes

    @cached_property
    def _answers(self) -> dict[str, Ratings]:
        with without_cycle_collection():
            return {
                "Severity": self.table.answers(questions.worst_severities, ordered=True),
                "Intervention outcome": self.table.answers(questions.intervention_outcomes),
                "Root-cause step": self.table.answers(questions.root_cause_step, ordered=True),
                "Root-cause agent": self.table.answers(self.blamed_agent),
            }

    @cached_property
    def choices(self) -> dict[str, ChoiceFigure]:
        """The figures that are not about a mode, by their names in words."""
        return {
            name: choice_agreement(each, ordinal=name == "Severity") for name, each in self._answers.items()
        }

    @cached_property
    def grades(self) -> dict[str, ChoiceFigure]:
        """For each mode that was given severities: absent, low, medium or high, by trace."""
        answers = self.table.grades(questions.RANKS)
        return {mode: choice_agreement(each, ordinal=True) for mode, each in answers.items()}

    @cached_property
    def annotators(self) -> list[str]:
        """Those with a rating in some figure."""
        took_part = np.zeros(len(self.table.annotators), bool)
        by_mode = [ratings for level in self.levels.values() for ratings in level.ratings.values()]
        for ratings in [*by_mode, *self._answers.values()]:
            took_part |= (ratings.rated & (ratings.sizes > 1)).any(axis=1)
        return [name for row, name in enumerate(self.table.annotators) if took_part[row]]

    @property
    def unpaired(self) -> list[str]:
        """Those with no rating that anyone else's meets."""
        return [name for name in self.table.annotators if name not in self.annotators]

    @cached_property
    def partial_reviews(self) -> int:
        """How many reviews put a mark into a trace figure, though they did not judge the whole trace."""
        counted = np.zeros((len(self.table.annotators), len(self.table.traces)), bool)
        for ratings in self.levels["trace"].ratings.values():
            counted |= (ratings.values == MARKED) & (ratings.sizes > 1)
        return int(np.count_nonzero(counted & ~self.table.traces_looked_at()))

    @cached_property
    def model_raters(self) -> list[str]:
        """Models that were rated like people, on request."""
        return sorted({review.annotator for review in self.reviews if review.kind == "model"})

    @property
    def mapping_notes(self) -> list[str]:
        """How labels made under older taxonomies were read."""
        return self.catalog.mapping_notes(self.compared) if self.catalog.readings else []

    @cached_property
    def near_misses(self) -> dict[str, dict[int, Matching]]:
        marked = self.levels["step"].marked
        return {mode: near_misses(each, self.table.places, self.tolerances) for mode, each in marked.items()}

    @cached_property
    def root_cause_within(self) -> dict[int, float | None]:
        return {k: share_within(self._answers["Root-cause step"], k) for k in self.tolerances}

    @cached_property
    def rounds(self) -> dict[str, "Agreement"]:
        """Each round on its own, oldest first. Empty unless two of them have something to compare."""
        if len({review.round for review in self.reviews}) < 2:
            return {}
        by_round = defaultdict(list)
        for review in sorted(self.reviews, key=lambda review: (review.completed, review.round)):
            by_round[review.round].append(review)
        alone = {name: replace(self, reviews=reviews, round=name) for name, reviews in by_round.items()}
        rounds = {name: each for name, each in alone.items() if each.annotators}
        return rounds if len(rounds) > 1 else {}

    def changes(self, level: str) -> dict[str, dict[str, float]]:
        """For each round, how far each mode's alpha moved from the round before, where both have one."""
        changes: dict[str, dict[str, float]] = {}
        before: dict[str, float] = {}
        for name, result in self.rounds.items():
            figures = result.levels[level].modes
            now = {mode: each.alpha for mode, each in figures.items() if each.alpha is not None}
            changes[name] = {mode: now[mode] - before[mode] for mode in now if mode in before}
            before = now
        return changes

    @without_cycle_collection()
    def as_json(self) -> dict[str, Any]:
        levels, choices = self.levels.items(), _plain(self.choices)
        return {
            "annotators": self.annotators,
            "model_raters": self.model_raters,
            **{name: _plain(level.modes) for name, level in levels},
            "categories": {name: _plain(level.categories) for name, level in levels},
            "label_sets": {name: asdict(level.label_sets) for name, level in levels},
            "severity": choices["Severity"],
            "grades": _plain(self.grades),
            "intervention": {"outcome": choices["Intervention outcome"]},
            "root_cause": {
                "step": choices["Root-cause step"]
                | {"within": {str(k): share for k, share in self.root_cause_within.items()}},
                "agent": choices["Root-cause agent"],
            },
            "within": {mode: _plain(matchings) for mode, matchings in self.near_misses.items()},
            "pairs": {
                name: [
                    {"annotators": list(pair), "modes": _plain(each)} for pair, each in level.pairs.items()
                ]
                for name, level in levels
            },
            "confusions": {
                name: [{"modes": list(modes), "count": count} for modes, count in level.confusions.items()]
                for name, level in levels
            },
            "by_annotator": {name: _plain(level.standings) for name, level in levels},
            "rounds": [
                {
                    "round": name,
                    "annotators": result.annotators,
                    "step": _plain(result.step),
                    "trace": _plain(result.trace),
                    "change": {level: self.changes(level)[name] for level in self.levels},
                }
                for name, result in self.rounds.items()
            ],
            "models": {name: each.as_json() for name, each in self.models.items()},
            "left_out": asdict(self.left_out),
            "partial_reviews": self.partial_reviews,
            "mapping_notes": self.mapping_notes,
        }


def _model_assessor(
    db: Database,
    everything: list[Review],
    outlines: Mapping[str, Outline],
    catalog: Catalog,
    annotators: Collection[str],
    round: str | None,
) -> Callable[[], dict[str, ModelAssessment]]:
    """`annotators` narrows the models if it names any, and likewise the people; `round`, only people."""
    by_models = [review for review in everything if review.kind == "model"]
    models = model_names(review for review in by_models if review.trace in outlines)
    if not models:
        return dict
    people = set(annotators).difference(models)
    chosen = reviews_of(everything, outlines, people or None)
    blind, _ = independent_reviews(db, [review for review in chosen if round in (None, review.round)])

    def assess_models() -> dict[str, ModelAssessment]:
        reference = human_consensus(blind, [*chosen, *by_models], catalog)
        return {
            name: assess(model_work(name, by_models, outlines), reference, outlines, catalog)
            for name in [name for name in models if name in annotators] or models
        }

    return assess_models


@without_cycle_collection()
def measure_agreement(
    db: Database,
    *,
    annotators: Collection[str] | None = None,
    collection: str | None = None,
    round: str | None = None,
    include_models: bool = False,
    within: Collection[int] = (),
) -> Agreement:
    """Agreement among everyone or the named annotators, in the whole study or one collection or round.

    Marks are matched at each distance in `within`, besides 0 and 1.
    """
    outlines = reviewed_outlines(db, collection)
    everything, catalog = load_reviews(db), load_catalog(db)
    reviews = reviews_of(everything, outlines, annotators)
    if round is not None:
        reviews = in_round(reviews, round)
    return Agreement.among(
        db,
        reviews,
        outlines,
        catalog,
        include_models=include_models,
        collection=collection,
        round=round,
        within=within,
        assess_models=_model_assessor(db, everything, outlines, catalog, annotators or (), round),
    )
