"""The records that history is made of.

A record sets some keys of one subject: a review, or the study's settings. A subject's state is its records
applied in order of (clock, id), so histories can be merged by union, in any order.
"""

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Any

from annotator.model.reviews.review import (
    Cause,
    Intervention,
    Label,
    Link,
    Mark,
    MarkKey,
    Note,
    Quote,
    Review,
    RootCause,
    Ruling,
)

#: JSON values by key. A key is a review's field or a mark's key; None removes a mark.
Changes = dict[str, Any]

SETTINGS = "settings"

#: Taking back an import either empties its review, which counts as removed until its next record, or returns
#: the review to what the import replaced.
REMOVE_IMPORT = "remove import"
REVERT_IMPORT = "revert import"
RESTORE_IMPORT = "restore import"
IMPORT = "import"
TAKEN_BACK = (REMOVE_IMPORT, REVERT_IMPORT)
CARRY = "carry over from an earlier version of the trace"
AFRESH = "start afresh, as the trace was labelled again"
OPEN_WHY = "open the grader's verdict"
#: How the actions begin that accept a majority or take that back. They make no ruling any later.
ACCEPT, UNACCEPT = "accept the majority", "take back the majorities accepted in bulk"
ASSIST = "show a model's suggestions"
#: Undo passes over this, which may come between any two acts.
POINT = "show a critic's pointers"
#: Undo does not reach past these.
FINAL = frozenset({IMPORT, REMOVE_IMPORT, REVERT_IMPORT, RESTORE_IMPORT, CARRY, AFRESH, ASSIST})

#: What says whose review it is. A review's first record always has these.
IDENTITY_FIELDS = ("trace", "annotator", "role", "round")
#: What has been seen cannot be unseen, whichever copy of the study wrote last.
SIGHTS = ("revealed", "why_opened")
#: These say how a review was made. Undo does not take them back, and copies never conflict over them.
FACTS = frozenset({*IDENTITY_FIELDS, *SIGHTS, "selection", "seen", "seconds", "hints"})
_DERIVED = ("marks", "id", "updated", "completed")
REVIEW_FIELDS = tuple(item.name for item in fields(Review) if item.name not in _DERIVED)
#: Records of format 1 have these fields inside `metadata`.
_ONCE_METADATA = (("assisted_by", str), ("examples", list))
MARK_TYPES: dict[str, type[Mark]] = {
    "label": Label,
    "intervention": Intervention,
    "note": Note,
    "decision": Ruling,
    "quote": Quote,
    "cause": Cause,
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


def in_order(record: HistoryRecord) -> tuple[int, str]:
    return record.clock, record.id


def plain(value: Any) -> Any:
    """A field's value or a mark in the form that records hold."""
    if isinstance(value, Mark | RootCause):
        return {name: item for name in value.__slots__ if (item := getattr(value, name)) is not None}
    if isinstance(value, tuple):
        return [plain(item) for item in value]
    return value


def as_tuples(value: Any) -> Any:
    return tuple(as_tuples(item) for item in value) if isinstance(value, list) else value


def value_of(review: Review, key: str) -> Any:
    return plain(getattr(review, key) if key in REVIEW_FIELDS else review.marks.get(key))


def apply(review: Review, changes: Changes) -> None:
    for key, value in changes.items():
        if key == "root_cause":
            review.root_cause = None if value is None else RootCause(**value)
        elif key in SIGHTS:
            setattr(review, key, getattr(review, key) or bool(value))
        elif key == "metadata":
            lifted = {name: value[name] for name, kind in _ONCE_METADATA if isinstance(value.get(name), kind)}
            review.metadata = {name: item for name, item in value.items() if name not in lifted}
            apply(review, lifted)
        elif key in REVIEW_FIELDS:
            setattr(review, key, as_tuples(value))
        elif value is None:
            review.marks.pop(key, None)
        else:
            arguments: Changes = {"step": None, **value}
            review.marks[key] = MARK_TYPES[MarkKey(key).kind](**arguments)


def difference(old: Review | None, new: Review) -> Changes:
    """The changes that turn one state of a review into another."""
    base = old or Review(new.trace, new.annotator, role=new.role, round=new.round)
    changes = {} if old else {name: getattr(new, name) for name in IDENTITY_FIELDS}
    for name in REVIEW_FIELDS:
        if getattr(base, name) != getattr(new, name) and not (name in SIGHTS and getattr(base, name)):
            changes[name] = value_of(new, name)
    for key in base.marks | new.marks:
        if base.marks.get(key) != new.marks.get(key):
            changes[key] = value_of(new, key)
    return changes


def relinked(review: Review, changes: Changes) -> Changes:
    """The changes, with links taken along: to what is left of a label that is cut, or away with it."""
    added = [Label(**value) for key, value in changes.items() if value and MarkKey(key).kind == "label"]
    gone = {key for key, value in changes.items() if value is None}
    # Evidence that one step is the root cause is none that another is.
    if (cause := changes.get("root_cause")) and cause["step"] != getattr(review.root_cause, "step", None):
        gone.add("root_cause")
    moves: Changes = {}
    for link in review.marks.values():
        if isinstance(link, Link) and link.of in gone and link.key not in changes:
            moves[link.key] = None
            old = review.marks.get(link.of)
            heirs = (new for new in added if isinstance(old, Label) and new.mode == old.mode)
            if heir := next((new for new in heirs if link.fits(new)), None):
                moved = replace(link, of=heir.key)
                moves[moved.key] = plain(moved)
    return moves | changes


def advance(review: Review, record: HistoryRecord) -> None:
    """Apply a stored record. Touching up a completed review does not make it any later; a ruling does."""
    was_complete = review.status == "complete"
    apply(review, record.changes)
    review.updated = record.clock
    is_later = not was_complete or record.action == IMPORT or review.role == "adjudication"
    is_aside = was_complete and record.action.startswith((ACCEPT, UNACCEPT))
    if review.status == "complete" and is_later and record.action != OPEN_WHY and not is_aside:
        review.completed = record.clock


def replay(records: Iterable[HistoryRecord]) -> Review | None:
    """The review that some records make. Taking back an import, or restoring it, goes back in time too."""
    review, before_imports, as_imported = None, 0, 0
    for record in sorted(records, key=in_order):
        review = review or Review("", "", id=record.subject)
        advance(review, record)
        if record.action in TAKEN_BACK:
            review.completed = before_imports
        elif record.action == RESTORE_IMPORT:
            review.completed = as_imported or review.completed
        elif record.action == IMPORT:
            as_imported = review.completed
        else:
            before_imports = review.completed
    return review
