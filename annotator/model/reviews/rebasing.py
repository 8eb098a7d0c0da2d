"""Fitting an act to a review that has changed since its author read it, as in a second terminal.

A record holds whole values, so an act on a stale copy would take back what was done elsewhere. It is adjusted
once, before it is stored; replaying history needs none of this.
"""

from dataclasses import dataclass, field, replace
from typing import Any

from annotator.model.reviews.history import Changes, HistoryRecord, plain, value_of
from annotator.model.reviews.review import MarkKey, Review
from annotator.model.traces.step_ranges import ranges_of, steps_in

_SCOPE = ("status", "skip_reason", "covered", "whole_trace", "taxonomies", "selection")


@dataclass(slots=True)
class Edit(HistoryRecord):
    """A record on its way to the study. `base` is what its author took its keys to hold."""

    base: Changes = field(default_factory=dict)


def rebased(record: HistoryRecord, review: Review) -> HistoryRecord:
    """The record with values that keep what `review` has gained. Its keys stay, for undo to go by."""
    if not isinstance(record, Edit):
        return record
    stored = {key: value_of(review, key) for key in record.base}
    stale = {key: now for key, now in stored.items() if now != record.base[key]}
    if not stale:
        return record
    changes = record.changes | {key: _combined(record, key, now) for key, now in stale.items()}
    if "status" in stale and changes["status"] == "draft":
        # Going back to draft was meant for a status that the review no longer has.
        changes |= {key: stored[key] for key in _SCOPE if key in stored}
    return replace(record, changes=changes)


def _combined(record: Edit, key: str, now: Any) -> Any:
    was, wanted = record.base[key], record.changes[key]
    if key in ("seen", "covered"):
        dropped = set(steps_in(was)) - set(steps_in(wanted))
        return plain(ranges_of({*steps_in(now), *steps_in(wanted)} - dropped))
    if key == "seconds":
        return max(now, wanted)
    if key == "whole_trace":
        return wanted if wanted != was else now or (wanted and record.action == "complete")
    if key in _SCOPE:
        return now if wanted == was and "status" not in record.changes else wanted
    if key == "metadata" or (MarkKey(key).kind == "label" and now and wanted):
        return _entries(was or {}, now, wanted)
    return now if record.action in ("undo", "redo") else wanted


def _entries(was: Changes, now: Changes, wanted: Changes) -> Changes:
    kept = {name: value for name, value in now.items() if name in wanted or name not in was}
    return kept | {name: value for name, value in wanted.items() if name not in was or value != was[name]}
