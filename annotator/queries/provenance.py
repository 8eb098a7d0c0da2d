"""Noticing labels whose origin should make a reader careful."""

from collections.abc import Collection, Iterable
from math import comb

from annotator.model.grouping import grouped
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


def _is_particular(reviews: list[Review]) -> bool:
    """Whether a trace's labels are too many, and too mixed, to come out the same twice by chance."""
    modes = {label.mode for review in reviews for label in review.labels}
    return len(modes) + any(review.marks.keys() != reviews[0].marks.keys() for review in reviews) >= 4


def copied_labels(db: Database, reviews: Iterable[Review] | None = None) -> list[str]:
    """Warnings, if people's labels look pasted from trace to trace. By default, in the whole study."""
    if reviews is None:
        reviews = (review for each in select_reviews(db, Purpose.CONSENSUS) for review in each.reviews)
    people = (each for each in reviews if (each.kind, each.role) == ("human", "annotation"))
    shared = (own for own in grouped((each.trace, each) for each in people).values() if len(own) > 1)
    blocks = grouped(
        (frozenset((one.annotator, key) for one in own for key in one.marks), own) for own in shared
    )
    total = sum(map(len, blocks.values()))
    repeated = [len(traces) for traces in blocks.values() if len(traces) > 1 and _is_particular(traces[0])]
    # In a large study some blocks recur anyway, but any two traces are seldom alike.
    copies, alike = sum(repeated) - len(repeated), sum(comb(size, 2) for size in repeated)
    if copies < max(3, total / 5) or alike < comb(total, 2) / 100:
        return []
    loaded = (load_trace(db, own[0].trace) for traces in blocks.values() for own in traces)
    logs = grouped((hash(tuple(step.content for step in trace.steps)), trace.name) for trace in loaded)
    twins = "; ".join(" and ".join(sorted(names)) for names in logs.values() if len(names) > 1)
    return [
        f"{counted(total, 'different trace')} carry only {counted(len(blocks), 'distinct block')} of labels,"
        " disagreements included. If these were copied, the figures rest on fewer cases than they say."
        + (f" Some also hold the same log: {one_line(twins)}." if twins else "")
    ]
