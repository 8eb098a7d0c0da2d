"""What the interchange exports of labels share: choosing traces, keeping count, and the card."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from annotator.export.sharing import ExportCheck
from annotator.export.summary import CONSENSUS_RULE, REVIEW_REASONS, Credits, in_words, review_counts
from annotator.model.errors import DataError, arg
from annotator.model.reviews.review import Review
from annotator.model.shape import json_of
from annotator.model.text import counted, one_line
from annotator.queries.reviews import Outcome, Purpose, Scope, TraceReviews, select_reviews
from annotator.store.database import Database

_TRACE_REASONS = {
    "placeholders": "standing in for steps that the study lacks",
    "unreviewed": "with no completed review that counts",
}
#: An export's summary, as JSON values and in lines for people.
Written = tuple[dict[str, Any], list[str]]


class Request(NamedTuple):
    """`where` has the conditions, as they were typed, that the scope was narrowed by."""

    scope: Scope
    where: Sequence[str]
    redact: bool


class Labelled:
    """The chosen traces with their consensus, and an account of which were written and which were not."""

    def __init__(self, db: Database, request: Request, reasons: Mapping[str, str]) -> None:
        """`reasons` are the layout's own for leaving a trace out."""
        self._collection, self._where = request.scope.traces.collection, request.where
        self._selection = select_reviews(db, Purpose.CONSENSUS, request.scope)
        self.check = ExportCheck(db, self._selection, self._selection.traces, redact=request.redact)
        self.catalog = self._selection.catalog
        self._reasons = {**_TRACE_REASONS, **reasons}
        self.left_out = dict.fromkeys(self._reasons, 0)
        self.written = self._model_labelled = 0
        self.warnings: list[str] = []
        self._credits = Credits()

    def __iter__(self) -> Iterator[tuple[TraceReviews, Outcome]]:
        readable = [trace for trace, facts in self._selection.traces.items() if not facts.is_placeholder]
        self.left_out["placeholders"] = len(self._selection.traces) - len(readable)
        for trace in self._selection.of(sorted(readable)):
            if trace.reviews:
                yield trace, self._selection.outcome(trace)
            else:
                self.left_out["unreviewed"] += 1

    def count(self, voters: Sequence[Review]) -> None:
        """Note that a trace was written, on the word of these reviews."""
        self.written += 1
        self._model_labelled += any(review.kind == "model" for review in voters)
        self._credits.credit(voters)

    def finish(self, folder: Path, name: str, out: Path, opening: Sequence[str], **more: Any) -> Written:
        """Write the card. An export of nothing is refused."""
        reviews, credits = review_counts(self._selection.left_out), self._credits
        left_out = in_words("trace", self.left_out, self._reasons) + in_words(
            "review", reviews, REVIEW_REASONS
        )
        if not self.written:
            why = f"left out: {'; '.join(left_out)}" if left_out else "the study has no traces"
            advice = f"; add {arg('include_models')} to use models' labels" * bool(
                self._selection.left_out.models
            )
            raise DataError(f"nothing to export as {name}; {why}{advice}")
        if self._model_labelled:
            self.warnings.append(
                f"{counted(self._model_labelled, 'trace')} model-labelled in whole or part,"
                " which this layout cannot mark"
            )
        facts = [
            *(f"Labelled by {annotator} ({kind})" for annotator, kind in credits.annotators.items()),
            *(f"Published labels from {source}" for source in credits.sources),
            *(f"Taxonomy {key}" for key in credits.taxonomies),
            *([] if self._collection is None else [f"Only the collection {self._collection}"]),
            *(f"Only where {condition}" for condition in self._where),
        ]
        # In a code block, Markdown shows foreign text as it is.
        verbatim = "\n".join(f"    {one_line(line, 2000)}" for line in [*facts, *self.warnings])
        omitted = "\n".join(f"- {words}" for words in left_out) or "Nothing."
        card = [*opening, "## Labels", CONSENSUS_RULE, verbatim, "## Left out", omitted]
        sensitive = self.check.finish(folder, card, self.warnings)
        lines = [f"Wrote {counted(self.written, 'trace')} and a card to {out}", credits.credit_line()]
        lines += [f"Published labels: {source}" for source in credits.sources]
        summary = {
            "recipe": name,
            "out": str(out),
            "traces": self.written,
            "annotators": credits.annotators,
            "sources": credits.sources,
            "model_labelled": self._model_labelled,
            "left_out": {"traces": self.left_out, "reviews": reviews},
            "sensitive": json_of(sensitive),
            "warnings": self.warnings,
        }
        lines += ["\n  ".join(["Left out:", *left_out])] * bool(left_out)
        return summary | more, [*lines, sensitive.line]
