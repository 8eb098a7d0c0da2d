"""Runs, and the collections that they make up."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from annotator.model.errors import DataError
from annotator.model.text import counted, storable, to_json
from annotator.model.traces.trace import Run
from annotator.store.file.schema import ATTACHED
from annotator.store.file.study_file import StudyFile
from annotator.store.settings import change_settings, setting
from annotator.store.traces.traces import bound, flag, storable_row

REMOVED_RUN = "removed run "
#: Any of `success`, `task_id`, `repeat`, `no_answer` and `metadata`, given to a run after import.
Attachment = dict[str, Any]
RUN_COLUMNS = "collection, task_id, repeat, success, no_answer, trace, metadata, id"
_plain_fields = attrgetter("collection", "task_id", "repeat", "success", "no_answer", "trace")


def add_runs(db: StudyFile, runs: Sequence[Run]) -> int:
    """Store runs that have their ids, and count those not there already. One that was removed comes back."""
    rows = [(*bound(_plain_fields(run)), to_json(run.metadata), run.id) for run in runs]
    insert = f"INSERT INTO runs ({RUN_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING"
    with db.write() as connection:
        before = connection.total_changes
        try:
            connection.executemany(insert, rows)
        except UnicodeEncodeError:
            connection.executemany(insert, map(storable_row, rows))
        added = connection.total_changes - before
        removed = "SELECT substr(key, ?) FROM settings WHERE key IN (SELECT ? || value FROM json_each(?))"
        ids = {run.id: run.collection for run in runs}
        for (run_id,) in db.rows(removed, [len(REMOVED_RUN) + 1, REMOVED_RUN, json.dumps(list(ids))]):
            action = storable(f"restore 1 run of {ids[run_id]}")
            set_removed(db, [run_id], False, actor="import", action=action)
            added += 1
    return added


def add_run(db: StudyFile, run: Run) -> bool:
    return add_runs(db, [run]) > 0


def collection_sizes(db: StudyFile) -> dict[str, int]:
    return dict(db.rows("SELECT collection, count(*) FROM live_runs GROUP BY 1 ORDER BY 1"))


def require_collection(db: StudyFile, name: str) -> None:
    if not db.value("SELECT 1 FROM live_runs WHERE collection = ? LIMIT 1", [storable(name)]):
        known = ", ".join(collection_sizes(db)) or "none"
        raise DataError(f"no collection is called {name!r}; the study has: {known}")


def load_runs(db: StudyFile, collection: str | None = None) -> list[Run]:
    """The runs of one collection or of all, in the order of import."""
    if collection is not None:
        require_collection(db, collection)
    where, parameters = ("", []) if collection is None else ("WHERE collection = ?", [collection])
    return _select(db, where, parameters)


def live_run(db: StudyFile, run_id: str) -> Run | None:
    return next(iter(_select(db, "WHERE id = ?", [run_id])), None)


def _select(db: StudyFile, where: str, parameters: list[str]) -> list[Run]:
    rows = db.rows(f"SELECT {RUN_COLUMNS} FROM live_runs {where} ORDER BY position", parameters)
    return list(map(run_from, rows))


def run_from(row: Sequence[Any]) -> Run:
    name, task_id, repeat, success, no_answer, trace, metadata, run_id = row
    return Run(name, task_id, repeat, flag(success), flag(no_answer), trace, json.loads(metadata), run_id)


def collections_of(db: StudyFile, trace_id: str) -> list[str]:
    rows = db.rows("SELECT DISTINCT collection FROM live_runs WHERE trace = ? ORDER BY 1", [trace_id])
    return [name for (name,) in rows]


def tasks_without_outcome(db: StudyFile) -> set[str]:
    """The task ids of the traces' runs that have none."""
    sql = "SELECT task_id FROM live_runs WHERE trace NOT NULL AND task_id NOT NULL AND success IS NULL"
    return {task for (task,) in db.rows(sql)}


def flag_removed(db: StudyFile, run_ids: Iterable[str]) -> None:
    """Set these runs' flags from the settings. A trace is removed when all its runs are."""
    listed = "id IN (SELECT value FROM json_each(?))"
    ids = json.dumps(list(run_ids))
    with db.write() as connection:
        connection.execute(
            f"UPDATE runs SET removed = EXISTS (SELECT 1 FROM settings WHERE key = ? || runs.id)"
            f" WHERE {listed}",
            [REMOVED_RUN, ids],
        )
        connection.execute(
            "UPDATE traces"
            " SET removed = NOT EXISTS (SELECT 1 FROM runs WHERE trace = traces.id AND NOT removed)"
            f" WHERE id IN (SELECT trace FROM runs WHERE {listed})",
            [ids],
        )


def set_removed(db: StudyFile, run_ids: Collection[str], removed: bool, *, actor: str, action: str) -> None:
    with db.write():
        change_settings(
            db, {REMOVED_RUN + run: removed or None for run in run_ids}, actor=actor, action=action
        )
        flag_removed(db, run_ids)


def set_attachments(
    db: StudyFile, by_run: Mapping[str, Attachment | None], *, actor: str, doing: str
) -> None:
    changes = {ATTACHED + run: given for run, given in by_run.items()}
    change_settings(db, changes, actor=actor, action=storable(f"{doing} to {counted(len(changes), 'run')}"))


def move_attachments(
    db: StudyFile, old_run_ids_to_new: Mapping[str, str], *, actor: str, outcome: bool = True
) -> None:
    """Give new runs what was attached to the runs that they replace, with or without the `outcome`.

    What a new run already has attached wins. An old run keeps its own, so it is whole if it is restored.
    """
    changes = {}
    with db.write():
        for old, new in old_run_ids_to_new.items():
            given, own = (setting(db, ATTACHED + run) or {} for run in (old, new))
            if not outcome:
                given = {name: value for name, value in given.items() if name not in ("success", "no_answer")}
            if (joined := attached_over(given, own)) != own:
                changes[new] = joined
        if changes:
            set_attachments(db, changes, actor=actor, doing="carry what was attached")


def attached_over(earlier: Attachment, later: Attachment) -> Attachment:
    """Both together. Where they have the same field or column, the later one wins."""
    metadata = earlier.get("metadata", {}) | later.get("metadata", {})
    return earlier | later | ({"metadata": metadata} if metadata else {})


class HeldRun(NamedTuple):
    """A run and its trace as their source gave them, with nothing attached."""

    id: str
    collection: str
    trace: str | None
    name: str | None
    source_id: str | None
    system: str | None
    model: str | None
    task_id: str | None
    repeat: int | None
    success: int | None
    no_answer: int | None
    metadata: str

    @property
    def own_values(self) -> Attachment:
        """What an attachment would override."""
        columns = (
            json.loads(self.metadata) if self.trace is None else {"system": self.system, "model": self.model}
        )
        flags = {"success": flag(self.success), "no_answer": flag(self.no_answer)}
        return {"task_id": self.task_id, "repeat": self.repeat, **flags, "metadata": columns}


def held_runs(db: StudyFile, *, removed: bool) -> list[HeldRun]:
    rows = db.rows(
        "SELECT u.id, u.collection, u.trace, t.name, t.source_id, t.system, t.model, u.task_id, u.repeat,"
        " u.success, u.no_answer, u.metadata FROM runs u LEFT JOIN traces t ON t.id = u.trace"
        " WHERE u.removed = ? ORDER BY u.rowid",
        [removed],
    )
    return [HeldRun(*row) for row in rows]


def traces_beside_bare_runs(db: StudyFile, since: int) -> list[tuple[str, str, str]]:
    """The id, collection and trace's name of runs added after `since`, where a run has no trace."""
    return db.rows(
        "SELECT u.id, u.collection, t.name FROM runs u JOIN traces t ON t.id = u.trace"
        " WHERE u.rowid > ? AND NOT u.removed"
        " AND u.collection IN (SELECT collection FROM runs WHERE trace IS NULL AND NOT removed)",
        [since],
    )
