"""Steps by their place, read a few at a time so that writers are not held up."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from annotator.model.traces.trace import Step
from annotator.store.file.study_file import StudyFile
from annotator.store.traces.traces import step_from

#: A trace's position and a step's number, or WHOLE.
Place = tuple[int, int]
WHOLE = -1
_FIRST_PAGE, _PAGE = 64, 2000
# In the order of `step_from`, without what no search reads.
_STEP = "s.agent, s.kind, NULL, NULL, NULL, NULL, s.parts, NULL, s.content"


class Located(NamedTuple):
    """A step and its trace's id and name. For the whole trace there is no step, but the task."""

    place: Place
    trace: str
    name: str
    step: Step | None
    task: str


def _rows_after(db: StudyFile, columns: str, last: Place) -> Iterator[tuple[Any, ...]]:
    sql = (
        f"SELECT position, step, {columns} FROM steps s WHERE (position, step) > (?, ?) ORDER BY 1, 2 LIMIT ?"
    )
    while rows := db.rows(sql, [*last, _PAGE]):
        yield from rows
        last = rows[-1][:2]


def steps_after(db: StudyFile, position: int) -> Iterator[tuple[Place, Step]]:
    """The steps of every later trace, removed or not."""
    return ((row[:2], step_from(row[2:])) for row in _rows_after(db, _STEP, (position + 1, WHOLE)))


def texts_after(db: StudyFile, place: Place) -> Iterator[tuple[Place, str]]:
    """Every word of each later step, without the cost of cutting it into parts."""
    return ((row[:2], f"{row[2]} {row[3]}") for row in _rows_after(db, "content, ifnull(parts, '')", place))


def count_steps(db: StudyFile, after: int = 0) -> int:
    return int(db.value("SELECT total(steps) FROM traces WHERE position > ?", [after]))


def located(db: StudyFile, places: Iterable[Place]) -> Iterator[Located]:
    """In the order given. Places that do not exist are left out."""
    sql = f"""
        SELECT t.position, ifnull(s.step, {WHOLE}), t.id, t.name, CASE WHEN s.step IS NULL THEN
            (SELECT substr(task, 1, 2000) FROM trace_texts x WHERE x.position = t.position) END, {_STEP}
        FROM json_each(?) p CROSS JOIN traces t ON t.position = json_extract(p.value, '$[0]')
        LEFT JOIN steps s ON s.position = t.position AND s.step = json_extract(p.value, '$[1]')
        WHERE NOT t.removed AND (s.step IS NOT NULL OR json_extract(p.value, '$[1]') = {WHOLE})"""
    remaining, size = iter(places), _FIRST_PAGE
    while page := list(islice(remaining, size)):
        for row in db.rows(sql, [json.dumps(page)]):
            step = None if row[1] == WHOLE else step_from(row[5:])
            yield Located(row[:2], row[2], row[3], step, row[4] or "")
        size = min(size * 2, _PAGE)


def positions_of(db: StudyFile, traces: Iterable[str]) -> dict[str, int]:
    sql = "SELECT id, position FROM traces WHERE id IN (SELECT value FROM json_each(?))"
    return dict(db.rows(sql, [json.dumps(list(traces))]))
