"""What makes a study sound. `check`, `merge` and the import of a dump all hold it to these rules."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from annotator.model.errors import DataError
from annotator.model.identity import trace_id
from annotator.model.reviews.history import (
    IDENTITY_FIELDS,
    MARK_TYPES,
    REVIEW_FIELDS,
    SETTINGS,
    Changes,
    HistoryRecord,
    in_order,
)
from annotator.model.reviews.review import Label, Link, Review, RootCause
from annotator.model.rules.practice import Key
from annotator.model.taxonomies.schema import file_faults
from annotator.model.taxonomies.taxonomy import Taxonomy, parse_taxonomy
from annotator.model.text import one_line
from annotator.model.traces.checks import too_deep, trace_fault
from annotator.model.traces.step_ranges import StepRanges
from annotator.model.traces.trace import Run, Trace
from annotator.model.validation import check_type, hints_of, shaped

_LATEST_CLOCK = 253_402_214_400 * 10**6  # The start of the last day of the year 9999.
_LABEL_KEY = re.compile(r"label .+ (?:None None|([0-9]{1,18}) [0-9]{1,18})")


class _Closed(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _Round(_Closed):
    number: int
    plan: dict[str, Any]
    practice: bool = False


class _Attached(_Closed):
    success: bool | None = None
    task_id: str | None = None
    repeat: int | None = None
    no_answer: bool | None = None
    metadata: dict[str, Any] = {}


class _Replaced(_Closed):
    by: str
    edits: list[int] = []


class _Rerun(_Closed):
    with_note: bool
    fault: str | None = None


class _MadeMode(_Closed):
    name: Annotated[str, Field(pattern=r"\S")]
    definition: Annotated[str, Field(pattern=r"\S")]
    into: str | None = None
    retired: bool = False
    same: bool = False


class _InForce(_Closed):
    place: int
    keys: dict[str, str]


#: By the start of the key. A setting that is not listed is carried along unread.
_SETTINGS: dict[str, Any] = {
    "renamed ": str,
    "taxonomy mode ": _MadeMode,
    "removed run ": Literal[True],
    "attached to run ": _Attached,
    "replaced trace ": _Replaced,
    "replies of trace ": str,
    "pilot ": dict[str, Any],
    "rerun of trace ": _Rerun,
    "round ": _Round,
    "assignment ": list[str],
    "answers of round ": dict[str, Key],
    "taxonomy in force ": _InForce | Literal[False],
}


class BookmarkRow(NamedTuple):
    annotator: str
    trace: str
    step: int
    seen: StepRanges
    seconds: float
    clock: int


StudyPart = Taxonomy | Trace | Run | HistoryRecord | BookmarkRow


def _check_clock(clock: int, previous: int = 0) -> None:
    # A record follows its subject's last one even past the limit, so editing cannot make a study unsound.
    if not 0 <= clock <= max(_LATEST_CLOCK, previous + 1):
        raise DataError("its clock is not a time in microseconds since 1970")


def _check_steps(ranges: Iterable[tuple[int | None, int | None]], steps: int, where: str) -> None:
    for first, last in ranges:
        for step in (first, last):
            if step is not None and not 0 <= step < steps:
                raise DataError(f"{where} names step {step}, but the trace has steps 0 to {steps - 1}")
        if last is not None and (first is None or first > last):
            raise DataError(f"{where} has a range of steps that does not start before it ends")


def _check_link(link: Link, where: str) -> None:
    """Its label need not be there: another copy of the study may have removed it."""
    owner: Label | RootCause | None = RootCause(0) if link.of == "root_cause" else None
    if found := _LABEL_KEY.fullmatch(link.of):
        owner = Label("", "", int(found[1]) if found[1] else None)
    if not link.fits(owner):
        fault = "names a step that is not earlier than its label" if found else "belongs to no label"
        raise DataError(f"{where} {fault}")


def check_trace(trace: Trace) -> None:
    if fault := trace_fault(trace):
        raise DataError(fault)
    if trace.id != trace_id(trace):
        raise DataError(f"the trace {one_line(trace.name)!r} does not match its id, so one was changed")


class StudyChecker:
    """Checks each part of a study against the parts before it, and raises a DataError at a fault."""

    def __init__(self) -> None:
        #: How many steps each trace has, by its id. The caller fills it in.
        self.steps: dict[str, int] = {}
        self._modes: dict[str, set[str]] = {}
        self._settings: Changes = {}
        self._review = Review("", "")
        self._last = HistoryRecord("", "", "", {})

    def steps_of(self, trace: str) -> int:
        if trace not in self.steps:
            raise DataError(f"there is no trace {one_line(trace)!r}")
        return self.steps[trace]

    def taxonomy(self, text: str) -> Taxonomy:
        # The modes that it compares its own with may be in a later taxonomy, or in none at all.
        compared: list[str] = []
        with suppress(DataError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            compared = [code for mode in parse_taxonomy(text).modes for code in mode.differs]
        if faults := file_faults(text, compared):
            raise DataError(f"the taxonomy is unsound: {faults[0]}")
        taxonomy = parse_taxonomy(text)
        if taxonomy.key in self._modes:
            raise DataError(f"{taxonomy.key} is there twice")
        self._modes[taxonomy.key] = {mode.code for mode in taxonomy.modes}
        return taxonomy

    def bookmark(self, value: Any) -> BookmarkRow:
        mark = shaped(BookmarkRow, value, "the bookmark")
        _check_clock(mark.clock)
        _check_steps([(mark.step, mark.step), *mark.seen], self.steps_of(mark.trace), "the bookmark")
        return mark

    def history(self, value: Any) -> HistoryRecord:
        """Records come in order of subject, clock and id."""
        record, last = shaped(HistoryRecord, value, "the history record"), self._last
        first = record.subject != last.subject
        _check_clock(record.clock, 0 if first else last.clock)
        if not record.subject or (record.subject, in_order(record)) <= (last.subject, in_order(last)):
            raise DataError("history is repeated, or out of its order by subject, clock and id")
        self._last = record
        if too_deep([each for each in record.changes.values() if isinstance(each, dict | list)]):
            raise DataError("its changes are nested too deeply")
        if record.subject == SETTINGS:
            self._change_settings(record.changes)
            return record
        if first:
            self._review = Review(**{key: record.changes.get(key, "") for key in IDENTITY_FIELDS})
            if self._review.id != record.subject or not record.changes.keys() >= set(IDENTITY_FIELDS):
                raise DataError("the review's id does not match its trace, annotator, role and round")
        self._change_review(record.changes)
        return record

    def assignments(self) -> None:
        """For when the settings have had their whole history."""
        for key, value in self._settings.items():
            if value is not None and key.startswith("assignment "):
                with suppress(ValueError):
                    match json.loads(key.removeprefix("assignment ")):
                        case [str(name), str()] if self._settings.get(f"round {name}"):
                            continue
                raise DataError(f"the setting {one_line(key)!r} does not name a round and a person")

    def _change_settings(self, changes: Changes) -> None:
        for key, value in changes.items():
            for prefix, hint in _SETTINGS.items():
                if value is not None and key.startswith(prefix):
                    check_type(hint, value, f"the setting {one_line(key)!r}")
        self._settings |= changes

    def _change_review(self, changes: Changes) -> None:
        steps = self.steps_of(self._review.trace)
        for key, value in changes.items():
            if key not in REVIEW_FIELDS:
                self._mark(key, value, steps)
            elif key == "root_cause" and value is not None:
                cause = shaped(RootCause, value, "the root cause", partial=True)
                _check_steps([(cause.step, None)], steps, "the root cause")
            else:
                check_type(hint := hints_of(Review)[key], value, f"{key} of the review")
                if hint == StepRanges:
                    _check_steps(value, steps, repr(key))
                if key in ("trace", "role", "round") and value != getattr(self._review, key):
                    raise DataError(f"a review cannot change its {key}")
        for key in changes.get("taxonomies", ()):
            self._modes_of(key)

    def _mark(self, key: str, value: Any, steps: int) -> None:
        where = repr(one_line(key))
        name, *place = key.split(" ")
        if name not in MARK_TYPES or not place:
            raise DataError(f"the review has the unknown key {where}")
        if value is None:
            return
        # History leaves out a step that is None.
        fields = {"step": None, **value} if isinstance(value, dict) else value
        mark = shaped(MARK_TYPES[name], fields, where, partial=True)
        _check_steps([(mark.step, getattr(mark, "last_step", None))], steps, where)
        if mark.key != key:
            raise DataError(f"{where} holds {one_line(mark.key)!r} instead")
        if isinstance(mark, Link):
            _check_link(mark, where)
        # A retired mode's code may carry its version.
        if isinstance(mark, Label) and mark.mode.partition("@")[0] not in self._modes_of(mark.taxonomy):
            raise DataError(f"{mark.taxonomy} has no mode {one_line(mark.mode)!r}")

    def _modes_of(self, taxonomy: str) -> set[str]:
        if taxonomy not in self._modes:
            raise DataError(f"the review uses the taxonomy {one_line(taxonomy)!r}, which is missing")
        return self._modes[taxonomy]
