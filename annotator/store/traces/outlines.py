"""The few facts about many traces that reports need, read without their text."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from annotator.model.text import storable
from annotator.store.file.study_file import StudyFile
from annotator.store.traces.runs import require_collection


class Outline(NamedTuple):
    steps: int
    task_id: str | None


def reviewed_outlines(db: StudyFile, collection: str | None = None) -> dict[str, Outline]:
    """The traces that have any review, by id."""
    sql = (
        "SELECT id, steps, task_id FROM traces t"
        " WHERE NOT removed AND EXISTS (SELECT 1 FROM reviews WHERE trace = t.id)"
    )
    parameters = []
    if collection is not None:
        require_collection(db, collection)
        sql += " AND id IN (SELECT trace FROM runs WHERE collection = ? AND NOT removed)"
        parameters.append(storable(collection))
    return {trace: Outline(steps, task_id) for trace, steps, task_id in db.rows(sql, parameters)}


def speakers(db: StudyFile, places: Iterable[tuple[str, int]]) -> dict[tuple[str, int], str]:
    """The agent of each (trace id, step)."""
    rows = db.rows(
        "SELECT t.id, s.step, s.agent FROM json_each(?) place"
        " CROSS JOIN traces t ON t.id = json_extract(place.value, '$[0]')"
        " CROSS JOIN steps s ON s.position = t.position AND s.step = json_extract(place.value, '$[1]')",
        [json.dumps(list(places))],
    )
    return {(trace, step): agent for trace, step, agent in rows}
