"""Gathering the rows of one annotator and trace into a review. A row that cannot join raises DataError."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter, ValidationError

from annotator.importers.labels.numbering import from_zero
from annotator.importers.labels.schema import NONE, LabelRow, QuoteCell
from annotator.importers.tables.cells import whole_number
from annotator.model.errors import DataError, arg
from annotator.model.reviews.review import (
    Cause,
    Intervention,
    Label,
    Mark,
    MarkKey,
    Note,
    Quote,
    Review,
    RootCause,
    Ruling,
)
from annotator.model.taxonomies.taxonomy import Mode
from annotator.model.text import one_line, storable
from annotator.model.traces.step_ranges import StepRanges, all_steps, range_text, ranges_of
from annotator.model.traces.trace import Step, TraceSummary

#: The columns that describe a row's review, and so must agree wherever they are filled in.
REVIEW_COLUMNS = frozenset(
    {"kind", "status", "covered", "whole_trace", "taxonomies", "unsure", "revealed", "hints"}
    | {"skip_reason", "source", "blind", "assisted_by", "examples", "rulings", "why_opened", "judged_success"}
)
_RULINGS = TypeAdapter(list[Ruling])


class ReviewRows:
    """`stated` holds what the file itself says about the review, by the name of the review's field."""

    def __init__(
        self,
        trace: TraceSummary,
        first: LabelRow,
        line: int,
        read_step: Callable[[str, int], Step],
        from_1: bool,
    ) -> None:
        self.trace = trace
        self._read_step, self._from_1 = read_step, from_1
        self.line = line
        self.review = Review(
            trace.id, first.annotator, role=first.role or "annotation", round=first.round or ""
        )
        self.stated: dict[str, Any] = {}
        self._listed: set[int] = set()
        self._clean: set[int | None] = set()
        self._marked: set[int | None] = set()
        self._has_whole_trace_row = False
        self._root_cause_has_own_row = False

    def add(self, row: LabelRow, mode: Mode | None, *, clean: bool) -> None:
        self._state(row)
        steps = self._steps(row)
        _check_columns(row, has_mode=mode is not None)
        if (row.judged_success or row.rulings) and not _says_more(row):
            return
        self._listed.update(steps)
        self._has_whole_trace_row |= not steps
        if mode or clean:
            same, opposite = (self._clean, self._marked) if clean else (self._marked, self._clean)
            places = steps or (None,)
            if not opposite.isdisjoint(places):
                raise DataError(f"{range_text(row.step, row.last_step)} has both a mode and `none`")
            same.update(places)
        if mode:
            details = (row.severity, row.agent, row.note, row.evidence, row.original)
            self._mark(label := Label(mode.code, mode.taxonomy, row.step, row.last_step, *details))
            if row.cause_step is not None:
                self._cause(label, row.cause_step)
        for cell in row.quotes or ():
            self._quote(label.key if mode else "root_cause", cell)
        note = None if mode else row.note
        if row.intervention and row.step is not None:
            self._mark(Intervention(row.step, row.intervention, row.outcome, bool(row.proposed), note))
            note = None
        if row.root_cause and row.step is not None:
            self._root_cause(RootCause(row.step, row.agent, note), own_row=not (mode or row.intervention))
        elif note:
            self._mark(Note(row.step, note))

    def _state(self, row: LabelRow) -> None:
        for name in REVIEW_COLUMNS & row.model_fields_set:
            value = getattr(row, name)
            if value is not None and self.stated.setdefault(name, value) != value:
                raise DataError(f"{name} differs from an earlier row of the same annotator and trace")

    def _steps(self, row: LabelRow) -> range:
        if row.step is None:
            if row.last_step is not None or row.intervention or row.root_cause:
                raise DataError("an intervention, a root cause or a last_step needs a step")
            return range(0)
        return self._span(row.step, row.step if row.last_step is None else row.last_step)

    def _span(self, first: int, last: int) -> range:
        shift, steps = int(self._from_1), self.trace.steps
        if last < first:
            raise DataError(f"the range of steps ends at {last + shift}, before it starts at {first + shift}")
        if last >= steps:
            problem = f"has no step {last + shift}; its steps are {shift} to {steps - 1 + shift}"
            hint = f" (if the file counts from 1, give {arg('steps_from_1')})" * (last == steps and not shift)
            raise DataError(f"{one_line(self.trace.name)} {problem}{hint}")
        return range(first, last + 1)

    def _mark(self, mark: Mark) -> None:
        if self.review.marks.setdefault(mark.key, mark) != mark:
            what = MarkKey(mark.key).kind
            raise DataError(f"an earlier row gives this {what} ({range_text(mark.step, None)}) other details")

    def _cause(self, label: Label, step: int) -> None:
        self._span(step, step)
        if not (cause := Cause(label.key, step)).fits(label):
            raise DataError(f"cause_step {step} is not earlier than the label, which starts at {label.step}")
        self._mark(cause)

    def _quote(self, of: str, cell: QuoteCell) -> None:
        self._span(cell.step, cell.step)
        step = self._read_step(self.trace.id, cell.step)
        quote = Quote(of, cell.step, storable(cell.text), cell.part, cell.start, cell.end)
        quote.check(step)
        if cell.verified is not None:
            quote = replace(quote, verified=cell.verified)
        elif quote.part is None and (quote := quote.found_in(step)).part is None:
            raise DataError(
                f"the quote {one_line(cell.text, 60)!r} is not in step {cell.step}, word for word"
            )
        self._mark(quote)

    def _root_cause(self, cause: RootCause, *, own_row: bool) -> None:
        earlier = self.review.root_cause
        if earlier and earlier.step != cause.step:
            raise DataError(f"a review has one root cause, and an earlier row puts it on step {earlier.step}")
        if own_row and self._root_cause_has_own_row and earlier != cause:
            raise DataError("an earlier row gives this root cause other details")
        if own_row or not earlier:
            self.review.root_cause = cause
            self._root_cause_has_own_row = own_row

    def _stated_spans(self, text: str) -> StepRanges:
        steps: set[int] = set()
        for span in [] if text.casefold() == NONE else text.split():
            first, _, last = span.partition("..")
            try:
                bounds = [whole_number(first), whole_number(last or first)]
            except ValueError:
                bounds = [None, None]
            if bounds[0] is None or bounds[1] is None:
                raise DataError(f"covered {one_line(text, 80)!r} is not a list of steps such as 0..4 7")
            number = from_zero if self._from_1 else int
            steps.update(self._span(number(bounds[0]), number(bounds[1])))
        return ranges_of(steps)

    def add_rulings(self) -> None:
        try:
            rulings = _RULINGS.validate_json(self.stated.get("rulings", "[]"))
        except ValidationError as error:
            raise DataError(f"rulings cannot be read ({error.errors()[0]['msg']}); empty the cell") from error
        for ruling in rulings:
            if ruling.step is not None:
                self._span(max(ruling.step, 0), ruling.step)
            self.review.add(ruling)

    def coverage(self, *, has_steps: bool, listed_only: bool) -> tuple[StepRanges, bool]:
        """The steps that were looked at, and whether the trace was judged as a whole."""
        everything = all_steps(self.trace.steps)
        if "covered" in self.stated:
            covered = self._stated_spans(self.stated["covered"])
        elif not has_steps or not (self._listed or self._has_whole_trace_row):
            covered = ()
        else:
            covered = ranges_of(self._listed) if listed_only else everything
        return covered, self.stated.get("whole_trace", covered == everything or self._has_whole_trace_row)


def _says_more(row: LabelRow) -> bool:
    """Than its review's own columns do. Judging success alone calls nothing clean."""
    return bool(row.mode or row.intervention or row.root_cause or row.note)


def _check_columns(row: LabelRow, *, has_mode: bool) -> None:
    if not row.intervention and (row.outcome or row.proposed):
        raise DataError("outcome and proposed describe an intervention, and this row has none")
    if row.proposed and row.outcome:
        raise DataError("a proposed intervention did not happen, so it has no outcome")
    if has_mode:
        return
    if row.severity or row.evidence or row.original:
        raise DataError("severity, evidence and original describe a mode, and this row has none")
    if row.cause_step is not None or (row.quotes and not row.root_cause):
        raise DataError("cause_step needs a mode, and quotes need a mode or a root cause")
    if row.agent and not row.root_cause:
        raise DataError("agent is the agent to blame, so it needs a mode or a root cause")
    if not (_says_more(row) or row.judged_success or row.rulings or row.status in ("draft", "skipped")):
        raise DataError("the mode is empty; write `none` for looked at and clean")
