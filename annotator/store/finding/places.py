"""Steps by their place, read a few at a time so that writers are not held up."""

import json
from collections.abc import Callable, Iterable, Iterator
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


def steps_after(
    db: StudyFile, position: int, worth_reading: Callable[[str], bool] = lambda _: True
) -> Iterator[tuple[Place, Step]]:
    """The steps of every later trace, removed or not. `worth_reading` sees each one's names and text."""
    sql = f"SELECT position, step, {_STEP} FROM steps s WHERE (position, step) > (?, ?) ORDER BY 1, 2 LIMIT ?"
    last: tuple[Any, ...] = (position + 1, WHOLE)
    while rows := db.rows(sql, [*last[:2], _PAGE]):
        for last in rows:
            if worth_reading(stored_text(last[-3], last[-1])):
                yield last[:2], step_from(last[2:])


def stored_text(layout: str | None, content: str) -> str:
    """Every word of a step, without the cost of cutting it into parts. A call with no name reads "tool"."""
    return f"{content} {layout}" if layout else content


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
