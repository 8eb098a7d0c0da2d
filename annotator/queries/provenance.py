"""Noticing labels whose origin should make a reader careful."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from math import comb

from annotator.model.reviews.review import Label, Review
from annotator.model.text import counted, one_line
from annotator.queries.reviews import Purpose, select_reviews
from annotator.store.database import Database
from annotator.store.traces.traces import load_trace

#: Everyone's labels on one trace, by name.
_Block = frozenset[tuple[str, frozenset[Label]]]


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


def _is_particular(block: _Block) -> bool:
    """Whether labels are too many, and too unlike each other, to come out the same twice by chance."""
    modes = {label.mode for _, labels in block for label in labels}
    return len(modes) + (len({labels for _, labels in block}) > 1) >= 4


def copied_labels(db: Database, reviews: Iterable[Review] | None = None) -> list[str]:
    """Warnings, if people's labels look pasted from trace to trace. By default, in the whole study."""
    if reviews is None:
        reviews = (review for each in select_reviews(db, Purpose.CONSENSUS) for review in each.reviews)
    by_trace = defaultdict(list)
    for review in reviews:
        if (review.kind, review.role) == ("human", "annotation"):
            by_trace[review.trace].append((review.annotator, frozenset(review.labels)))
    blocks = {trace: frozenset(own) for trace, own in by_trace.items() if len(own) > 1}
    sizes, total = Counter(blocks.values()), len(blocks)
    repeated = [size for block, size in sizes.items() if size > 1 and _is_particular(block)]
    # In a large study some blocks recur anyway, but any two traces are seldom alike.
    copies, alike = sum(repeated) - len(repeated), sum(comb(size, 2) for size in repeated)
    if copies < max(3, total / 5) or alike < comb(total, 2) / 100:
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
