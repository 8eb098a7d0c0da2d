"""A critic's scores joined to a study."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from annotator.importers.tables.scores import ScoreFile, StepScore, read_scores
from annotator.model.reviews.review import Review
from annotator.model.rules.consensus import Consensus
from annotator.store.database import Database
from annotator.store.reviews.reviews import load_reviews
from annotator.store.taxonomies import load_catalog
from annotator.store.traces.listing import find_trace, iter_traces
from annotator.store.traces.runs import load_runs


def load_scores(db: Database | None, path: Path | str, warn: Callable[[str], None]) -> ScoreFile:
    return read_scores(path, None if db is None else partial(find_trace, db), warn)


def failed_traces(db: Database) -> dict[str, bool]:
    """Whether each trace failed. One with no outcome, or whose runs disagree, is absent."""
    outcomes = {summary.id: {summary.success} for summary in iter_traces(db)}
    for run in load_runs(db):
        if run.trace in outcomes:
            outcomes[run.trace].add(run.success)
    return {trace: False in each for trace, each in outcomes.items() if len(each - {None}) == 1}


def faulty_steps(db: Database, rows: list[StepScore]) -> list[bool | None]:
    """People's consensus on each row's step."""
    reviews: dict[str, list[Review]] = defaultdict(list)
    for review in load_reviews(db, traces={row.trace for row in rows}):
        reviews[review.trace].append(review)
    catalog = load_catalog(db)
    consensus = {trace: Consensus(each, catalog) for trace, each in reviews.items()}
    return [consensus[row.trace].faulty(row.step) if row.trace in consensus else None for row in rows]
