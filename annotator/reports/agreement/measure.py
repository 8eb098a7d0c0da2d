"""The agreement figures of a study."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from annotator.model.errors import DataError
from annotator.model.reviews.review import Review
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.traces.filters import TraceFilter
from annotator.queries.provenance import copied_labels
from annotator.queries.reviews import LeftOut, Purpose, Scope, model_names, model_work, select_reviews
from annotator.reports.agreement import questions
from annotator.reports.agreement.level import Level
from annotator.reports.agreement.models import ModelAssessment, assess
from annotator.reports.agreement.ratings import (
    Question,
    RatingTable,
)
from annotator.stats.agreement import ChoiceFigure, ModeFigure, choice_agreement
from annotator.stats.rater_pairs import Matching, near_misses, share_within
from annotator.stats.ratings import MARKED, Ratings
from annotator.store.database import Database
from annotator.store.taxonomies import load_catalog
from annotator.store.traces.facts import TraceFacts

DEFAULT_TOLERANCES = (0, 1)


def _plain(figures: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(key): asdict(figure) for key, figure in figures.items()}


@dataclass(frozen=True)
class Agreement:
    """Each figure is worked out when it is first read, so a caller pays only for what it shows.

    None of them needs the study to be open. `step`, `trace` and `mode_names` are keyed by mode.
    """

    #: The ratings that count, and those of earlier rounds.
    reviews: list[Review]
    superseded: list[Review]
    facts: Mapping[str, TraceFacts]
    catalog: Catalog
    blamed_agent: Question
    left_out: LeftOut
    collection: str | None
    round: str | None
    #: The distances, in steps, at which marks are matched.
    tolerances: Sequence[int]
    #: Each model against people.
    models: dict[str, ModelAssessment]
    warnings: list[str]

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
        every = [*self.reviews, *self.superseded]
        if len({review.round for review in every}) < 2:
            return {}
        by_round = defaultdict(list)
        for review in sorted(every, key=lambda review: (review.completed, review.round)):
            by_round[review.round].append(review)
        alone = {
            name: replace(self, reviews=reviews, superseded=[], round=name)
            for name, reviews in by_round.items()
        }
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
            "left_out": self.left_out.counts("drafts", "skipped", "models", "not_blind", "superseded"),
            "warnings": self.warnings,
            "partial_reviews": self.partial_reviews,
            "mapping_notes": self.mapping_notes,
        }


def _assess_models(db: Database, scope: Scope) -> dict[str, ModelAssessment]:
    """The scope's annotators narrow the models if it names any, and likewise the people."""
    if not (models := model_names(db)):
        return {}
    people = replace(scope, annotators=[name for name in scope.annotators if name not in models])
    reference = {each.facts.id: each for each in select_reviews(db, Purpose.REFERENCE, people)}
    named = [name for name in models if name in scope.annotators] or models
    works = {name: model_work(db, name, scope.traces) for name in named}
    catalog = load_catalog(db)
    return {
        name: assess(work, reference, catalog)
        for name, work in works.items()
        if work.reviews or work.failed or work.examples
    }


def _require_round(name: str, stored: set[str]) -> None:
    if name not in stored:
        rounds = ", ".join(sorted(filter(None, stored)))
        others = f"their rounds are: {rounds}" if rounds else "they were made without --round"
        raise DataError(f"none of these reviews is in round {name!r}; {others}")


def agreement_in(
    db: Database, scope: Scope, within: Collection[int] = (), *, models: bool = True
) -> Agreement:
    selection, reviews, superseded, rounds = select_reviews(db, Purpose.RATINGS, scope), [], [], set[str]()
    for trace in selection.of(selection.traces):
        reviews += trace.reviews
        superseded += trace.superseded
        rounds.update(review.round for review in trace.stored)
    if scope.round is not None:
        _require_round(scope.round, rounds)
    return Agreement(
        reviews=reviews,
        superseded=superseded,
        facts=selection.traces,
        catalog=selection.catalog,
        blamed_agent=questions.root_cause_agent(db, [*reviews, *superseded]),
        left_out=selection.left_out,
        collection=scope.traces.collection,
        round=scope.round,
        tolerances=sorted({*DEFAULT_TOLERANCES, *within}),
        models=_assess_models(db, scope) if models else {},
        warnings=copied_labels(db, reviews),
    )


def measure_agreement(
    db: Database,
    *,
    annotators: Collection[str] | None = None,
    collection: str | None = None,
    round: str | None = None,
    include_models: bool = False,
    within: Collection[int] = (),
) -> Agreement:
    """Marks are matched at each distance in `within`, besides 0 and 1."""
    scope = Scope(TraceFilter(collection=collection), annotators or (), round, include_models)
    return agreement_in(db, scope, within)
