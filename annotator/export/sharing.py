"""An export's side of redaction: where traces and reviews pass through it, and what the card says."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from annotator.export.folder import write_card
from annotator.model.errors import arg
from annotator.model.sharing.check import Check, Sensitive
from annotator.model.sharing.redaction import Redactor
from annotator.model.traces.trace import Trace
from annotator.queries.reviews import Selection, TraceReviews
from annotator.store.database import Database
from annotator.store.traces.traces import load_live_trace

_Value = TypeVar("_Value")


class ExportCheck(Check):
    def __init__(self, db: Database, selection: Selection, traces: Iterable[str], *, redact: bool) -> None:
        super().__init__(Redactor() if redact else None)
        self._db = db
        if self.redactor:
            for each in selection.of(sorted(traces)):
                self.redactor.learn([load_live_trace(db, each.facts.id), each.reviews])

    def load(self, reviewed: TraceReviews) -> tuple[Trace, TraceReviews]:
        """Both are redacted here, before any view or cut could leave a part of a secret."""
        trace = load_live_trace(self._db, reviewed.facts.id)
        if not self.redactor:
            return trace, reviewed
        redacted = self.redactor.redact(trace)
        return redacted, replace(
            reviewed, reviews=[self.redactor.review(each, trace) for each in reviewed.reviews]
        )

    def passed(self, value: _Value, trace: Trace | None = None) -> _Value:
        """For what has text from elsewhere too, such as the name of a collection or an annotator."""
        value = self.redactor.redact(value) if self.redactor else value
        self.see(value, *((trace.id, trace.steps) if trace else ()))
        return value

    def finish(self, folder: Path, card: list[str], warnings: list[str]) -> Sensitive:
        """Write the card, and add to the warnings. The card does not tell its readers where a key is."""
        card, result = self.passed(card), self.result()
        advice = f"{arg('redact')} replaces them"
        if self.redactor:
            advice = (
                "they were not replaced; look in the recipe and the taxonomy, which are written as they are"
            )
            about = (
                "Each distinct value has one numbered stand-in throughout. Trace ids are of the originals."
            )
            card = [*card, "## Redaction", result.line, about]
        write_card(folder, card)
        warnings += result.warnings("the export", advice)
        return result
