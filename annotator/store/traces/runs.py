"""Runs, and the collections that they make up."""

import json

from annotator.model.errors import DataError
from annotator.model.text import storable, to_json
from annotator.model.traces.trace import Run
from annotator.store.database import Database
from annotator.store.reviews.history import change_settings, setting
from annotator.store.reviews.rebuilding import REMOVED_RUN
from annotator.store.traces.traces import flag, insert_row

_COLUMNS = "collection, task_id, repeat, success, no_answer, trace, metadata, id"


def add_run(db: Database, run: Run) -> bool:
    """Store a run that has its id. False if it is there already; one that was removed comes back."""
    row = (run.collection, run.task_id, run.repeat, run.success, run.no_answer, run.trace)
    with db.write() as connection:
        cursor = insert_row(
            connection,
            f"INSERT INTO runs ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING",
            (*row, to_json(run.metadata), run.id),
        )
        if setting(db, REMOVED_RUN + run.id):
            action = storable(f"restore 1 run of {run.collection}")
            change_settings(db, {REMOVED_RUN + run.id: None}, actor="import", action=action)
            return True
    return cursor.rowcount > 0


def collection_sizes(db: Database) -> dict[str, int]:
    return dict(db.rows("SELECT collection, count(*) FROM runs WHERE NOT removed GROUP BY 1 ORDER BY 1"))


def require_collection(db: Database, name: str) -> None:
    if not db.value("SELECT 1 FROM runs WHERE collection = ? AND NOT removed LIMIT 1", [storable(name)]):
        known = ", ".join(collection_sizes(db)) or "none"
        raise DataError(f"no collection is called {name!r}; the study has: {known}")


def load_runs(db: Database, collection: str | None = None) -> list[Run]:
    """The runs of one collection or of all, in the order of import."""
    if collection is not None:
        require_collection(db, collection)
    where, parameters = ("", []) if collection is None else ("AND collection = ?", [collection])
    rows = db.rows(f"SELECT {_COLUMNS} FROM runs WHERE NOT removed {where} ORDER BY rowid", parameters)
    return [
        Run(name, task_id, repeat, flag(success), flag(no_answer), trace, json.loads(metadata), run_id)
        for name, task_id, repeat, success, no_answer, trace, metadata, run_id in rows
    ]


def collections_of(db: Database, trace_id: str) -> list[str]:
    rows = db.rows(
        "SELECT DISTINCT collection FROM runs WHERE trace = ? AND NOT removed ORDER BY 1", [trace_id]
    )
    return [name for (name,) in rows]
