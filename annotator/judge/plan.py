"""Which traces a judge is to label, and with what prompt. Planning sends nothing and writes nothing."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from annotator.judge.cuts import USUAL_TOKEN
from annotator.judge.examples import choose_examples
from annotator.judge.failures import ReviewError
from annotator.judge.prompt import BUNDLED_PROMPT, JudgePrompt, size_of
from annotator.judge.windows import SMALLEST_ROOM, Window, split, whole_window
from annotator.model.errors import DataError, UsageError, arg
from annotator.model.reviews.review import Review
from annotator.model.shape import Inline, Unlisted
from annotator.model.text import storable
from annotator.model.traces.filters import TraceFilter
from annotator.model.traces.trace import Part, Step, Trace
from annotator.queries.reviews import reviews_by
from annotator.store.database import Database
from annotator.store.reviews.names import current_name
from annotator.store.taxonomies import load_catalog
from annotator.store.traces.facts import trace_facts
from annotator.store.traces.listing import trace_ids
from annotator.store.traces.runs import load_runs
from annotator.store.traces.traces import load_live_trace

#: Step numbers take more room in a real window than in the one that is measured.
_MARGIN = 40


@dataclass(slots=True)
class JudgePlan:
    annotator: str
    #: What every review records of how it was made: `model`, `prompt_hash`, `seed`, `examples`, `max_chars`.
    identity: Inline[dict[str, Any]]
    traces: int
    left_out: dict[str, int]
    queue: Unlisted[list[str]]
    prompt: Unlisted[JudgePrompt]
    #: What is left of `max_chars` for the task and the steps.
    room: Unlisted[int]
    taxonomies: Unlisted[tuple[str, ...]]


def require_own_name(plan: JudgePlan, reviews: Iterable[Review]) -> None:
    """Refuse a name whose reviews are a person's, or the results of another model or prompt."""
    for review in reviews:
        model = review.metadata.get("model")
        if review.kind == "human":
            owner = "belongs to a person"
        elif review.status == "skipped" and "prompt_hash" in review.metadata:
            continue
        elif "prompt_hash" not in review.metadata:
            owner = "has labels that `judge` did not make"
        elif model != plan.identity["model"]:
            owner = f"has reviews by the model {model!r}"
        elif review.metadata["prompt_hash"] != plan.identity["prompt_hash"]:
            parts = f"template, taxonomies, {arg('seed')} or {arg('examples')}"
            owner = f"has reviews made with a different prompt ({parts})"
        else:
            continue
        raise DataError(
            f"the name {plan.annotator!r} {owner}; give this judge a name of its own with {arg('annotator')}"
        )


def _room(prompt: JudgePrompt, max_chars: int) -> int:
    probe = whole_window(Trace([Step("agent", [Part("text", "text")])]))
    shapes = ((True, True), (False, True), (False, False))
    most = max(size_of(prompt.messages(Window("", probe.pieces, *shape))) for shape in shapes)
    overhead = most - len(probe.lines) + _MARGIN
    if max_chars - overhead < SMALLEST_ROOM:
        raise UsageError(
            f"{arg('max_chars')} must be at least {overhead + SMALLEST_ROOM:,}: the prompt takes {overhead:,}"
            " characters before any step"
        )
    return max_chars - overhead


def make_plan(
    db: Database,
    model: str,
    annotator: str | None,
    among: TraceFilter,
    limit: int | None,
    examples: int,
    seed: int,
    template: Path | None,
    max_chars: int,
) -> JudgePlan:
    model = storable(model.strip())
    name = current_name(db, model if annotator is None else storable(annotator.strip()))
    if not model or not name:
        raise UsageError(f"{arg('model')} and {arg('annotator')} must not be blank")
    catalog = load_catalog(db)
    if not catalog.active_modes:
        raise DataError("no taxonomy is in force, so there is nothing to look for; see `annotator taxonomy`")
    prompt = JudgePrompt(template or BUNDLED_PROMPT, catalog.active_modes, seed)
    facts = trace_facts(db)
    readable = {trace for trace, each in facts.items() if not each.is_placeholder}
    runs, admitted = load_runs(db, among.collection), trace_ids(db, among)
    traces = list(dict.fromkeys(run.trace for run in runs if run.trace and run.trace in admitted))
    own = reviews_by(db, name)
    done = {review.trace: review for review in own if review.status == "complete"}
    earlier = next((review.examples for review in done.values()), ())
    room = _room(prompt, max_chars) // 2
    chosen = choose_examples(
        db, prompt, among=readable, count=examples, seed=seed, room=room, earlier=earlier
    )
    for example in chosen:
        prompt.add_example(example)
    shown = [example.trace for example in chosen]

    tasks_shown, left_out = {facts[trace].task for trace in shown}, {}
    for reason, unwanted in {
        "done": set(done),
        "placeholders": set(traces) - readable,
        "examples": set(shown),
        # An example gives away the answer to other runs of its task.
        "same_task_as_example": {trace for trace in traces if facts[trace].task in tasks_shown},
    }.items():
        left_out[reason] = len(unwanted.intersection(traces))
        traces = [trace for trace in traces if trace not in unwanted]
    # Failures go last, or a few that always fail would use up every limited run.
    traces.sort(key={review.trace for review in own}.__contains__)
    wanted = traces[:limit]
    left_out["over_limit"] = len(traces) - len(wanted)
    room = _room(prompt, max_chars)
    made = {
        "model": model,
        "prompt_hash": prompt.hash,
        "seed": seed,
        "examples": shown,
        "max_chars": max_chars,
    }
    plan = JudgePlan(name, made, len(wanted), left_out, wanted, prompt, room, catalog.active_keys)
    require_own_name(plan, own)
    return plan


def estimate(db: Database, plan: JudgePlan) -> dict[str, int]:
    """The size of a run, from the very messages that it would send."""
    totals = dict.fromkeys(("requests", "windowed", "too_long", "characters"), 0)
    for trace in plan.queue:
        try:
            windows = split(load_live_trace(db, trace), plan.room)
        except ReviewError:
            totals["too_long"] += 1
            continue
        totals["requests"] += len(windows)
        totals["windowed"] += len(windows) > 1
        totals["characters"] += sum(size_of(plan.prompt.messages(window)) for window in windows)
    return {**totals, "estimated_input_tokens": totals["characters"] // USUAL_TOKEN}
