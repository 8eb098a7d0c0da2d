"""Carrying out a plan. Each review is saved as it arrives."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from annotator.judge.answers import Finding, is_quoted, read_answer
from annotator.judge.cuts import DENSE_TOKEN, USUAL_TOKEN, CutDetector, may_be_limit
from annotator.judge.failures import ReviewError, ServerError
from annotator.judge.plan import JudgePlan, require_own_name
from annotator.judge.server import Server
from annotator.judge.windows import SMALLEST_ROOM, Window, split
from annotator.model.errors import AnnotatorError, UsageError, arg
from annotator.model.reviews.review import Label, Quote, Review
from annotator.model.text import one_line
from annotator.model.traces.step_ranges import all_steps, ranges_of
from annotator.model.traces.trace import Trace
from annotator.queries.reviews import reviews_by
from annotator.store.database import Database
from annotator.store.reviews.history import put_review
from annotator.store.traces.traces import load_live_trace

if TYPE_CHECKING:
    from annotator.judge.client import Client

UNVERIFIED = "[unverified quote]"
#: This many server errors or time-outs in a row are no longer about the traces.
_PATIENCE = 5
#: The cap on an answer that is asked for only to see the count of tokens.
_BRIEF = 16


@dataclass(slots=True)
class Tally:
    completed: int = 0
    failed: list[dict[str, str]] = field(default_factory=list)
    labels: int = 0
    unverified_quotes: int = 0
    windowed: int = 0
    #: The failures in which the server cut the prompt.
    maybe_cut: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    #: Why the run ended early, if it did.
    stopped: str | None = None
    interrupted: bool = False


class Waiting(NamedTuple):
    """How a run stands. The seconds are those spent on the oldest open request, and left of a rate limit."""

    tally: Tally
    total: int
    seconds: float
    limited_for: float


def _total(first: int | None, second: int | None) -> int | None:
    return None if first is None and second is None else (first or 0) + (second or 0)


@dataclass
class _Run:
    db: Database
    plan: JudgePlan
    server: Server
    client: "Client"
    tally: Tally
    progress: Callable[[Tally, int], None]
    on_wait: Callable[[Waiting], None]
    max_tokens: int
    errors_in_a_row: int = 0

    def __post_init__(self) -> None:
        self._cuts = CutDetector(lambda messages: self.client.ask(messages, _BRIEF))
        #: When each trace's open request began.
        self._since: dict[str, float] = {}
        #: Reviews and their traces' names, by a count of tokens that may yet prove to be the server's limit.
        self._counted: defaultdict[int, list[tuple[Review, str]]] = defaultdict(list)

    async def all(self, concurrency: int) -> None:
        waiting = iter(self.plan.queue)
        try:
            async with asyncio.TaskGroup() as group:
                workers = [group.create_task(self._work(waiting)) for _ in range(concurrency)]
                while (await asyncio.wait(workers, timeout=0.5))[1]:
                    now = time.monotonic()
                    seconds = now - min(self._since.values(), default=now)
                    limited_for = max(self.client.limited_until - now, 0)
                    self.on_wait(Waiting(self.tally, self.plan.traces, seconds, limited_for))
        except* AnnotatorError as errors:
            self.tally.stopped = str(errors.exceptions[0])
        finally:
            await self.client.close()

    async def _work(self, waiting: Iterator[str]) -> None:
        for trace_id in waiting:
            trace = load_live_trace(self.db, trace_id)
            counts: set[int] = set()
            review = await self._review(trace, counts)
            self._since.pop(trace_id, None)
            self._save(review)
            self._count(trace.name, review)
            for count in counts:
                self._counted[count].append((review, trace.name))
            self._withdraw_cut_reviews()
            self.progress(self.tally, self.plan.traces)
            if self.errors_in_a_row >= _PATIENCE:
                last = f"{review.skip_reason}: {review.metadata['error']}"
                raise ServerError(f"stopped after {_PATIENCE} traces in a row got no answer ({last})")

    async def _review(self, trace: Trace, counts: set[int]) -> Review:
        plan = self.plan
        review = Review(trace.id, plan.annotator, "model", taxonomies=plan.taxonomies, selection="order")
        review.examples = tuple(plan.identity["examples"])
        review.metadata = {**plan.identity, "input_tokens": None, "output_tokens": None}
        try:
            windows = split(trace, plan.room)
            review.metadata["windows"] = len(windows)
            found = [(each, window) for window in windows for each in await self._ask(window, review, counts)]
        except ReviewError as failure:
            return self._failed(review, failure)
        self._add_labels(review, trace, found)
        review.status, review.seen = "complete", all_steps(len(trace.steps))
        # Only what the model had before it in one piece can be clean: a step, or the trace as a whole.
        review.covered = ranges_of(piece.step for window in windows for piece in window.pieces if piece.whole)
        review.whole_trace = windows[0].whole
        return review

    def _failed(self, review: Review, failure: ReviewError) -> Review:
        review.status, review.skip_reason = "skipped", failure.reason
        review.marks, review.seen, review.covered, review.whole_trace = {}, (), (), False
        review.metadata["error"] = one_line(self.server.redact(failure.detail), 300)
        return review

    async def _ask(self, window: Window, review: Review, counts: set[int]) -> list[Finding]:
        messages = self.plan.prompt.messages(window)
        self._since[review.trace] = time.monotonic()
        reply = await self.client.ask(messages, self.max_tokens)
        facts, usage = review.metadata, reply.usage
        facts["response_format"], facts["temperature"] = self.client.format, self.client.temperature
        facts["system_role"] = self.client.system_role
        facts["served_model"] = reply.model and one_line(self.server.redact(reply.model))
        facts["input_tokens"] = _total(facts["input_tokens"], usage.prompt_tokens)
        facts["output_tokens"] = _total(facts["output_tokens"], usage.completion_tokens)
        if await self._cuts.was_cut(messages, usage):
            raise self._cut(review, usage.read)
        if may_be_limit(usage.read, messages):
            counts.add(usage.read)
        return read_answer(reply.text(self.max_tokens), window, self.plan.prompt.modes)

    def _cut(self, review: Review, count: int) -> ReviewError:
        review.metadata["maybe_cut"] = True
        # What comes before the steps is prose.
        opening = self.plan.identity["max_chars"] - self.plan.room
        room = int((count - opening / USUAL_TOKEN) * DENSE_TOKEN)
        fits = (
            f", or pass {arg('max_chars')} {(opening + room) // 100 * 100}"
            if room > SMALLEST_ROOM + 100
            else ""
        )
        return ReviewError(
            "too long",
            f"the server cut the prompt to {count:,} tokens; raise its context size (Ollama:"
            f" OLLAMA_CONTEXT_LENGTH or num_ctx; llama.cpp: --ctx-size){fits}",
        )

    def _withdraw_cut_reviews(self) -> None:
        """A count can pass for true until another prompt shows it to be the server's limit."""
        for count in self._cuts.limits:
            for review, name in self._counted.pop(count, []):
                if review.status == "complete":
                    self._count_completed(review, -1)
                    self._failed(review, self._cut(review, count))
                    put_review(self.db, review, actor=review.annotator, action="judge")
                    self._count_failed(name, review)

    def _add_labels(self, review: Review, trace: Trace, found: list[tuple[Finding, Window]]) -> None:
        """One label for each mode and step, with a verified quote if any window gave one."""
        verified: dict[str, bool] = {}
        for finding, window in found:
            quoted = is_quoted(finding, window)
            note = self.server.redact(finding.reason if quoted else f"{UNVERIFIED} {finding.reason}").strip()
            evidence = self.server.redact(finding.quote)
            taxonomy = self.plan.prompt.modes[finding.mode].taxonomy
            label = Label(finding.mode, taxonomy, finding.step, note=note or None, evidence=evidence or None)
            if not verified.get(label.key):
                verified[label.key] = quoted
                review.add(label)
        for label in review.labels:
            if label.evidence and label.step is not None:
                quote = Quote(label.key, label.step, label.evidence, verified=verified[label.key])
                review.add(quote.found_in(trace.steps[label.step]))
        review.metadata["unverified"] = [
            {"step": label.step, "mode": label.mode} for label in review.labels if not verified[label.key]
        ]

    def _save(self, review: Review) -> None:
        with self.db.write():
            # Someone may have taken the name since the plan. Our first result keeps other judges out.
            scope = [review.trace] if self.tally.completed or review.skip_reason else None
            stored = reviews_by(self.db, review.annotator, scope)
            require_own_name(self.plan, stored)
            if not any(each.trace == review.trace and each.status == "complete" for each in stored):
                put_review(self.db, review, actor=review.annotator, action="judge")

    def _count(self, name: str, review: Review) -> None:
        tally, facts = self.tally, review.metadata
        tally.input_tokens = _total(tally.input_tokens, facts["input_tokens"])
        tally.output_tokens = _total(tally.output_tokens, facts["output_tokens"])
        unanswered = review.skip_reason in ("server error", "time-out")
        self.errors_in_a_row = self.errors_in_a_row + 1 if unanswered else 0
        if review.skip_reason:
            self._count_failed(name, review)
        else:
            self._count_completed(review, 1)

    def _count_failed(self, name: str, review: Review) -> None:
        self.tally.maybe_cut += "maybe_cut" in review.metadata
        failure = {"reason": str(review.skip_reason), "error": review.metadata["error"]}
        self.tally.failed.append({"trace": review.trace, "name": name, **failure})

    def _count_completed(self, review: Review, sign: int) -> None:
        self.tally.completed += sign
        self.tally.labels += sign * len(review.labels)
        self.tally.unverified_quotes += sign * len(review.metadata["unverified"])
        self.tally.windowed += sign * (not review.whole_trace)


def run_plan(
    db: Database,
    plan: JudgePlan,
    server: Server,
    concurrency: int,
    timeout: float,
    max_tokens: int,
    progress: Callable[[Tally, int], None],
    on_wait: Callable[[Waiting], None],
) -> Tally:
    if find_spec("openai") is None:
        raise UsageError("`judge` needs the openai package: pip install 'mast-annotator[judge]'")
    from annotator.judge.client import Client

    tally = Tally()
    client = Client(server, plan.identity["model"], plan.prompt.schema, plan.identity["seed"], timeout)
    try:
        asyncio.run(_Run(db, plan, server, client, tally, progress, on_wait, max_tokens).all(concurrency))
    except KeyboardInterrupt:
        tally.stopped, tally.interrupted = "interrupted", True
    return tally
