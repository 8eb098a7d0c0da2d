"""What a review answers besides its modes."""

from collections.abc import Hashable
from typing import get_args

from annotator.model.reviews.review import Review, Severity
from annotator.reports.agreement.ratings import Question
from annotator.store.database import Database
from annotator.store.traces.facts import speakers

RANKS = {name: rank for rank, name in enumerate(get_args(Severity))}


def intervention_outcomes(review: Review) -> dict[int | None, Hashable]:
    return {each.step: each.outcome for each in review.interventions if each.outcome and not each.proposed}


def worst_severities(review: Review) -> dict[int | None, int]:
    worst: dict[int | None, int] = {}
    for label in review.labels:
        if label.severity:
            for step in label.steps or [None]:
                worst[step] = max(worst.get(step, 0), RANKS[label.severity])
    return worst


def root_cause_step(review: Review) -> dict[int | None, Hashable]:
    return {None: review.root_cause.step} if review.root_cause else {}


def root_cause_agent(db: Database, reviews: list[Review]) -> Question:
    """A root cause that blames nobody by name falls on its step's speaker."""
    speaker = speakers(db, {(each.trace, each.root_cause.step) for each in reviews if each.root_cause})

    def blamed(review: Review) -> dict[int | None, Hashable]:
        if not (cause := review.root_cause):
            return {}
        # Published labels spell one agent both "WebSurfer" and "Websurfer".
        return {None: (cause.agent or speaker[review.trace, cause.step]).casefold()}

    return blamed
