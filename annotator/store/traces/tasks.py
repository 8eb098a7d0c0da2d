"""What identifies each trace's task, and who has reviewed, without loading traces or reviews."""

import json
from collections.abc import Iterator

from annotator.model.traces.tasks import TraceTask
from annotator.model.traces.trace import Run
from annotator.store.file.study_file import StudyFile
from annotator.store.traces.traces import flag

_PAGE = 100
_TASKS = """
    SELECT t.position, t.id, t.steps, t.task_id,
           (SELECT json_group_array(task_id) FROM runs WHERE trace = t.id),
           coalesce(
               nullif(x.task, ''),
               (SELECT content FROM steps s
                WHERE s.position = t.position AND s.kind != 'system' ORDER BY s.step LIMIT 1),
               '')
    FROM traces t JOIN trace_texts x USING (position)
    WHERE t.position > ? AND NOT t.removed AND (? OR t.format IS NOT 'placeholder')
    ORDER BY t.position LIMIT ?"""


def iter_tasks(db: StudyFile, *, placeholders: bool = True) -> Iterator[TraceTask]:
    after = 0
    while page := db.rows(_TASKS, [after, placeholders, _PAGE]):
        for _, trace, steps, task_id, run_task_ids, text in page:
            yield TraceTask(trace, steps, frozenset(filter(None, [task_id, *json.loads(run_task_ids)])), text)
        after = page[-1][0]


def traces_in(db: StudyFile, collection: str) -> set[str]:
    sql = "SELECT trace FROM runs WHERE collection = ? AND trace IS NOT NULL AND NOT removed"
    return {trace for (trace,) in db.rows(sql, [collection])}


def placeholder_steps(db: StudyFile, collection: str | None) -> int:
    sql = (
        "SELECT coalesce(sum(steps), 0) FROM traces WHERE format = 'placeholder' AND NOT removed"
        " AND (? IS NULL OR id IN (SELECT trace FROM runs WHERE collection = ? AND NOT removed))"
    )
    return int(db.value(sql, [collection, collection]))


def bare_runs(db: StudyFile, collection: str) -> list[Run]:
    """A collection's runs with only what pairing needs."""
    sql = "SELECT task_id, repeat, success, trace FROM runs WHERE collection = ? AND NOT removed"
    return [
        Run(collection, task_id, repeat, flag(success), trace=trace)
        for task_id, repeat, success, trace in db.rows(sql, [collection])
    ]
