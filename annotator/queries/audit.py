"""Reading back who did what."""

from datetime import UTC, datetime
from typing import Any

from annotator.model.reviews.history import SETTINGS
from annotator.store.database import Database
from annotator.store.records import load_history
from annotator.store.reviews.names import load_renames
from annotator.store.reviews.rebuilding import reviews_begun_on
from annotator.store.traces.listing import find_trace


def audit_trail(db: Database, reference: str | None) -> list[dict[str, Any]]:
    """The records of a trace's reviews, or for None those of the study's settings, oldest first."""
    subjects = [SETTINGS] if reference is None else reviews_begun_on(db, find_trace(db, reference).id)
    renames = load_renames(db)
    entries = []
    for subject in subjects:
        records = load_history(db, subject)
        for record in records:
            typed = None if subject == SETTINGS else records[0].changes["annotator"]
            entries.append(
                {
                    "time": datetime.fromtimestamp(record.clock / 1e6, UTC).isoformat(
                        timespec="microseconds"
                    ),
                    "annotator": typed and renames.get(typed, typed),
                    "actor": record.actor,
                    "action": record.action,
                    "changes": record.changes,
                }
            )
    return sorted(entries, key=lambda entry: entry["time"])
