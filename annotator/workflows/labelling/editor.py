"""Editing one review. Each act changes the review in memory and yields one history record."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from numbers import Integral

from annotator.model.errors import DataError, UsageError
from annotator.model.reviews.history import (
    FINAL,
    IDENTITY_FIELDS,
    Changes,
    HistoryRecord,
    apply,
    difference,
    plain,
    relinked,
    value_of,
)
from annotator.model.reviews.rebasing import Edit
from annotator.model.reviews.review import Label, Link, Mark, Review, RootCause
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.taxonomies.lookup import resolve_mode
from annotator.model.traces.step_ranges import range_text, ranges_of, steps_in

# Facts about how the review was made, which undo must not take back.
_FACTS = frozenset({*IDENTITY_FIELDS, "kind", "selection", "seen", "seconds", "revealed", "hints"})
_TRANSLATE = "translate to the latest taxonomy versions"
_Act = tuple[str, Changes]


def _key(mark: Mark | RootCause) -> str:
    return "root_cause" if isinstance(mark, RootCause) else mark.key


class ReviewEditor:
    """`blank` is the review to start if `history` is empty. Records go to `save`, in order.

    `facts` gives such things as `seen` and `seconds`, to be stored along with each act.
    `warning` is issued if the review is completed.
    """

    def __init__(
        self,
        blank: Review,
        history: Iterable[HistoryRecord],
        catalog: Catalog,
        step_count: int,
        save: Callable[[HistoryRecord], None],
        *,
        facts: Callable[[], Changes] = dict,
        warning: str = "",
    ) -> None:
        self.catalog = catalog
        self.step_count = step_count
        self._facts = facts
        self._warning = warning
        self._save = save
        self._undoable: list[_Act] = []
        self._redoable: list[_Act] = []
        records = list(history)
        self.started = bool(records)
        self.review = Review("", "", id=blank.id) if records else blank
        for record in records:
            self._take(record)
        self.review.annotator = blank.annotator
        # Shown at once, but recorded only with the first act, so that looking changes nothing.
        self._translation = difference(self.review, catalog.current(self.review, keep_retired=True))
        if self._translation:
            self._take(HistoryRecord(self.review.id, self.review.annotator, _TRANSLATE, self._translation))

    def _take(self, record: HistoryRecord) -> None:
        inverse = {key: value_of(self.review, key) for key in record.changes if key not in _FACTS}
        # After a merge, an undo made in one copy may follow an act made in another; it then ends the trail.
        if record.action == "undo" and self._undoable and self._undoable[-1][1].keys() == inverse.keys():
            self._redoable.append((self._undoable.pop()[0], inverse))
        elif record.action == "redo" and self._redoable and self._redoable[-1][1].keys() == inverse.keys():
            self._undoable.append((self._redoable.pop()[0], inverse))
        elif record.action in FINAL or record.action in ("undo", "redo", _TRANSLATE):
            self._undoable, self._redoable = [], []
        elif inverse:
            self._undoable.append((record.action, inverse))
            self._redoable = []
        apply(self.review, record.changes)

    def act(self, action: str, changes: Changes) -> str:
        """Record one act, which `action` describes; returns that description."""
        if self._translation and self.started:
            self._save(HistoryRecord(self.review.id, self.review.annotator, _TRANSLATE, self._translation))
        self._translation = {}
        facts = {key: value for key, value in self._facts().items() if value != value_of(self.review, key)}
        opening = {} if self.started else difference(None, self.review)
        changes = {**opening, **facts, **relinked(self.review, changes)}
        record = Edit(self.review.id, self.review.annotator, action, changes)
        record.base = {key: value_of(self.review, key) for key in record.changes}
        self.started = True
        self._take(record)
        self._save(record)
        return action

    def _edit(self, action: str, changes: Changes, steps: Iterable[int] = ()) -> str:
        if self.review.status == "skipped":
            changes |= {"status": "draft", "skip_reason": None}
        elif self.review.status == "complete":
            # A step that is marked has been looked at.
            covered = ranges_of([*steps_in(self.review.covered), *steps])
            if covered != self.review.covered:
                changes["covered"] = plain(covered)
        return self.act(action, changes)

    def labels_on(self, step: int | None) -> list[Label]:
        """The labels that touch a step, or for None those on the whole trace."""
        labels = self.review.labels
        return [label for label in labels if (label.step is None if step is None else step in label.steps)]

    def _checked(self, step: int) -> int:
        if isinstance(step, bool) or not isinstance(step, Integral) or not 0 <= step < self.step_count:
            raise DataError(f"there is no step {step!r}; this trace has steps 0 to {self.step_count - 1}")
        return int(step)

    def _wanted(self, mode: str, step: int | None, last_step: int | None) -> Label:
        if not isinstance(mode, str):
            raise UsageError(f"give the mode as text, such as '1.3', not as {mode!r}")
        first, last = (None if each is None else self._checked(each) for each in (step, last_step))
        if last is not None and (first is None or last < first):
            raise UsageError(f"a range that ends at step {last} cannot begin at step {first}")
        found = self.catalog.modes.get(mode) or resolve_mode(self.catalog, mode)
        return Label(found.code, found.taxonomy, first, last)

    def _holder(self, label: Label) -> Label | None:
        """A label that says all that this one does."""
        alike = (held for held in self.labels_on(label.step) if held.mode == label.mode)
        return next((held for held in alike if label.step is None or label.last_step in held.steps), None)

    def tag(self, mode: str, step: int | None = None, last_step: int | None = None) -> Label:
        """Put a mode on a step, a range or (with no step) the whole trace, unless it is there already."""
        label = self._wanted(mode, step, last_step)
        if held := self._holder(label):
            return held
        in_use = {*self.catalog.active_keys, *(each.taxonomy for each in self.review.labels)}
        if label.taxonomy not in in_use or label.mode not in self.catalog.modes:
            raise DataError(f"the mode {label.mode} is from {label.taxonomy}, which is not in force")
        self.put(f"tag {label.mode} on {range_text(label.step, label.last_step)}", label)
        return label

    def untag(self, mode: str, step: int | None = None, last_step: int | None = None) -> None:
        """Take a mode off a step, a range or the whole trace. What is left of a longer range stays."""
        label = self._wanted(mode, step, last_step)
        where = range_text(label.step, label.last_step)
        changes: Changes = {}
        for held in self.review.labels:
            if held.mode == label.mode and (held.key == label.key or set(held.steps) & set(label.steps)):
                changes |= without_steps(held, label.steps)
        if not changes:
            raise DataError(f"there is no {label.mode} on {where} to take off")
        self._edit(f"remove {label.mode} from {where}", changes)

    def toggle(self, mode: str, step: int | None, last_step: int | None = None) -> Label | None:
        """`untag` if the mode is there, else `tag`. Returns what was added."""
        if self._holder(self._wanted(mode, step, last_step)):
            self.untag(mode, step, last_step)
            return None
        return self.tag(mode, step, last_step)

    def put(self, action: str, mark: Mark | RootCause, *links: Link) -> str:
        """Add a mark, with any quotes or cause, or replace the one in its place."""
        steps = mark.steps if isinstance(mark, Label) else () if mark.step is None else [mark.step]
        return self._edit(action, {_key(each): plain(each) for each in (mark, *links)}, steps)

    def remove(self, action: str, mark: Mark | RootCause) -> str:
        return self._edit(action, {_key(mark): None})

    def clear(self, step: int | None) -> str | None:
        """Remove everything from a step, or from the whole trace. None if nothing was there."""
        # A quote or a cause goes with its label, whichever step it points at.
        marks = (mark for mark in self.review.marks.values() if not isinstance(mark, Link))
        changes: Changes = {mark.key: None for mark in marks if mark.step == step}
        if step is not None:
            for label in self.labels_on(step):
                changes |= without_steps(label, range(step, step + 1))
        if self.review.root_cause and self.review.root_cause.step == step:
            changes["root_cause"] = None
        return self._edit(f"clear {range_text(step, step)}", changes) if changes else None

    def complete(self, looked_at: Iterable[int] | None = None) -> str:
        """The steps looked at, by default all of them, are clean of every mode that they do not carry."""
        steps = range(self.step_count) if looked_at is None else map(self._checked, looked_at)
        covered = set(steps).union(*(label.steps for label in self.review.labels))
        if self._warning and self.review.status != "complete":
            warnings.warn(self._warning, stacklevel=2)
        review, catalog = self.review, self.catalog
        kept = [label.taxonomy for label in review.labels]
        if review.status == "complete":
            kept += [key for key in review.taxonomies if key not in catalog.readings]
        # An old version is listed for its retired labels; the latest is what the review is read by.
        kept += [catalog.latest[catalog.by_key[key].name].key for key in kept]
        offered = {mode.code for mode in catalog.active_modes} & catalog.added_since(review.taxonomies)
        changes: Changes = {
            "status": "complete",
            "skip_reason": None,
            "covered": plain(ranges_of(covered)),
            "whole_trace": len(covered) == self.step_count,
            "taxonomies": list(catalog.in_version_order([*catalog.active_keys, *kept])),
        }
        if offered.intersection(review.unsure):
            changes["unsure"] = [code for code in review.unsure if code not in offered]
        return self.act("complete", changes)

    def skip(self, reason: str) -> str:
        if not (isinstance(reason, str) and reason.strip()):
            raise UsageError("Not skipped: a reason is needed")
        return self.act("skip", {"status": "skipped", "skip_reason": reason})

    def undo(self) -> str | None:
        """Take back the last act; returns its description, or None if there is none."""
        return self._reverse("undo", self._undoable)

    def redo(self) -> str | None:
        return self._reverse("redo", self._redoable)

    def _reverse(self, action: str, acts: list[_Act]) -> str | None:
        if not acts:
            return None
        description, changes = acts[-1]
        self.act(action, changes)
        return description


def without_steps(label: Label, steps: range) -> Changes:
    """The changes that cut some steps out of a label, keeping what is left on either side."""
    rest = [
        replace(label, step=first, last_step=last)
        for first, last in ranges_of(step for step in label.steps if step not in steps)
    ]
    return {label.key: None, **{piece.key: plain(piece) for piece in rest}}
