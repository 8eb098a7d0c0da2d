"""Reading a dump. It may have been damaged or edited, so each record is checked against those before it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from annotator.importers.contract import MALFORMED, cause_of
from annotator.importers.files.source import Source
from annotator.importers.formats.dump import END, HEADER, SECTIONS, VERSION
from annotator.importers.formats.dump.values import (
    check_assignments,
    check_clock,
    check_review_changes,
    check_settings,
    check_steps,
    shaped,
    with_keys,
)
from annotator.importers.items import Broken, DumpedBookmark, DumpPart, Notice
from annotator.importers.validate import run_fault, too_deep, trace_fault
from annotator.model.errors import DataError
from annotator.model.identity import trace_id
from annotator.model.reviews.history import IDENTITY_FIELDS, SETTINGS, HistoryRecord
from annotator.model.reviews.review import Review
from annotator.model.taxonomies.schema import file_faults
from annotator.model.taxonomies.taxonomy import Taxonomy, parse_taxonomy
from annotator.model.text import one_line
from annotator.model.traces.native import to_native
from annotator.model.traces.native_schema import from_native
from annotator.model.traces.trace import Run, Trace


def _require_same(given: dict[str, Any], read: dict[str, Any], where: str) -> None:
    """The native reader forgives much that a dump never holds."""
    for key in [*(key for key in given if key not in read), *read]:
        if key not in read:
            raise DataError(f"{where} has the unknown key {one_line(key)!r}")
        if key not in given:
            raise DataError(f"{where} lacks the key {key!r}")
        if key == "steps":
            for number, pair in enumerate(zip(given[key], read[key], strict=True)):
                _require_same(pair[0], pair[1], f"step {number}")
        elif key != "metadata" and given[key] != read[key]:
            raise DataError(f"{where} has the wrong type of value for {key!r}")


def _taxonomy(text: str) -> Taxonomy:
    # The modes that it compares its own with may be in a later record, or in no record at all.
    compared: list[str] = []
    with suppress(*MALFORMED):
        compared = [code for mode in parse_taxonomy(text).modes for code in mode.differs]
    if faults := file_faults(text, compared):
        raise DataError(f"the taxonomy is unsound: {faults[0]}")
    return parse_taxonomy(text)


class _Checker:
    """One method for each kind of record."""

    def __init__(self) -> None:
        self._modes: dict[str, set[str]] = {}
        self._steps: dict[str, int] = {}
        self._runs: set[str] = set()
        self._last: tuple[str, int, str] = ("", 0, "")
        self._review = Review("", "")
        self.settings: dict[str, Any] = {}

    def _steps_of(self, trace: str) -> int:
        if trace not in self._steps:
            raise DataError(f"the dump has no trace {one_line(trace)!r}")
        return self._steps[trace]

    def taxonomy(self, value: Any) -> Taxonomy:
        text = with_keys(value, {"text": str}, "the taxonomy")["text"]
        taxonomy = _taxonomy(text)
        if taxonomy.key in self._modes:
            raise DataError(f"{taxonomy.key} is there twice")
        self._modes[taxonomy.key] = {mode.code for mode in taxonomy.modes}
        return taxonomy

    def trace(self, value: Any) -> Trace:
        trace = from_native(value)
        trace.id = value["id"]
        _require_same(value, to_native(trace), "the trace")
        for step, given in zip(trace.steps, value["steps"], strict=True):
            if step.intervention:
                # The id tells a score of 1 from one of 1.0.
                step.intervention.score = given["intervention"].get("score")
        if fault := trace_fault(trace):
            raise DataError(fault)
        if trace.id != trace_id(trace):
            raise DataError(f"the trace {one_line(trace.name)!r} does not match its id, so one was changed")
        if trace.id in self._steps:
            raise DataError(f"the trace {trace.id} is there twice")
        self._steps[trace.id] = len(trace.steps)
        return trace

    def run(self, value: Any) -> Run:
        run = shaped(Run, value, "the run")
        if fault := run_fault(run):
            raise DataError(fault)
        if not run.id or not run.collection or run.id in self._runs:
            raise DataError("a run needs a collection, and an id of its own")
        if run.trace is not None:
            self._steps_of(run.trace)
        self._runs.add(run.id)
        return run

    def history(self, value: Any) -> HistoryRecord:
        record = shaped(HistoryRecord, value, "the history record")
        check_clock(record.clock)
        place = (record.subject, record.clock, record.id)
        if place <= self._last or not record.subject:
            raise DataError("history is repeated, or out of its order by subject, clock and id")
        first, self._last = record.subject != self._last[0], place
        if too_deep([each for each in record.changes.values() if isinstance(each, dict | list)]):
            raise DataError("its changes are nested too deeply")
        if record.subject == SETTINGS:
            check_settings(record.changes)
            self.settings |= record.changes
            return record
        if first:
            identity = {key: record.changes[key] for key in IDENTITY_FIELDS}
            self._review = Review(**identity)
            if self._review.id != record.subject:
                raise DataError("the review's id does not match its trace, annotator, role and round")
        for key in ("trace", "role", "round"):
            if record.changes.get(key, getattr(self._review, key)) != getattr(self._review, key):
                raise DataError(f"a review cannot change its {key}")
        check_review_changes(record.changes, self._steps_of(self._review.trace), self._modes)
        return record

    def bookmark(self, value: Any) -> DumpedBookmark:
        mark = shaped(DumpedBookmark, value, "the bookmark")
        check_clock(mark.clock)
        check_steps([(mark.step, mark.step), *mark.seen], self._steps_of(mark.trace), "the bookmark")
        return mark


def _refuse(problem: Notice | Broken) -> None:
    """What other formats step over would be a silent loss here."""
    if isinstance(problem, Broken):
        raise DataError(problem.error)
    if problem.line is None:
        raise DataError("it is not valid UTF-8, so it is damaged or was saved in another encoding")
    raise DataError(f"line {problem.line}: the file is cut off")


def _check_header(value: Any) -> None:
    if not isinstance(value, dict) or not isinstance(value.get(HEADER), dict):
        raise DataError(f"a dump starts with a record called {HEADER}")
    version = value[HEADER].get("version")
    if type(version) is int and version > VERSION:
        raise DataError(
            f"the dump has version {version}, newer than version {VERSION} that this release reads;"
            " upgrade annotator"
        )
    with_keys(value, {HEADER: dict}, "the header")
    if with_keys(value[HEADER], {"version": int}, "the header")["version"] != VERSION:
        raise DataError(f"there is no version {version} of the dump format")


def _kind_of(value: Any, previous: str) -> str:
    order = (*SECTIONS, END)
    if previous == END:
        raise DataError("there is more after the dump's end; keep each dump in a file of its own")
    if not isinstance(value, dict) or len(value) != 1:
        raise DataError("a record should be an object with one key")
    kind: str = next(iter(value))
    if kind not in order:
        raise DataError(f"{one_line(kind)!r} is an unknown kind of record")
    if order.index(kind) < order.index(previous):
        raise DataError(f"a {kind} record cannot follow a {previous} record")
    if not isinstance(value[kind], dict):
        raise DataError(f"the {kind} record should hold an object")
    return kind


def read_dump(source: Source) -> Iterator[DumpPart]:
    checker, kind = _Checker(), SECTIONS[0]
    for before, record in enumerate(Source(source.tree, source.name, _refuse).records(), -1):
        try:
            if before < 0:
                _check_header(record.value)
            elif (kind := _kind_of(record.value, kind)) != END:
                yield getattr(checker, kind)(record.value[kind])
            elif (stated := with_keys(record.value[END], {"records": int}, "the end")["records"]) != before:
                raise DataError(f"the dump should have {stated:,} records, but has {before:,}")
        except MALFORMED as error:
            raise DataError(f"line {record.line}: {cause_of(error)}") from error
    if kind != END:
        raise DataError("the file is cut off: it has no end record")
    check_assignments(checker.settings)
