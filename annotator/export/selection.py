"""Whose labels count and which steps are wanted."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from annotator.model.errors import DataError, UsageError
from annotator.model.reviews.review import Review
from annotator.model.rules.standing import latest_complete
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.taxonomies.lookup import resolve_mode
from annotator.store.database import Database
from annotator.store.reviews.reviews import annotator_kinds, load_reviews, no_such_annotator
from annotator.store.traces.runs import require_collection

_BATCH = 100


@dataclass(frozen=True, slots=True)
class Filters:
    collection: str | None = None
    modes: tuple[str, ...] = ()
    min_step: int = 0

    def check(self, db: Database, catalog: Catalog) -> None:
        if self.min_step < 0:
            raise UsageError("--min-step cannot be negative")
        if self.collection is not None:
            require_collection(db, self.collection)
        faults = [code for code in catalog.modes if catalog.is_fault(code)]
        for mode in self.modes:
            if mode not in faults:
                raise DataError(f"no failure mode is called {mode!r}; the study has: {', '.join(faults)}")


def fault_codes(catalog: Catalog, spellings: Sequence[str]) -> tuple[str, ...]:
    """The codes of modes that were written as codes, FM-codes or names."""
    return tuple(sorted({resolve_mode(catalog, text).code for text in spellings}))


class Voters:
    """The reviews that count. Naming a model asks for its labels; `include_models` alone, for all."""

    def __init__(self, db: Database, names: Sequence[str], include_models: bool) -> None:
        self._db = db
        self._names = frozenset(names)
        kinds = annotator_kinds(db)
        for name in names:
            if name not in kinds:
                raise no_such_annotator(name, kinds)
        self._all_models = include_models and not any(kinds[name] == "model" for name in names)

    def _objection(self, review: Review) -> str | None:
        if review.annotator not in self._names:
            if review.kind == "model" and not self._all_models:
                return "by_models"
            if review.kind == "human" and self._names:
                return "by_others"
        return {"draft": "drafts", "skipped": "skipped"}.get(review.status)

    def reviews_of(self, traces: Sequence[str], left_out: Counter[str]) -> Iterator[tuple[str, list[Review]]]:
        """Each trace with its reviews that count, read a batch at a time. The rest are tallied by reason."""
        for start in range(0, len(traces), _BATCH):
            batch = traces[start : start + _BATCH]
            eligible = defaultdict(list)
            for review in load_reviews(self._db, traces=batch):
                if objection := self._objection(review):
                    left_out[objection] += 1
                else:
                    eligible[review.trace].append(review)
            for trace in batch:
                counted = latest_complete(eligible[trace])
                left_out["superseded"] += len(eligible[trace]) - len(counted)
                yield trace, counted
