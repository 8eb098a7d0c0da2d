"""Correcting mistakes without losing history, and verifying a study."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from annotator.model.errors import UsageError, arg
from annotator.model.text import storable
from annotator.store.traces.replaced import find_retired
from annotator.study.base import StudyBase

if TYPE_CHECKING:
    from annotator.store.integrity import Fault
    from annotator.workflows.corrections.carry import CarriedTrace
    from annotator.workflows.corrections.removing import Removal
    from annotator.workflows.corrections.renaming import Renaming


@dataclass(frozen=True, slots=True)
class Check:
    ok: bool
    faults: list["Fault"]
    repaired: int


def _require_one_kind(
    traces: tuple[str, ...], collection: str | None, labels_by: str | None, attached: bool
) -> None:
    if (attached or bool(traces) or collection is not None) == (labels_by is not None):
        raise UsageError(
            f"name traces, a {arg('collection')} or {arg('attached')}, or else give {arg('labels_by')} NAME"
        )


class Corrections(StudyBase):
    def rename(self, old: str, new: str, *, undo: bool = False) -> "Renaming":
        """`annotator rename`."""
        from annotator.workflows.corrections.renaming import rename_annotator, undo_rename

        old, new = storable(old.strip()), storable(new.strip())
        if not old or not new:
            raise UsageError("a name cannot be empty")
        return (undo_rename if undo else rename_annotator)(self._db, old, new, actor=self.actor)

    def remove(
        self,
        *traces: str,
        collection: str | None = None,
        labels_by: str | None = None,
        attached: bool = False,
    ) -> "Removal":
        """`annotator remove`."""
        from annotator.workflows.corrections import removing
        from annotator.workflows.corrections.removing import Removal

        _require_one_kind(traces, collection, labels_by, attached)
        if labels_by is None:
            # A script may follow `labels carry` by removing what that has retired.
            left = [trace for trace in traces if attached or not find_retired(self._db, trace)]
            remove = removing.remove_attached if attached else removing.remove_runs
            return remove(self._db, collection, left, actor=self.actor) if left or not traces else Removal()
        return removing.remove_imported_labels(self._db, storable(labels_by), actor=self.actor)

    def restore(
        self,
        *traces: str,
        collection: str | None = None,
        labels_by: str | None = None,
        attached: bool = False,
    ) -> "Removal":
        """`annotator restore`."""
        from annotator.workflows.corrections import removing

        _require_one_kind(traces, collection, labels_by, attached)
        if labels_by is None:
            restore = removing.restore_attached if attached else removing.restore_runs
            return restore(self._db, collection, traces, actor=self.actor)
        return removing.restore_imported_labels(self._db, storable(labels_by), actor=self.actor)

    def carry_labels(self, old: str | None = None, new: str | None = None) -> "list[CarriedTrace]":
        """`annotator labels carry`."""
        from annotator.workflows.corrections.carry import carry_between, carry_versions, carry_warnings

        if (old is None) != (new is None):
            raise UsageError("name both OLD and NEW, or neither")
        if old is None or new is None:
            carried = carry_versions(self._db, actor=self.actor)
        else:
            carried = [carry_between(self._db, old, new, actor=self.actor)]
        for warning in carry_warnings(carried):
            self._warn(warning)
        return carried

    def check(self, *, repair: bool = False) -> Check:
        """`annotator check`. Faults are listed, not raised."""
        from annotator.queries.provenance import copied_labels
        from annotator.store import integrity

        found = faults = list(integrity.faults_in(self._db))
        if repair and any(fault.repairable for fault in found):
            integrity.repair(self._db, found)
            faults = list(integrity.faults_in(self._db))
        for warning in () if faults else copied_labels(self._db):
            self._warn(warning)
        return Check(not faults, faults, len(set(found) - set(faults)))
