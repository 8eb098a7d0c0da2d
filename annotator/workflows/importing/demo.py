"""The bundled study: synthetic traces, two model-labelled reference sets and a paired experiment."""

from pathlib import Path

from annotator.model.bundled import DEMO
from annotator.model.errors import DataError
from annotator.model.traces.filters import TraceFilter
from annotator.queries.reviews import Scope
from annotator.store.database import Database
from annotator.store.traces.runs import collection_sizes
from annotator.workflows.importing.entries import ImportSummary
from annotator.workflows.importing.ingest import import_paths
from annotator.workflows.importing.label_files import import_labels
from annotator.workflows.importing.preview import preview_paths

COLLECTION = "demo"
BASELINE = "baseline"
TREATMENT = "with-critic"
REFERENCE_ANNOTATORS = ("model-labelled-a", "model-labelled-b")
#: What the demo's critic learns from.
REFERENCE_LABELS = Scope(TraceFilter(collection=COLLECTION), REFERENCE_ANNOTATORS)


def _sources() -> dict[str, Path]:
    arms = {name: DEMO / "experiment" / f"{name}.jsonl" for name in (BASELINE, TREATMENT)}
    return {COLLECTION: DEMO / "traces", **arms}


def _undamaged(summary: ImportSummary) -> ImportSummary:
    if summary.failed:
        failure = summary.failed[0]
        raise DataError(f"the bundled demo is damaged; install it again ({failure.path}: {failure.error})")
    return summary


def _bundled_runs_held(db: Database, collection: str, path: Path) -> int:
    preview = _undamaged(preview_paths(db, [path], collection=collection))
    return preview.added + preview.unchanged - preview.runs


def holds_other_work(db: Database) -> bool:
    """Whether it is someone's real study, which synthetic traces must stay out of."""
    sizes = collection_sizes(db)
    if COLLECTION not in sizes:
        return bool(sizes)
    # People give their own collections these names too.
    return any(sizes.get(name, 0) > _bundled_runs_held(db, name, path) for name, path in _sources().items())


def build_demo(db: Database) -> None:
    """Put the demo into a study. A second call changes nothing, and people's labels stay."""
    for collection, path in _sources().items():
        _undamaged(import_paths(db, [path], collection=collection))
    for name in REFERENCE_ANNOTATORS:
        import_labels(db, DEMO / "labels" / f"{name}.csv", kind="model")
