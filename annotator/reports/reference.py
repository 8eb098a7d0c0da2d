"""The two sides on which a model is assessed: its own work, and people's labels that owe nothing to it."""

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass

from annotator.model.reviews.review import Review
from annotator.model.rules.consensus import Consensus
from annotator.model.rules.standing import latest_complete
from annotator.model.taxonomies.catalog import Catalog


@dataclass(frozen=True, slots=True)
class ModelWork:
    """A model's completed reviews by trace, without the traces that it was shown as `examples`."""

    reviews: dict[str, Review]
    failed: set[str]
    examples: set[str]


def model_names(reviews: Iterable[Review]) -> list[str]:
    return sorted({review.annotator for review in reviews if review.kind == "model"})


def model_work(name: str, reviews: Iterable[Review], traces: Container[str]) -> ModelWork:
    """Its work on `traces`. `reviews` are the whole study's, as any of them may name an example."""
    own = [review for review in reviews if review.annotator == name and review.kind == "model"]
    examples = {trace for review in own for trace in review.examples if trace in traces}
    own = [each for each in own if each.trace in traces and each.trace not in examples]
    complete = {review.trace: review for review in latest_complete(own) if review.role == "annotation"}
    failed = {review.trace for review in own if review.status == "skipped"} - complete.keys()
    return ModelWork(complete, failed, examples)


def human_consensus(blind: Iterable[Review], reviews: list[Review], catalog: Catalog) -> dict[str, Consensus]:
    """By trace, the consensus of people's `blind` reviews and of the adjudications among `reviews`.

    An adjudication counts only where it rules on a blind review, and never if it followed a model.
    """
    by_trace = defaultdict(list)
    for review in blind:
        by_trace[review.trace].append(review)
    models = set(model_names(reviews))
    for review in reviews:
        rules = review.role == "adjudication" and review.kind == "human" and review.trace in by_trace
        if rules and models.isdisjoint(each.side for each in review.rulings):
            by_trace[review.trace].append(review)
    return {trace: Consensus(own, catalog) for trace, own in by_trace.items()}
