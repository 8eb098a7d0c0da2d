"""Noticing labels whose origin should make a reader careful."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable
from math import comb

from annotator.model.reviews.review import Review
from annotator.model.text import counted, one_line
from annotator.queries.reviews import Purpose, select_reviews
from annotator.store.database import Database
from annotator.store.traces.traces import load_trace


def pooled_sources(reviews: Collection[Review]) -> str | None:
    """A sentence about it, if these reviews have more than one origin."""
    sources = {review.source or None for review in reviews}
    if len(sources) < 2:
        return None
    published = sorted({review.annotator for review in reviews if review.source})
    pooled = "published labels with the team's own" if None in sources else "several published sources"
    return (
        f"These figures pool {pooled}, which may follow different guidelines"
        f" (published: {', '.join(published)})."
    )


def _block(reviews: list[Review]) -> Hashable | None:
    """One trace's labels, if they are too particular to come out the same twice by chance."""
    own = {review.annotator: frozenset(label.key for label in review.labels) for review in reviews}
    if len(set(own.values())) < 2 or len({label.mode for each in reviews for label in each.labels}) < 3:
        return None
    return frozenset(own.items())


def copied_labels(db: Database, reviews: Iterable[Review] | None = None) -> list[str]:
    """Warnings, if people's labels look pasted from trace to trace. By default, in the whole study."""
    if reviews is None:
        reviews = (review for each in select_reviews(db, Purpose.CONSENSUS) for review in each.reviews)
    by_trace = defaultdict(list)
    for review in reviews:
        if review.marks and (review.kind, review.role) == ("human", "annotation"):
            by_trace[review.trace].append(review)
    blocks = {trace: block for trace, own in by_trace.items() if len(own) > 1 and (block := _block(own))}
    sizes, total = Counter(blocks.values()).values(), len(blocks)
    # In a large study some blocks recur anyway, but any two traces are seldom alike.
    if total < 6 or 2 * len(sizes) > total or sum(comb(size, 2) for size in sizes) < 0.05 * comb(total, 2):
        return []
    logs = defaultdict(list)
    for trace in (load_trace(db, each) for each in blocks):
        logs[hash(tuple(step.content for step in trace.steps))].append(trace.name)
    twins = "; ".join(" and ".join(sorted(names)) for names in logs.values() if len(names) > 1)
    return [
        f"{counted(total, 'different trace')} carry only {counted(len(sizes), 'distinct block')} of labels,"
        " disagreements included. If these were copied, the figures rest on fewer cases than they say."
        + (f" Some also hold the same log: {one_line(twins)}." if twins else "")
    ]
