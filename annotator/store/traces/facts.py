"""What reviewed traces can be grouped by, read without their text."""

import json
from typing import NamedTuple

from annotator.store.file.study_file import StudyFile
from annotator.store.traces.traces import flag

# Where a trace does not know its task or outcome, its runs may, as long as they agree.
_FACTS = """
    SELECT id, position, steps, system, model,
           coalesce(nullif(task_id, ''),
                    (SELECT nullif(min(task_id), '') FROM runs WHERE trace = t.id AND NOT removed)),
           coalesce(success, (SELECT CASE WHEN min(success) = max(success) THEN min(success) END
                              FROM runs WHERE trace = t.id AND NOT removed)),
           (SELECT json_group_array(DISTINCT collection) FROM runs WHERE trace = t.id AND NOT removed)
    FROM traces t WHERE NOT removed AND EXISTS (SELECT 1 FROM reviews WHERE trace = t.id)"""


class TraceFacts(NamedTuple):
    position: int
    steps: int
    system: str | None
    model: str | None
    task_id: str | None
    success: bool | None
    collections: list[str]


def reviewed_facts(db: StudyFile) -> dict[str, TraceFacts]:
    return {
        trace: TraceFacts(position, steps, system, model, task_id, flag(success), json.loads(collections))
        for trace, position, steps, system, model, task_id, success, collections in db.rows(_FACTS)
    }


def step_agents(db: StudyFile, position: int) -> list[str]:
    """The speaker of each step of the trace at this position."""
    sql = "SELECT agent FROM steps WHERE position = ? ORDER BY step"
    return [agent for (agent,) in db.rows(sql, [position])]


def count_traces(db: StudyFile) -> int:
    return int(db.value("SELECT count(*) FROM traces WHERE NOT removed"))
