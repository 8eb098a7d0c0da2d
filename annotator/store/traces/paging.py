"""A long trace whose steps are read as they are asked for, so that it opens as quickly as a short one."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import cast, overload

from annotator.model.traces.trace import Step, Trace, TraceSummary
from annotator.store.file.study_file import StudyFile
from annotator.store.traces.traces import load_steps, load_trace

_PAGE = 64
_READ_WHOLE_UP_TO = 4 * _PAGE


class PagedSteps(Sequence[Step]):
    """Stored steps never change, so pages that are read at different times agree."""

    def __init__(self, db: StudyFile, position: int, count: int) -> None:
        self._db = db
        self._position = position
        self._numbers = range(count)
        self._pages: dict[int, list[Step]] = {}

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> list[Step]: ...
    def __getitem__(self, index: int | slice) -> Step | list[Step]:
        if isinstance(index, slice):
            return [self[number] for number in self._numbers[index]]
        page, place = divmod(self._numbers[index], _PAGE)
        if page not in self._pages:
            self._pages[page] = load_steps(self._db, self._position, page * _PAGE, _PAGE)
        return self._pages[page][place]

    @cached_property
    def names(self) -> list[str]:
        """Who speaks and is spoken to, in order of appearance."""
        sql = "SELECT DISTINCT agent, recipients FROM steps WHERE position = ? ORDER BY step"
        rows = self._db.rows(sql, [self._position])
        return [name for agent, recipients in rows for name in (agent, *json.loads(recipients or "[]"))]


def read_ahead(db: StudyFile, summary: TraceSummary) -> Trace:
    """Like `page_trace`, with everything read that its first screen needs."""
    trace = page_trace(db, summary)
    if isinstance(trace.steps, PagedSteps):
        _ = trace.steps[0], trace.steps.names
    return trace


def page_trace(db: StudyFile, summary: TraceSummary) -> Trace:
    """A trace to be read, and not changed, while `db` is open."""
    if summary.steps <= _READ_WHOLE_UP_TO:
        return load_trace(db, summary.id)
    return load_trace(db, summary.id, cast("list[Step]", PagedSteps(db, summary.position, summary.steps)))
