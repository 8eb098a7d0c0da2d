"""A critic's scores joined to a study."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from annotator.importers.tables.scores import ScoreFile, read_scores
from annotator.store.database import Database
from annotator.store.traces.listing import find_trace


def load_scores(db: Database | None, path: Path | str, warn: Callable[[str], None]) -> ScoreFile:
    return read_scores(path, None if db is None else partial(find_trace, db), warn)
