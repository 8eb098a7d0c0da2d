"""Listing a study's traces, labels and history."""

from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from itertools import chain, islice
from typing import Any, TypeVar, get_args

from annotator.model.text import counted
from annotator.model.traces.filters import OutcomeFilter, ReviewFilter, TraceFilter
from annotator.model.traces.native import to_native
from annotator.model.traces.step_ranges import parse_steps
from annotator.model.traces.trace import Trace, TraceSummary
from annotator.queries.audit import audit_trail
from annotator.queries.reruns import Proposal, Reruns, reruns_of, tested
from annotator.queries.reviews import reviews_by
from annotator.queries.sight import still_labelling, to_recheck
from annotator.store.reviews.names import current_name
from annotator.store.reviews.reviews import annotator_kinds, no_such_annotator
from annotator.store.traces.listing import find_trace, iter_traces, trace_ids
from annotator.store.traces.runs import collections_of
from annotator.store.traces.traces import attached_to, load_live_trace, load_trace
from annotator.study.base import Json, Names, StudyBase, require_one_of, require_range

_Item = TypeVar("_Item")


def _started(items: Iterator[_Item]) -> Iterator[_Item]:
    """A wrong name is refused now, and not when the first item is asked for."""
    return chain(list(islice(items, 1)), items)


class Reading(StudyBase):
    def trace_summaries(
        self,
        *,
        collection: str | None = None,
        where: Names = (),
        outcome: OutcomeFilter | None = None,
        search: str | None = None,
        agent: str | None = None,
        system: str | None = None,
        model: str | None = None,
        mode: str | None = None,
        status: ReviewFilter | None = None,
        limit: int | None = None,
    ) -> Iterator[TraceSummary]:
        """`annotator traces`, read a page at a time. `status` is that of the actor's review."""
        from annotator.queries.outcomes import Outcomes

        require_one_of("outcome", outcome, get_args(OutcomeFilter))
        require_one_of("status", status, get_args(ReviewFilter))
        require_range("limit", limit, 0)
        wanted = replace(
            self._chosen(collection, where),
            outcome=outcome,
            judged=Outcomes(self._db).judged,
            system=system,
            model=model,
            agent=agent,
            text=search,
            annotator=self.actor if status else None,
            status=status,
            mode=mode,
        )
        return islice(_started(iter_traces(self._db, wanted)), limit)

    def find_trace(self, reference: str) -> TraceSummary:
        return find_trace(self._db, reference)

    def load_trace(self, reference: str) -> Trace:
        """`annotator show`. Give an id, a unique id prefix, a unique name or `collection/name`."""
        return load_live_trace(self._db, self.find_trace(reference).id)

    def native_trace(self, reference: str) -> Json:
        """`annotator show --json`. What was attached is kept apart, so importing this gives the same id."""
        trace = load_trace(self._db, self.find_trace(reference).id)
        attached = attached_to(self._db, trace)
        return to_native(trace) | ({"attached": attached} if attached else {})

    def collections_of(self, trace: Trace) -> list[str]:
        return collections_of(self._db, trace.id)

    def tested_proposals(self, trace: Trace) -> dict[Proposal, Reruns]:
        """The actor's own, with what `test_proposals` has measured."""
        reruns = reruns_of(self._db, trace.id)
        own = reviews_by(self._db, current_name(self._db, self.actor), [trace.id]) if reruns else []
        return dict(each for review in own for each in tested(reruns, review))

    def case_study(
        self, reference: str, *, steps: str = "..", annotator: str | None = None, format: str = "markdown"
    ) -> str:
        """`annotator show` as "markdown", "latex" or "html"."""
        from annotator.reports.listings.case_study import case_study

        require_one_of("format", format, ("markdown", "latex", "html"))
        trace = self.load_trace(reference)
        blind = bool(self._hidden({trace.id}, annotator))
        document = case_study(self._db, trace, parse_steps(steps, len(trace.steps)), annotator, blind=blind)
        list(self._checked("the case study", (each.blocks for each in document.sections)))
        render = getattr(import_module(f"annotator.reports.render.{format}"), f"document_{format}")
        return str(render(document))

    def _hidden(self, traces: set[str], annotator: str | None) -> set[str]:
        """Those of the traces on which the actor may not yet see this annotator's labels, or everyone's."""
        if annotator == current_name(self._db, self.actor):
            return set()
        if hidden := traces & {*still_labelling(self._db, self.actor), *to_recheck(self._db, self.actor)}:
            some = counted(len(hidden), "trace")
            self._warn(f"others' labels are left out on {some} that you have yet to finish or recheck")
        return hidden

    def label_rows(
        self,
        *,
        annotator: str | None = None,
        trace: str | None = None,
        mode: str | None = None,
        where: Names = (),
        text: bool = False,
        wide: bool = False,
        whole_reviews: bool = False,
    ) -> Iterator[Json]:
        """`annotator labels list`, drafts included. `whole_reviews` adds the rows that an import needs."""
        from annotator.reports.listings.label_rows import label_rows
        from annotator.reports.listings.step_rows import wide_rows, with_text

        if annotator is not None and annotator not in (known := annotator_kinds(self._db)):
            self._warn(str(no_such_annotator(annotator, known)))
        ids = trace_ids(self._db, self._chosen(None, where))
        if trace is not None:
            ids &= {self.find_trace(trace).id}
        if text or wide:
            # The consensus would give others away, whoever is asked for.
            ids -= self._hidden(ids, None if wide else annotator)
        traces = TraceFilter(ids=tuple(ids))
        if wide:
            rows = wide_rows(self._db, traces, annotator, mode, text=text)
            return _started(self._checked("the table", rows) if text else rows)
        rows = label_rows(
            self._db, annotator=annotator, traces=traces, mode=mode, whole_reviews=whole_reviews
        )
        return _started(self._checked("the table", with_text(self._db, rows)) if text else rows)

    def labels_csv(self, **options: Any) -> Iterator[str]:
        """`annotator labels list --csv`: the lines of a label file, or of a table for analysis."""
        from annotator.reports.listings.label_rows import COLUMNS
        from annotator.reports.listings.step_rows import analysis_csv
        from annotator.reports.render.csv import csv_lines

        rows = self.label_rows(**options, whole_reviews=True)
        if options.get("text") or options.get("wide"):
            return analysis_csv(self._db, rows, wide=bool(options.get("wide")))
        if mode := options.get("mode"):
            self._warn("with --mode the file holds only parts of reviews, so it cannot be imported")
        return csv_lines((*COLUMNS, "excerpt") if mode else COLUMNS, rows)

    def history(self, trace: str | None = None) -> list[Json]:
        """`annotator history`."""
        return audit_trail(self._db, trace)
