"""The one search for steps."""

from annotator.model.text import one_line
from annotator.queries.finding.hits import Found, Hit, Sought
from annotator.store.database import Database
from annotator.store.traces.listing import iter_traces
from annotator.store.traces.traces import load_trace


def find_steps(db: Database, sought: Sought, viewer: str, *, own_only: bool, limit: int) -> Found:
    """Labels and notes are the viewer's if `own_only`; else anyone's, but for `still_labelling`."""
    hits = []
    for summary in iter_traces(db, sought.traces):
        for number, step in enumerate(load_trace(db, summary.id).steps):
            if (at := step.content.casefold().find(sought.text.casefold())) >= 0:
                hits.append(Hit(summary.id, summary.name, number, step.agent, one_line(step.content[at:])))
            if len(hits) > limit:
                return Found(hits[:limit], more=True)
    return Found(hits)
