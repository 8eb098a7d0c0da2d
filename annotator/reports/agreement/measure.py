"""Gathering the reviews that agreement is measured on."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from annotator.model.traces.filters import TraceFilter
from annotator.queries.provenance import copied_labels
from annotator.queries.reviews import Purpose, Scope, model_names, model_work, select_reviews
from annotator.queries.where import narrowed
from annotator.reports.agreement.models import ModelAssessment, assess
from annotator.reports.agreement.result import Agreement
from annotator.store.database import Database
from annotator.store.taxonomies import load_catalog
from annotator.store.traces.facts import speakers

DEFAULT_TOLERANCES = (0, 1)


def _assess_models(db: Database, scope: Scope) -> dict[str, ModelAssessment]:
    """The scope's annotators narrow the models if it names any, and likewise the people."""
    if not (models := model_names(db)):
        return {}
    people = replace(scope, annotators=[name for name in scope.annotators if name not in models])
    reference = {each.facts.id: each for each in select_reviews(db, Purpose.REFERENCE, people)}
    named = [name for name in models if name in scope.annotators] or models
    works = {name: model_work(db, name, scope.traces) for name in named}
    catalog = load_catalog(db)
    return {
        name: assess(work, reference, catalog)
        for name, work in works.items()
        if work.reviews or work.failed or work.examples
    }


def agreement_in(
    db: Database, scope: Scope, within: Collection[int] = (), *, models: bool = True
) -> Agreement:
    selection, reviews, superseded, rounds = select_reviews(db, Purpose.RATINGS, scope), [], [], set[str]()
    for trace in selection.of(selection.traces):
        reviews += trace.reviews
        superseded += trace.superseded
        if scope.round is not None:
            rounds.update(review.round for review in trace.stored)
    selection.require_round(rounds)
    causes = [(each.trace, each.root_cause.step) for each in (*reviews, *superseded) if each.root_cause]
    return Agreement(
        reviews=reviews,
        superseded=superseded,
        facts=selection.traces,
        catalog=selection.catalog,
        speakers=speakers(db, causes),
        omitted=selection.left_out,
        collection=scope.traces.collection,
        round=scope.round,
        tolerances=sorted({*DEFAULT_TOLERANCES, *within}),
        models=_assess_models(db, scope) if models else {},
        warnings=copied_labels(db, reviews),
    )


def measure(
    db: Database,
    collection: str | None = None,
    within: Collection[int] = (),
    where: Sequence[str] = (),
    **whose: Any,
) -> Agreement:
    """Marks are matched at each distance in `within`, besides 0 and 1. `whose` are fields of a `Scope`."""
    traces = narrowed(db, TraceFilter(collection=collection), where)
    return replace(agreement_in(db, Scope(traces, **whose), within), where=where)
