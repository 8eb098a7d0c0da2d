"""Finding steps across a study."""

import sys
from collections.abc import Callable

from annotator.model.errors import DataError, StudyError, UsageError, arg
from annotator.model.text import counted
from annotator.queries.finding.hits import Found, Sought
from annotator.store.traces.listing import find_trace
from annotator.study.base import Names, StudyBase, require_range, several


class Finding(StudyBase):
    def find_steps(
        self,
        text: str = "",
        *,
        regex: bool = False,
        mode: str | None = None,
        root_cause: str | None = None,
        agreed: bool = False,
        notes: bool = False,
        like: str | None = None,
        collection: str | None = None,
        where: Names = (),
        annotators: Names = (),
        round: str | None = None,
        include_models: bool = False,
        limit: int = 50,
        progress: Callable[[int, int], None] | None = None,
    ) -> Found:
        """`annotator find`. If steps are indexed first, `progress` is told how many of how many."""
        from annotator.queries.finding.steps import find_steps, prepare

        require_range("limit", limit, 1, sys.maxsize - 1)
        step, traces = None if like is None else self._step_at(like), self._chosen(collection, where)
        whose = tuple(several(annotators)), round, include_models
        sought = Sought(text, regex, mode, notes, step, traces, agreed, *whose, root_cause)
        if not sought.by_marks:
            marks = f"{arg('mode')}, {arg('root_cause')} or {arg('notes')}"
            if annotators or round is not None or include_models or agreed:
                raise UsageError(f"only a search by {marks} looks at labels")
            if not text and like is None:
                raise UsageError(f"give a text to find, or {arg('like')}, {marks}")
        prepare(self._db, sought, progress)
        found = find_steps(self._db, sought, self.actor, own_only=False, limit=limit)
        if found.held_back:
            held = counted(found.held_back, "trace")
            self._warn(
                f"others' labels and notes were held back on {held} that you have yet to finish or recheck"
            )
        return found

    def _step_at(self, place: str) -> tuple[str, int]:
        reference, _, number = place.rpartition(":")
        if not (reference and number.isdecimal()):
            raise UsageError(f"{arg('like')} takes a trace and a step, as in run-7:12, not {place!r}")
        trace = find_trace(self._db, reference)
        if int(number) >= trace.steps:
            raise DataError(
                f"{trace.name} has no step {number}; its {counted(trace.steps, 'step')} count from 0"
            )
        return trace.id, int(number)

    def drop_index(self) -> bool:
        """`annotator find --drop-index`. False if there was none."""
        from annotator.store.traces.finding.index import drop_index

        try:
            return drop_index(self._db)
        except OSError as error:
            raise StudyError(f"{error.filename}: it could not be deleted: {error.strerror}") from error
