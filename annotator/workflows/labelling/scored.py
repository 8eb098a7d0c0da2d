"""A critic's scores joined to a study, and labelling the traces that it suspects most."""

from collections.abc import Callable
from pathlib import Path

from annotator.queries.scores import load_scores
from annotator.store.database import Database
from annotator.workflows.labelling.session import Session
from annotator.workflows.labelling.starting import start_listed_session


def start_scored_session(
    db: Database, annotator: str, path: Path | str, warn: Callable[[str], None]
) -> Session:
    """Only the order reaches the session, so no score can reach the screen."""
    rows = sorted(load_scores(db, path, warn).rows, key=lambda row: (-row.score, row.trace))
    traces = [row.trace for row in rows]
    return start_listed_session(db, annotator, traces, title="scored traces", selection="scores")
