"""What a comparison needs of the traces behind its runs, read without their text."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from annotator.model.traces.trace import RecordedIntervention, Step
from annotator.store.file.study_file import StudyFile

_CHOSEN = "json_each(?) chosen CROSS JOIN traces t ON t.id = chosen.value"
_BATCH = 200


def _listed(traces: Iterable[str]) -> str:
    return json.dumps(sorted(set(traces)))


def intervened_steps(db: StudyFile, traces: Iterable[str]) -> Iterator[tuple[str, list[Step]]]:
    """The steps, without their parts, of those traces that record an intervention."""
    rows = db.rows(
        f"SELECT t.id, s.agent, s.kind, s.intervention FROM {_CHOSEN} CROSS JOIN steps s USING (position)"
        " WHERE EXISTS (SELECT 1 FROM steps WHERE position = t.position AND intervention IS NOT NULL)"
        " ORDER BY t.id, s.step",
        [_listed(traces)],
    )
    for trace, own in groupby(rows, itemgetter(0)):
        steps = [
            Step(agent, [], kind, intervention=RecordedIntervention(**json.loads(mark)) if mark else None)
            for _, agent, kind, mark in own
        ]
        yield trace, steps


def trace_models(db: StudyFile, traces: Iterable[str]) -> dict[str, str | None]:
    return dict(db.rows(f"SELECT t.id, t.model FROM {_CHOSEN}", [_listed(traces)]))


def trace_fields(db: StudyFile, traces: Iterable[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each trace's metadata, with its system and model. Metadata can be long, so it comes in batches."""
    ids = sorted(set(traces))
    sql = (
        f"SELECT t.id, t.system, t.model, x.metadata FROM {_CHOSEN} CROSS JOIN trace_texts x USING (position)"
    )
    for start in range(0, len(ids), _BATCH):
        for trace, system, model, metadata in db.rows(sql, [_listed(ids[start : start + _BATCH])]):
            own = {name: value for name, value in (("system", system), ("model", model)) if value}
            yield trace, json.loads(metadata) | own
