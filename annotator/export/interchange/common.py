"""What the interchange exports share: choosing traces, keeping count, and the card."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TextIO

from annotator.export.folder import CARD, SIGNATURE
from annotator.export.summary import REVIEW_REASONS, review_counts
from annotator.model.errors import DataError
from annotator.model.reviews.review import Review
from annotator.model.rules.consensus import Consensus
from annotator.model.text import counted, one_line, to_json
from annotator.model.traces.filters import TraceFilter
from annotator.queries.reviews import Purpose, Scope, select_reviews
from annotator.store.database import Database
from annotator.store.traces.facts import TraceFacts

_TRACE_REASONS = {
    "placeholders": "standing in for steps that the study lacks",
    "unreviewed": "with no completed review that counts",
}


class Writer(Protocol):
    def __call__(
        self,
        db: Database,
        out: Path,
        *,
        annotators: Sequence[str] = (),
        include_models: bool = False,
        collection: str | None = None,
    ) -> dict[str, Any]: ...


@dataclass(frozen=True, slots=True)
class Interchange:
    """`write` fills a folder, whole or not at all, and returns a summary as JSON values.

    `in_words` puts that summary into lines for people.
    """

    description: str
    write: Writer
    in_words: Callable[[Mapping[str, Any]], list[str]]


def create(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", newline="\n")


def one_json_line(value: Any) -> str:
    """JSON without the raw separators at which some readers of lines break."""
    return to_json(value).replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")


def write_card(folder: Path, blocks: Iterable[str]) -> None:
    with create(folder / CARD) as card:
        card.write("\n\n".join(filter(None, [*blocks, SIGNATURE])) + "\n")


def verbatim(lines: Iterable[str]) -> str:
    """A code block, in which Markdown shows foreign text as it is."""
    return "\n".join(f"    {one_line(line, 2000)}" for line in lines)


def _left_out_in_words(left_out: Mapping[str, Mapping[str, int]], reasons: Mapping[str, str]) -> list[str]:
    parts = (("trace", left_out["traces"], reasons), ("review", left_out["reviews"], REVIEW_REASONS))
    return [
        f"{counted(counts[reason], noun)} {words}"
        for noun, counts, known in parts
        for reason, words in known.items()
        if counts[reason]
    ]


def labelled_in_words(summary: Mapping[str, Any], reasons: Mapping[str, str]) -> list[str]:
    """The summary that `Labelled.finish` returned. `reasons` are the layout's own for leaving a trace out."""
    left_out = _left_out_in_words(summary["left_out"], {**_TRACE_REASONS, **reasons})
    return [
        f"Wrote {counted(summary['traces'], 'trace')} and a card to {summary['out']}",
        "Labels by: " + ", ".join(f"{name} ({kind})" for name, kind in summary["annotators"].items()),
        *(f"Published labels: {source}" for source in summary["sources"]),
        *["Left out:"] * bool(left_out),
        *(f"  {words}" for words in left_out),
    ]


class Labelled:
    """The chosen traces with their consensus, and an account of which were written and which were not."""

    def __init__(
        self,
        db: Database,
        annotators: Sequence[str],
        include_models: bool,
        collection: str | None,
        reasons: Mapping[str, str],
    ) -> None:
        self._collection = collection
        scope = Scope(TraceFilter(collection=collection), annotators, include_models=include_models)
        self._selection = select_reviews(db, Purpose.CONSENSUS, scope)
        self.catalog = self._selection.catalog
        self._reasons = {**_TRACE_REASONS, **reasons}
        self.left_out = Counter(dict.fromkeys(self._reasons, 0))
        self.written = self._model_labelled = 0
        self.warnings: list[str] = []
        self._annotators: dict[str, str] = {}
        self._sources: set[str] = set()
        self._taxonomies: set[str] = set()

    def __iter__(self) -> Iterator[tuple[TraceFacts, Consensus]]:
        readable = [trace for trace, facts in self._selection.traces.items() if not facts.is_placeholder]
        self.left_out["placeholders"] = len(self._selection.traces) - len(readable)
        for trace in self._selection.of(sorted(readable)):
            if trace.reviews:
                yield trace.facts, trace.consensus
            else:
                self.left_out["unreviewed"] += 1

    def count(self, voters: Sequence[Review]) -> None:
        """Note that a trace was written, on the word of these reviews."""
        self.written += 1
        self._model_labelled += any(review.kind == "model" for review in voters)
        for review in voters:
            self._annotators[review.annotator] = review.kind
            self._taxonomies.update(review.taxonomies)
            if review.source:
                self._sources.add(review.source)

    def finish(self, folder: Path, name: str, out: Path, opening: Sequence[str]) -> dict[str, Any]:
        """Write the card and return the summary. An export of nothing is refused."""
        counts = {"traces": dict(self.left_out), "reviews": dict(review_counts(self._selection.left_out))}
        left_out = _left_out_in_words(counts, self._reasons)
        if not self.written:
            why = f"left out: {'; '.join(left_out)}" if left_out else "the study has no traces"
            advice = "; add --include-models to use models' labels" * bool(self._selection.left_out.models)
            raise DataError(f"nothing to export as {name}; {why}{advice}")
        if self._model_labelled:
            self.warnings.append(
                f"{counted(self._model_labelled, 'trace')} model-labelled in whole or part,"
                " which this layout cannot mark"
            )
        annotators = dict(sorted(self._annotators.items()))
        facts = [
            *(f"Labelled by {annotator} ({kind})" for annotator, kind in annotators.items()),
            *(f"Published labels from {source}" for source in sorted(self._sources)),
            *(f"Taxonomy {key}" for key in sorted(self._taxonomies)),
            *([] if self._collection is None else [f"Only the collection {self._collection}"]),
        ]
        write_card(
            folder,
            [
                *opening,
                "## Labels",
                "A label is the adjudicated one, else the strict majority of completed reviews.",
                verbatim([*facts, *self.warnings]),
                "## Left out",
                "\n".join(f"- {words}" for words in left_out) or "Nothing.",
            ],
        )
        return {
            "recipe": name,
            "out": str(out),
            "traces": self.written,
            "annotators": annotators,
            "sources": sorted(self._sources),
            "model_labelled": self._model_labelled,
            "left_out": counts,
            "warnings": self.warnings,
        }
