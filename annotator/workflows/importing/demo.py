"""The bundled study: synthetic traces, two model-labelled reference sets and a paired experiment."""

from pathlib import Path

from annotator.model.bundled import DEMO
from annotator.model.errors import DataError
from annotator.model.traces.filters import TraceFilter
from annotator.queries.reviews import Scope
from annotator.queries.rounds import owner_of
from annotator.store.database import Database
from annotator.store.reviews.names import current_name
from annotator.store.reviews.reviews import load_reviews
from annotator.store.reviews.rounds import load_rounds
from annotator.store.traces.listing import iter_traces
from annotator.store.traces.runs import collection_sizes
from annotator.workflows.importing.entries import ImportSummary
from annotator.workflows.importing.ingest import import_paths
from annotator.workflows.importing.label_files import import_labels
from annotator.workflows.importing.preview import preview_paths
from annotator.workflows.labelling.queues import ListQueue
from annotator.workflows.labelling.session import Session
from annotator.workflows.labelling.starting import start_session
from annotator.workflows.team.assign import RoundPlan, practised, save_practice
from annotator.workflows.team.assign_practice import keys_for

COLLECTION = "demo"
BASELINE = "baseline"
TREATMENT = "with-critic"
REFERENCE_ANNOTATORS = ("model-labelled-a", "model-labelled-b")
#: What the demo's critic learns from.
REFERENCE_LABELS = Scope(TraceFilter(collection=COLLECTION), REFERENCE_ANNOTATORS)
#: Between them they have MAST's three categories, its six commonest modes, and a clean run.
_PRACTICE = ("invoice-rounding", "release-notes", "contact-merge", "quarterly-revenue", "orders-index")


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


def _assign_practice(db: Database, annotator: str, traces: dict[str, str]) -> None:
    name, course = f"practice-{annotator}", [traces[each] for each in _PRACTICE if each in traces]
    assigned = any(annotator in each.queues or each.name == name for each in load_rounds(db))
    if assigned or owner_of(db) or load_reviews(db, annotator=annotator):
        return
    if keys := keys_for(db, course, annotator, [current_name(db, each) for each in REFERENCE_ANNOTATORS]):
        save_practice(db, name, RoundPlan([annotator], practice=True), keys, actor=annotator)


def demo_session(db: Database, annotator: str) -> Session:
    """A newcomer starts with practice, and then labels the other traces. Anyone else goes on as before."""
    annotator = current_name(db, annotator)
    traces = {each.name: each.id for each in iter_traces(db, REFERENCE_LABELS.traces)}
    _assign_practice(db, annotator, traces)
    session, known = start_session(db, annotator, collections=[COLLECTION]), practised(db, [annotator])
    if known and (left := [trace for trace in traces.values() if trace not in known]):
        session.home.sequel = ListQueue(db, left, title=COLLECTION, selection="order")
        if session.home.round is None:
            session.go_to_sequel()
    return session
