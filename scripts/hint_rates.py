"""Prints how often hints fire in each collection of a study: python scripts/hint_rates.py STUDY.db"""

import sys
from collections import Counter

from annotator.model.rules.consensus import Consensus
from annotator.model.traces.filters import TraceFilter
from annotator.model.traces.hints import Hints
from annotator.store.database import Database
from annotator.store.reviews.reviews import load_reviews
from annotator.store.taxonomies import load_catalog
from annotator.store.traces.listing import iter_traces
from annotator.store.traces.runs import collection_sizes
from annotator.store.traces.traces import load_trace


def count(db: Database, collection: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    catalog = load_catalog(db)
    for summary in iter_traces(db, TraceFilter(collection=collection)):
        trace = load_trace(db, summary.id)
        hints, consensus = Hints(trace), Consensus(load_reviews(db, traces=[trace.id]), catalog)
        for number, step in enumerate(trace.steps):
            hint, faulty = hints.at(number), consensus.faulty(number)
            kinds = ["agent steps"] * step.by_agent + ["tool results"] * (step.kind == "tool_result")
            for kind in kinds + ([f"{hint.kind} hints"] if hint else []):
                counts[kind] += 1
                if faulty is not None:
                    counts[f"{kind} that people found {'faulty' if faulty else 'clean'}"] += 1
    return counts


if __name__ == "__main__":
    with Database(sys.argv[1]) as study:
        for name in collection_sizes(study):
            print(
                name,
                *(f"  {kind}: {number}" for kind, number in sorted(count(study, name).items())),
                sep="\n",
            )
