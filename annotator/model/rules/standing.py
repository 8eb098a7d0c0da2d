"""Which reviews stand, and which have been overtaken. It takes all the reviews of a trace to tell."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

from annotator.model.reviews.review import Review
from annotator.model.text import counted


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


def supersessions(
    before: Iterable[Review], now: Iterable[Review], name_of: Callable[[str], str]
) -> Iterator[str]:
    """Warnings about the reviews of `before` that stop counting among those of `now`."""

    def where(review: Review) -> str:
        return f"in round {review.round!r}" if review.round else "outside any round"

    after = {(each.trace, each.annotator, each.role): each for each in latest_complete(now)}
    changed = defaultdict(list)
    for old in latest_complete(before):
        if (new := after.get((old.trace, old.annotator, old.role), old)).round != old.round:
            changed[old.annotator, where(old), where(new)].append(old.trace)
    for (name, was, instead), traces in changed.items():
        yield (
            f"{name}'s reviews {instead} take the place of those {was}, on {counted(len(traces), 'trace')}"
            f" such as {name_of(traces[0])}; the earlier ones stay in the study, but no longer count"
        )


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


def outside_round(reviews: Collection[Review], round: str) -> set[str]:
    """The ids of one trace's adjudications that are not about a round: lapsed by then, or made after it."""
    annotations = [each for each in reviews if each.role == "annotation" and each.status == "complete"]
    ends = {each.annotator: each.completed for each in annotations if each.round == round}
    later = [each for each in annotations if each.completed > ends.get(each.annotator, math.inf)]
    over = min((each.completed for each in later), default=math.inf)
    made_after = {each.id for each in reviews if each.role == "adjudication" and each.completed > over}
    return made_after | lapsed([each for each in reviews if each not in later])
