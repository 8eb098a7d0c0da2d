"""Finding traces that their source calls the same, and what tells them apart."""

import json
from collections.abc import Iterable

from annotator.model.grouping import grouped
from annotator.model.text import storable
from annotator.model.traces.growth import TURNS
from annotator.store.file.study_file import StudyFile

_LATEST_RUNS = 10_000
# An id as long as a UUID is taken to mean the same in any collection.
_NAMESAKES = """
    SELECT json_group_array(t.position), sum(t.steps), max(u.rowid) AS latest
    FROM traces t CROSS JOIN runs u ON u.trace = t.id WHERE NOT u.removed AND t.{column} IN ({shared})
    GROUP BY t.{column}, CASE WHEN length(t.source_id) >= 32 THEN '' ELSE u.collection END
    HAVING min(t.position) < max(t.position) AND latest > ?1"""
_SHARED = {
    "name": """SELECT name FROM runs CROSS JOIN traces new ON new.id = trace WHERE runs.rowid > ?1
               AND EXISTS (SELECT 1 FROM traces WHERE name = new.name AND position != new.position)""",
    "source_id": "SELECT source_id FROM traces GROUP BY 1 HAVING min(name) < max(name)",
}
_TURNS = f"""
    WITH turn AS (
      SELECT json_extract(x.metadata, each.fullkey || '.name') AS name, position, 1 AS joins
      FROM trace_texts x CROSS JOIN json_each(x.metadata, '$.{TURNS}') each
      WHERE position > ?2 AND instr(x.metadata, '"{TURNS}"'))
    SELECT json_group_array(position), sum(t.steps), max(u.rowid) AS latest
    FROM (SELECT * FROM turn
          UNION ALL SELECT name, position, 0 FROM traces WHERE name IN (SELECT name FROM turn)) member
      CROSS JOIN traces t USING (position) CROSS JOIN runs u ON u.trace = t.id
    WHERE NOT u.removed GROUP BY member.name HAVING min(joins) < max(joins) AND latest > ?1"""


def ids_by_source(db: StudyFile) -> dict[str, list[str]]:
    """The ids of the traces that have each source id."""
    return grouped(db.rows("SELECT source_id, id FROM live_traces WHERE source_id NOT NULL"))


def last_run(db: StudyFile) -> int:
    return int(db.value("SELECT ifnull(max(rowid), 0) FROM runs"))


def had_run(db: StudyFile, last: int, trace: str) -> bool:
    return bool(db.value("SELECT 1 FROM runs WHERE trace = ? AND +rowid <= ?", [trace, last]))


def namesakes(db: StudyFile, since: int = 0, steps: int | None = None) -> list[list[str]]:
    """Groups of traces with one name or source id, and turns with what joins them, in order of import.

    Only groups that have gained a run after `since`, or for a quick look the latest that fit in `steps`.
    """
    parts = [_TURNS, *(_NAMESAKES.format(column=column, shared=sql) for column, sql in _SHARED.items())]
    first = 0
    if steps is not None:
        since = max(since, last_run(db) - _LATEST_RUNS)
        first = db.value("SELECT ifnull(max(position), 0) FROM traces") - _LATEST_RUNS
    found: dict[str, list[str]] = {}
    for members, size, _ in db.rows(f"{' UNION ALL '.join(parts)} ORDER BY 3 DESC", [since, first]):
        key = json.dumps(sorted(set(json.loads(members))))
        if key not in found and (steps is None or size <= steps):
            steps = None if steps is None else steps - size
            sql = "SELECT t.id FROM json_each(?) CROSS JOIN traces t ON position = value ORDER BY position"
            found[key] = [trace for (trace,) in db.rows(sql, [key])]
    return list(found.values())


def ids_named(db: StudyFile, name: str) -> list[str]:
    return [one for (one,) in db.rows("SELECT id FROM live_traces WHERE name = ?", [storable(name)])]


def is_live(db: StudyFile, trace: str) -> bool:
    return bool(db.value("SELECT 1 FROM live_traces WHERE id = ?", [trace]))


def has_trace(db: StudyFile, trace: str) -> bool:
    return bool(db.value("SELECT 1 FROM traces WHERE id = ?", [trace]))


def runs_of_trace(db: StudyFile, trace: str) -> dict[str, str]:
    """Their ids, by collection."""
    return dict(db.rows("SELECT collection, id FROM live_runs WHERE trace = ?", [trace]))


def share_collection(db: StudyFile, one: str, other: str) -> bool:
    return not runs_of_trace(db, one).keys().isdisjoint(runs_of_trace(db, other))


def attempts_differ(db: StudyFile, one: str, other: str) -> bool:
    """By their repeats, or by task ids attached after import, which is how a user tells two runs apart."""
    sql = (
        "SELECT 1 FROM live_runs a CROSS JOIN live_runs b WHERE a.trace = ?1 AND b.trace = ?2"
        " AND (a.repeat != b.repeat OR a.task_id != b.task_id"
        " AND a.task_id IS NOT (SELECT task_id FROM traces WHERE id = ?1)"
        " AND b.task_id IS NOT (SELECT task_id FROM traces WHERE id = ?2))"
    )
    return bool(db.value(sql, [one, other]))


def latest_first(db: StudyFile, traces: Iterable[str]) -> list[str]:
    """The longest first, then the last imported."""
    sql = (
        "SELECT t.id FROM json_each(?) CROSS JOIN traces t ON t.id = value ORDER BY steps DESC, position DESC"
    )
    return [trace for (trace,) in db.rows(sql, [json.dumps(list(traces))])]
