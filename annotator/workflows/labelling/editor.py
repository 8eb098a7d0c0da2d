"""Editing one review. Each act changes the review in memory and yields one history record."""

import warnings
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from operator import index
from typing import get_args

from annotator.model.errors import DataError, UsageError
from annotator.model.reviews.history import (
    FACTS,
    FINAL,
    POINT,
    Changes,
    HistoryRecord,
    apply,
    difference,
    plain,
    relinked,
    value_of,
)
from annotator.model.reviews.rebasing import Edit
from annotator.model.reviews.review import (
    Cause,
    JudgedSuccess,
    Label,
    Link,
    Mark,
    MarkKey,
    Quote,
    Review,
    RootCause,
)
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.taxonomies.lookup import resolve_mode
from annotator.model.traces.step_ranges import range_text, ranges_of, steps_in
from annotator.model.traces.trace import Step

_FACTS = FACTS | {"kind"}
_TRANSLATE = "translate to the latest taxonomy versions"
_Act = tuple[str, Changes]
#: Is told of an act, with the review as that leaves it.
Listener = Callable[[Review, HistoryRecord], None]


class ReviewEditor:
    """`blank` is the review to start if `history` is empty. Records go to `save`, in order.

    `read_step` gives a step of the trace, to quote from.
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
        read_step: Callable[[int], Step],
        facts: Callable[[], Changes] = dict,
        warning: str = "",
    ) -> None:
        self.step_count = step_count
        self._read_step = read_step
        self._facts = facts
        self._warning = warning
        self._save = save
        self.on_act: Listener = lambda review, record: None
        self._undoable: list[_Act] = []
        self._redoable: list[_Act] = []
        records = list(history)
        self.started = bool(records)
        self.review = Review("", "", id=blank.id) if records else blank
        for record in records:
            self._take(record)
        self.review.annotator = blank.annotator
        self._translation: Changes = {}
        self.read_by(catalog)

    def read_by(self, catalog: Catalog) -> None:
        """A translation is shown at once, but recorded only with an act, so looking changes nothing."""
        self.catalog = catalog
        if changes := difference(self.review, catalog.for_editing(self.review)):
            self._translation |= changes
            self._take(HistoryRecord(self.review.id, self.review.annotator, _TRANSLATE, changes))

    def _take(self, record: HistoryRecord) -> None:
        inverse = {key: value_of(self.review, key) for key in record.changes if key not in _FACTS}
        # After a merge, an undo made in one copy may follow an act made in another; it then ends the trail.
        if record.action == "undo" and self._undoable and self._undoable[-1][1].keys() == inverse.keys():
            self._redoable.append((self._undoable.pop()[0], inverse))
        elif record.action == "redo" and self._redoable and self._redoable[-1][1].keys() == inverse.keys():
            self._undoable.append((self._redoable.pop()[0], inverse))
        elif record.action in FINAL or record.action in ("undo", "redo", _TRANSLATE):
            self._undoable, self._redoable = [], []
        elif inverse and record.action != POINT:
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
        # Undo and redo must set just the keys that the act did.
        changes = (
            opening | facts | (changes if action in ("undo", "redo") else relinked(self.review, changes))
        )
        record = Edit(self.review.id, self.review.annotator, action, changes)
        record.base = {key: value_of(self.review, key) for key in record.changes}
        self.started = True
        self._take(record)
        self._save(record)
        self.on_act(self.review, record)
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
        return self._holder(label) or self._tag([label])

    def _tag(self, labels: list[Label]) -> Label:
        first = labels[0]
        in_use = {*self.catalog.active_keys, *(each.taxonomy for each in self.review.labels)}
        if first.taxonomy not in in_use or first.mode not in self.catalog.modes:
            raise DataError(f"the mode {first.mode} is from {first.taxonomy}, which is not in force")
        changes = {label.key: plain(label) for label in labels}
        self._edit(f"tag {first.mode} on {_places(labels)}", changes, _steps_of(labels))
        return first

    def untag(self, mode: str, step: int | None = None, last_step: int | None = None) -> None:
        """Take a mode off a step, a range or the whole trace. What is left of a longer range stays."""
        self._untag([self._wanted(mode, step, last_step)])

    def _untag(self, labels: list[Label]) -> None:
        label, where, steps = labels[0], _places(labels), _steps_of(labels)
        changes: Changes = {}
        for held in self.review.labels:
            if held.mode == label.mode and (held.key == label.key or steps.intersection(held.steps)):
                changes |= without_steps(held, steps)
        if not changes:
            raise DataError(f"there is no {label.mode} on {where} to take off")
        self._edit(f"remove {label.mode} from {where}", changes)

    def toggle(self, mode: str, step: int | None, last_step: int | None = None) -> Label | None:
        """`untag` if the mode is there, else `tag`. Returns what was added."""
        return self._toggle([self._wanted(mode, step, last_step)])

    def toggle_ranges(self, mode: str, ranges: Sequence[tuple[int, int]]) -> Label | None:
        """As one act: off them all if it is on them all, else onto the rest. Returns the first added."""
        if not ranges:
            raise UsageError("give at least one range of steps")
        return self._toggle([self._wanted(mode, first, last) for first, last in ranges])

    def _toggle(self, labels: list[Label]) -> Label | None:
        if missing := [label for label in labels if not self._holder(label)]:
            return self._tag(missing)
        self._untag(labels)
        return None

    def _require(self, mark: Mark | RootCause) -> str:
        """A mark in words, if the review has it."""
        if not isinstance(mark, Mark | RootCause):
            raise UsageError(
                f"give one of the review's marks, such as the label that `tag` returns, not {mark!r}"
            )
        words = MarkKey(mark.key).in_words
        if value_of(self.review, mark.key) is None:
            raise DataError(f"this review has no {words}")
        return words

    def quote(self, mark: Label | RootCause, step: int, part: int, start: int, end: int) -> Quote:
        """Give characters `start` up to `end` of a step's part as evidence for a label or the root cause."""
        words, step = self._require(mark), self._checked(step)
        if not all(isinstance(each, Integral) for each in (part, start, end)):
            raise UsageError("a quote's part, start and end are whole numbers")
        quote = Quote.cut(mark.key, step, self._read_step(step), *map(index, (part, start, end)))
        if self.review.marks.get(quote.key) != quote:
            self._edit(f"quote step {step} for {words}", {quote.key: plain(quote)})
        return quote

    def unquote(self, quote: Quote) -> str:
        return self.remove(f"remove a {self._require(quote)}", quote)

    def link_cause(self, label: Label, step: int | None) -> str:
        """Name the step that led to a label; None takes the link away."""
        words = self._require(label)
        if step is None:
            cause = Cause(label.key, 0)
            return self.remove(f"remove the {self._require(cause)}", cause)
        cause = Cause(label.key, self._checked(step))
        if not cause.fits(label):
            raise DataError(f"step {step} cannot be the cause of {words}: a cause is an earlier step")
        return self._edit(f"link {words} to its cause, step {step}", {cause.key: plain(cause)})

    def judge_success(self, value: JudgedSuccess | None) -> str:
        """Answer whether the run succeeded; None takes the answer away."""
        if value not in (*get_args(JudgedSuccess), None):
            raise UsageError(f"whether the run succeeded is 'yes', 'no', 'unclear' or None, not {value!r}")
        return self._edit(f"judge success: {value}" if value else "remove judged success", {"success": value})

    def put(self, action: str, mark: Mark | RootCause, *links: Link) -> str:
        """Add a mark, with any quotes or cause, or replace the one in its place."""
        steps = mark.steps if isinstance(mark, Label) else () if mark.step is None else [mark.step]
        return self._edit(action, {each.key: plain(each) for each in (mark, *links)}, steps)

    def remove(self, action: str, mark: Mark | RootCause) -> str:
        return self._edit(action, {mark.key: None})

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


def _places(labels: list[Label]) -> str:
    return ", ".join(range_text(label.step, label.last_step) for label in labels)


def _steps_of(labels: list[Label]) -> set[int]:
    return {step for label in labels for step in label.steps}


def without_steps(label: Label, steps: Container[int]) -> Changes:
    """The changes that cut some steps out of a label, keeping what is left on either side."""
    rest = [
        replace(label, step=first, last_step=last)
        for first, last in ranges_of(step for step in label.steps if step not in steps)
    ]
    return {label.key: None, **{piece.key: plain(piece) for piece in rest}}
