"""Noticing figures that mix labels made under different guidelines."""

from collections.abc import Collection

from annotator.model.reviews.review import Review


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
