"""Reading a dump. It may have been damaged or edited, so each record is checked against those before it."""

from collections.abc import Iterator
from typing import Any

from annotator.importers.contract import MALFORMED, cause_of
from annotator.importers.files.source import Source
from annotator.importers.formats.dump import END, HEADER, SECTIONS, VERSION
from annotator.importers.items import Broken, Notice
from annotator.model.checks import StudyChecker, StudyPart, check_trace
from annotator.model.errors import DataError
from annotator.model.taxonomies.taxonomy import Taxonomy
from annotator.model.text import one_line
from annotator.model.traces.checks import run_fault
from annotator.model.traces.native import to_native
from annotator.model.traces.native_schema import from_native
from annotator.model.traces.trace import Run, Trace
from annotator.model.validation import shaped, with_keys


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


class _Reader(StudyChecker):
    """One method for each kind of record."""

    def __init__(self) -> None:
        super().__init__()
        self._runs: set[str] = set()

    def taxonomy(self, value: Any) -> Taxonomy:
        return super().taxonomy(with_keys(value, {"text": str}, "the taxonomy")["text"])

    def trace(self, value: Any) -> Trace:
        trace = from_native(value)
        trace.id = value["id"]
        _require_same(value, to_native(trace), "the trace")
        for step, given in zip(trace.steps, value["steps"], strict=True):
            if step.intervention:
                # The id tells a score of 1 from one of 1.0.
                step.intervention.score = given["intervention"].get("score")
        check_trace(trace)
        if trace.id in self.steps:
            raise DataError(f"the trace {trace.id} is there twice")
        self.steps[trace.id] = len(trace.steps)
        return trace

    def run(self, value: Any) -> Run:
        run = shaped(Run, value, "the run")
        if fault := run_fault(run):
            raise DataError(fault)
        if not run.id or not run.collection or run.id in self._runs:
            raise DataError("a run needs a collection, and an id of its own")
        if run.trace is not None:
            self.steps_of(run.trace)
        self._runs.add(run.id)
        return run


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
    if with_keys(value[HEADER], {"version": int}, "the header")["version"] < 1:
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


def read_dump(source: Source) -> Iterator[StudyPart]:
    reader, kind = _Reader(), SECTIONS[0]
    for before, record in enumerate(Source(source.tree, source.name, _refuse).records(), -1):
        try:
            if before < 0:
                _check_header(record.value)
            elif (kind := _kind_of(record.value, kind)) != END:
                yield getattr(reader, kind)(record.value[kind])
            elif (stated := with_keys(record.value[END], {"records": int}, "the end")["records"]) != before:
                raise DataError(f"the dump should have {stated:,} records, but has {before:,}")
        except MALFORMED as error:
            raise DataError(f"line {record.line}: {cause_of(error)}") from error
    if kind != END:
        raise DataError("the file is cut off: it has no end record")
    reader.assignments()
