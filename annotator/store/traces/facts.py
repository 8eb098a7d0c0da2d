"""Facts about many traces at once, read without their steps' text."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import Any

from annotator.model.text import storable
from annotator.model.traces.filters import TraceFilter
from annotator.model.traces.tasks import TaskGroups
from annotator.model.traces.trace import PLACEHOLDER, RecordedIntervention, Run, Step
from annotator.store.file.study_file import StudyFile
from annotator.store.traces.listing import trace_ids
from annotator.store.traces.runs import load_runs
from annotator.store.traces.traces import flag

_PAGE = 500
_CHOSEN = "json_each(?) chosen CROSS JOIN traces t ON t.id = chosen.value"
_FACTS = """
    SELECT t.position, t.id, t.name, t.steps, t.system, t.model, t.format, t.success, t.task_id,
           (SELECT json_group_array(json_array(collection, nullif(task_id, t.task_id)))
            FROM live_runs WHERE trace = t.id),
           coalesce(
               nullif(x.task, ''),
               (SELECT content FROM steps s
                WHERE s.position = t.position AND s.kind != 'system' ORDER BY s.step LIMIT 1),
               '')
    FROM live_traces t JOIN trace_texts x USING (position)
    WHERE t.position > ? ORDER BY t.position LIMIT ?"""


@dataclass(slots=True)
class TraceFacts:
    """`task` is the key that the runs of one task share: every interval and split goes by it."""

    id: str
    name: str
    position: int
    steps: int
    system: str | None
    model: str | None
    is_placeholder: bool
    success: bool | None
    collections: tuple[str, ...]
    task: str = ""

    @property
    def task_name(self) -> str:
        return self.task.removeprefix("id ")


@lru_cache(maxsize=256)
def _of_runs(listed: str) -> tuple[tuple[str, ...], frozenset[str]]:
    """The collections of a trace's runs, and the task ids that are not its own. Most traces are alike."""
    runs = json.loads(listed)
    return tuple(sorted({name for name, _ in runs})), frozenset(task for _, task in runs if task)


def trace_facts(db: StudyFile, wanted: TraceFilter | None = None) -> dict[str, TraceFacts]:
    """By id, in the order of import. Tasks are grouped over the whole study, whatever is wanted."""
    chosen = None if wanted in (None, TraceFilter()) else trace_ids(db, wanted)
    groups, facts, after = TaskGroups(), {}, 0
    while page := db.rows(_FACTS, [after, _PAGE]):
        for position, trace, name, steps, system, model, format, success, task_id, listed, text in page:
            (collections, other_ids), stand_in = _of_runs(listed), format == PLACEHOLDER
            groups.add(trace, (task_id, *other_ids), "" if stand_in else text)
            if chosen is None or trace in chosen:
                facts[trace] = TraceFacts(
                    trace, name, position, steps, system, model, stand_in, flag(success), collections
                )
        after = page[-1][0]
    for each in facts.values():
        each.task = groups.key(each.id)
    return facts


def load_attempts(db: StudyFile, collection: str | None = None) -> list[Run]:
    """Runs to group or pair by task. One with no task id gets that of the traces that share its task."""
    runs = load_runs(db, collection)
    if unnamed := [run for run in runs if run.trace and run.task_id is None]:
        facts = trace_facts(db)
        sizes = Counter(each.task for each in facts.values())
        for run in unnamed:
            if sizes[(own := facts[run.trace or ""]).task] > 1:
                run.task_id = own.task_name
    return runs


def step_agents(db: StudyFile, position: int) -> list[str]:
    """The speaker of each step of the trace at this position."""
    sql = "SELECT agent FROM steps WHERE position = ? ORDER BY step"
    return [agent for (agent,) in db.rows(sql, [position])]


def steps_by_agents(db: StudyFile, position: int) -> set[int]:
    rows = db.rows("SELECT step, agent, kind FROM steps WHERE position = ?", [position])
    return {number for number, agent, kind in rows if Step(agent, [], kind).by_agent}


def speakers(db: StudyFile, places: Iterable[tuple[str, int]]) -> dict[tuple[str, int], str]:
    """The agent of each (trace id, step)."""
    rows = db.rows(
        "SELECT t.id, s.step, s.agent FROM json_each(?) place"
        " CROSS JOIN traces t ON t.id = json_extract(place.value, '$[0]')"
        " CROSS JOIN steps s ON s.position = t.position AND s.step = json_extract(place.value, '$[1]')",
        [json.dumps(list(dict.fromkeys(places)))],
    )
    return {(trace, step): agent for trace, step, agent in rows}


def intervened_steps(db: StudyFile, traces: Iterable[str]) -> Iterator[tuple[str, list[Step]]]:
    """The steps, without their parts, of those traces that record an intervention."""
    rows = db.rows(
        f"SELECT t.id, s.agent, s.kind, s.intervention FROM {_CHOSEN} CROSS JOIN steps s USING (position)"
        " WHERE EXISTS (SELECT 1 FROM steps WHERE position = t.position AND intervention IS NOT NULL)"
        " ORDER BY t.id, s.step",
        [json.dumps(sorted(set(traces)))],
    )
    for trace, own in groupby(rows, itemgetter(0)):
        steps = [
            Step(agent, [], kind, intervention=RecordedIntervention(**json.loads(mark)) if mark else None)
            for _, agent, kind, mark in own
        ]
        yield trace, steps


def trace_fields(db: StudyFile, traces: Iterable[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each trace's metadata, with its system and model. Metadata can be long, so it comes in batches."""
    ids = sorted(set(traces))
    sql = (
        "SELECT t.id, t.system, t.model, t.metadata"
        " FROM json_each(?) chosen CROSS JOIN v_traces t ON t.id = chosen.value"
    )
    for start in range(0, len(ids), _PAGE):
        for trace, system, model, metadata in db.rows(sql, [json.dumps(ids[start : start + _PAGE])]):
            own = {name: value for name, value in (("system", system), ("model", model)) if value}
            yield trace, json.loads(metadata) | own


def metadata_values(db: StudyFile, key: str) -> dict[str, Any]:
    """What each trace's metadata has under a key, for the traces that have it."""
    return dict(
        db.rows(
            "SELECT t.id, entry.value FROM v_traces t, json_each(t.metadata) entry WHERE entry.key = ?",
            [storable(key)],
        )
    )
