"""A critic's scores joined to a study, and labelling the traces that it suspects most."""

from collections.abc import Callable, Iterable
from pathlib import Path

from annotator.importers.tables.scores import StepScore
from annotator.queries.scores import load_scores
from annotator.store.database import Database
from annotator.workflows.labelling.queues import ListQueue
from annotator.workflows.labelling.session import Session
from annotator.workflows.labelling.starting import start_session


def by_highest_score(rows: Iterable[StepScore]) -> list[str]:
    return list(dict.fromkeys(row.trace for row in sorted(rows, key=lambda row: (-row.score, row.trace))))


def start_scored_session(
    db: Database, annotator: str, path: Path | str, warn: Callable[[str], None]
) -> Session:
    """Only the order reaches the session, so no score can reach the screen."""
    traces = by_highest_score(load_scores(db, path, warn).rows)
    session = start_session(db, annotator)
    session.home = ListQueue(db, traces, title="scored traces", selection="scores")
    session.follow(session.home)
    return session
