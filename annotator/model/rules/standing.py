"""Which reviews stand, and which have been overtaken. It takes all the reviews of a trace to tell."""

from collections.abc import Collection, Iterable

from annotator.model.reviews.review import Review


def order_of_work(review: Review) -> tuple[int, str, str]:
    """Storing a trace's reviews again in this order leaves the same ones counting."""
    return review.completed or review.updated, review.annotator, review.id


def latest_complete(reviews: Iterable[Review]) -> list[Review]:
    """One completed review for each trace, annotator and role: the last completed, whatever its round."""
    latest: dict[tuple[str, str, str], Review] = {}
    for review in reviews:
        if review.status == "complete":
            key = review.trace, review.annotator, review.role
            latest[key] = max(latest[key], review, key=order_of_work) if key in latest else review
    return list(latest.values())


def lapsed(reviews: Collection[Review]) -> set[str]:
    """The ids of one trace's adjudications whose team has since labelled it again, every one of them."""
    complete = [review for review in reviews if review.status == "complete" and review.kind == "human"]
    rulings = [review for review in complete if review.role == "adjudication"]
    if not rulings:
        return set()
    team = [review for review in complete if review.role == "annotation" and review.source is None]
    latest = latest_complete(team)
    # With no second round, the ruling is about these very reviews, whichever was imported first.
    oldest = min(review.completed for review in latest) if len(latest) < len(team) else 0
    return {review.id for review in rulings if review.completed < oldest}
