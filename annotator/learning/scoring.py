"""A critic's scores for a study, as the rows that `annotator critic` reads."""

from collections.abc import Iterator
from typing import Any

from annotator.learning.critic import Critic
from annotator.model.progress import tracked
from annotator.model.traces.filters import TraceFilter
from annotator.model.traces.tasks import text_key
from annotator.store.database import Database
from annotator.store.traces.facts import trace_facts
from annotator.store.traces.listing import trace_ids
from annotator.store.traces.traces import load_live_trace


def score_study(db: Database, critic: Critic, wanted: TraceFilter) -> Iterator[dict[str, Any]]:
    """In the order of import. A row's split is `train` if the critic has learnt from any run of its task."""
    facts, chosen, source = trace_facts(db), trace_ids(db, wanted), critic.file.trained_on
    seen, seen_texts = {facts[trace].task for trace in source.traces if trace in facts}, set(source.tasks)
    for each in tracked(facts.values(), "Scoring traces"):
        if each.id not in chosen or each.is_placeholder:
            continue
        view = critic.view(load_live_trace(db, each.id))
        split = "train" if each.task in seen or text_key(view.task) in seen_texts else "test"
        shared = {"split": split, "target": critic.target, "hindsight": critic.hindsight}
        for step, score, mode in critic.step_scores(view):
            yield {"trace": each.id, "step": step, "score": score} | shared | ({"mode": mode} if mode else {})
