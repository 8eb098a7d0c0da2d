"""The records that history is made of.

A record sets some keys of one subject: a review, or the study's settings. A subject's state is its records
applied in order of (clock, id), so histories can be merged by union, in any order.
"""

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any

from annotator.model.reviews.review import Intervention, Label, Mark, Note, Review, RootCause, Ruling
from annotator.model.traces.step_ranges import range_text

#: JSON values by key. A key is a review's field or a mark's key; None removes a mark.
Changes = dict[str, Any]

SETTINGS = "settings"

#: Taking back an import either empties its review, which is out of sight until its next record, or returns
#: the review to what the import replaced.
REMOVE_IMPORT = "remove import"
REVERT_IMPORT = "revert import"
RESTORE_IMPORT = "restore import"
IMPORT = "import"
CARRY = "carry over from an earlier version of the trace"
AFRESH = "start afresh, as the trace was labelled again"
ASSIST = "show a model's suggestions"
#: Undo does not reach past these.
FINAL = frozenset({IMPORT, REMOVE_IMPORT, REVERT_IMPORT, RESTORE_IMPORT, CARRY, AFRESH, ASSIST})

#: What says whose review it is. A review's first record always has these.
IDENTITY_FIELDS = ("trace", "annotator", "role", "round")
_DERIVED = ("marks", "id", "updated", "completed")
REVIEW_FIELDS = tuple(item.name for item in fields(Review) if item.name not in _DERIVED)
MARK_TYPES: dict[str, type[Mark]] = {
    "label": Label,
    "intervention": Intervention,
    "note": Note,
    "decision": Ruling,
}


def _now() -> int:
    return time.time_ns() // 1000


@dataclass(slots=True)
class HistoryRecord:
    """One act. `clock` is microseconds since 1970, raised if need be to follow the subject's last record."""

    subject: str
    actor: str
    action: str
    changes: Changes
    id: str = field(default_factory=lambda: os.urandom(16).hex())
    clock: int = field(default_factory=_now)


def plain(value: Any) -> Any:
    """A field's value or a mark in the form that records hold."""
    if isinstance(value, Mark | RootCause):
        return {name: item for name in value.__slots__ if (item := getattr(value, name)) is not None}
    if isinstance(value, tuple):
        return [plain(item) for item in value]
    return value


def _tuples(value: Any) -> Any:
    return tuple(_tuples(item) for item in value) if isinstance(value, list) else value


def value_of(review: Review, key: str) -> Any:
    return plain(getattr(review, key) if key in REVIEW_FIELDS else review.marks.get(key))


def key_text(key: str) -> str:
    """A record's key in words: "label 1.3 on step 4"."""
    if key in REVIEW_FIELDS:
        return key.replace("_", " ")
    what, *places = key.rsplit(" ", 2 if key.startswith("label ") else 1)
    first, last = (None if place == "None" else int(place) for place in (places[0], places[-1]))
    return f"{what} on {range_text(first, last)}"


def apply(review: Review, changes: Changes) -> None:
    for key, value in changes.items():
        if key == "root_cause":
            review.root_cause = None if value is None else RootCause(**value)
        elif key == "revealed":
            # What has been seen cannot be unseen, whichever copy of the study wrote last.
            review.revealed = review.revealed or bool(value)
        elif key in REVIEW_FIELDS:
            setattr(review, key, _tuples(value))
        elif value is None:
            review.marks.pop(key, None)
        else:
            arguments: Changes = {"step": None, **value}
            review.marks[key] = MARK_TYPES[key.partition(" ")[0]](**arguments)


def difference(old: Review | None, new: Review) -> Changes:
    """The changes that turn one state of a review into another."""
    base = old or Review(new.trace, new.annotator, role=new.role, round=new.round)
    changes = {} if old else {name: getattr(new, name) for name in IDENTITY_FIELDS}
    for name in REVIEW_FIELDS:
        if getattr(base, name) != getattr(new, name):
            changes[name] = value_of(new, name)
    for key in base.marks | new.marks:
        if base.marks.get(key) != new.marks.get(key):
            changes[key] = value_of(new, key)
    return changes


def advance(review: Review, record: HistoryRecord) -> None:
    """Apply a stored record. Touching up a completed review does not make it any later."""
    was_complete = review.status == "complete"
    apply(review, record.changes)
    review.updated = record.clock
    if review.status == "complete" and (not was_complete or record.action == IMPORT):
        review.completed = record.clock


def replay(records: Iterable[HistoryRecord]) -> Review | None:
    """The review that some records make."""
    review = None
    for record in sorted(records, key=lambda record: (record.clock, record.id)):
        review = review or Review("", "", id=record.subject)
        advance(review, record)
    return review
