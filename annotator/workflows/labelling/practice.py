"""Giving a trainee the answers, once the study has their own."""

from typing import NamedTuple

from annotator.model.rules.practice import Key, Point, compare
from annotator.queries.practice import attempts, load_keys
from annotator.workflows.labelling.editor import ReviewEditor
from annotator.workflows.labelling.session import Session


class Feedback(NamedTuple):
    """It is not `scored` if the trainee had help before they completed the review."""

    key: Key
    points: list[Point]
    scored: bool


def feedback_on(session: Session, editor: ReviewEditor) -> Feedback | None:
    """For a completed review of a practice trace. No later edit changes it."""
    review = editor.review
    key = load_keys(session.db, review.round).get(review.trace)
    if key is None or review.status != "complete":
        return None
    session.reveal(editor, "show the answers")
    first = attempts(session.caught_up(), review.round, session.annotator).get(review.trace)
    return Feedback(key, compare(first or review, key, session.catalog), first is not None)
