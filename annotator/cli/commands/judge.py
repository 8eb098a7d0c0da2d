"""`judge`: a model labels traces."""

import math
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import typer

from annotator.cli.options import COLLECTION, JSON, WHERE, flag, option, options_of
from annotator.cli.output import answer, first_of, show_progress, tell
from annotator.model.text import counted
from annotator.study import Study
from annotator.study.judging import LARGEST_SEED, MOST_REQUESTS, JudgeRun

if TYPE_CHECKING:
    from annotator.judge.running import Tally, Waiting

_LEFT_OUT = {
    "done": "already judged",
    "placeholders": "without text",
    "examples": "used as examples",
    "same_task_as_example": "of the same task as an example",
    "over_limit": "over --limit",
}
_FAILURES_SHOWN = 10
_INTERRUPTED = 130
_FIRST_SILENCE, _LONGEST_SILENCE = 5, 60


def _describe(run: JudgeRun) -> Iterator[str]:
    plan, done = run.plan, run.done
    traces = f"{counted(plan.traces, 'trace')} as {plan.annotator}"
    if isinstance(done, dict):
        yield f"Would judge {traces}, in {counted(done['requests'], 'request')}. Nothing was sent."
        yield f"Input: about {done['estimated_input_tokens']:,} tokens ({done['characters']:,} characters)"
        if done["windowed"] or done["too_long"]:
            yield f"Over --max-chars: {done['windowed']:,} in windows, {done['too_long']:,} too long to judge"
    else:
        yield f"Judged {done.completed:,} of {traces}; {len(done.failed):,} failed"
        if done.completed:
            yield f"Labels: {done.labels:,}, of which {done.unverified_quotes:,} with an unverified quote"
        if done.windowed:
            yield f"Read in windows, so with no verdict on the whole trace: {done.windowed:,}"
        if done.input_tokens is not None and done.output_tokens is not None:
            yield f"Tokens: {done.input_tokens:,} in, {done.output_tokens:,} out"
    if reasons := [f"{count:,} {_LEFT_OUT[reason]}" for reason, count in plan.left_out.items() if count]:
        yield f"Left out: {', '.join(reasons)}"


class _Progress:
    """Off a terminal, a line for each hundredth done, and ever fewer during a wait."""

    def __init__(self) -> None:
        self._told, self._silence, self._limited = time.monotonic(), _FIRST_SILENCE, False

    def _show(self, tally: "Tally", total: int, wait: str, *, due: bool) -> None:
        failed = len(tally.failed)
        line = f"Judging: {tally.completed + failed:,} of {total:,}, {failed:,} failed{wait}"
        show_progress(line, due=due)
        if due:
            self._told, self._silence = time.monotonic(), min(2 * self._silence, _LONGEST_SILENCE)

    def done(self, tally: "Tally", total: int) -> None:
        self._show(tally, total, "", due=(tally.completed + len(tally.failed)) % max(total // 100, 1) == 0)

    def waiting(self, now: "Waiting") -> None:
        wait = f"; waited {now.seconds:.0f} s for an answer"
        if limited := now.limited_for > 0:
            wait = f"; waiting out a rate limit, {math.ceil(now.limited_for)} s left"
        due = (limited and not self._limited) or time.monotonic() - self._told >= self._silence
        self._limited = limited
        self._show(now.tally, now.total, wait, due=due)


def _tell_problems(tally: "Tally") -> None:
    failures = [f"failed: {each['name']}: {each['reason']}: {each['error']}" for each in tally.failed]
    tell(*first_of(failures, _FAILURES_SHOWN, "failure"))
    if tally.stopped and not tally.interrupted:
        tell(f"error: {tally.stopped}")
    if tally.interrupted or tally.failed or (tally.stopped and tally.completed):
        tell("What was finished is saved. The same command goes on with the rest and retries failures.")


@options_of(
    Study.judge,
    option(
        "--url URL",
        "An OpenAI-compatible server, such as http://127.0.0.1:8000/v1. Traces are sent to it.",
        envvar="ANNOTATOR_JUDGE_URL",
    ),
    COLLECTION,
    WHERE,
    option("--limit N", "At most this many traces.", min=1),
    option("--examples N", "Show this many adjudicated traces as examples.", min=0),
    option("--seed N", "Orders the modes and draws the examples.", min=0, max=LARGEST_SEED),
    option("--prompt FILE", "Your own prompt template."),
    option("--concurrency N", "Requests at a time.", min=1, max=MOST_REQUESTS),
    option("--max-chars N", "The longest request. Longer traces are read in windows."),
    option("--max-tokens N", "The longest answer, reasoning included.", min=1),
    option("--timeout SECONDS", "How long to wait for an answer."),
    flag("--dry-run", "Estimate the tokens; send nothing."),
)
def judge(
    study: Study,
    model: str = option("--model NAME", "The model, as the server names it.", ...),
    name: str | None = option("--as NAME", "The judge's name. Default: the model's."),
    as_json: bool = JSON,
    **options: Any,
) -> None:
    """Have a model label traces. If the server needs a key, set ANNOTATOR_JUDGE_KEY."""
    shown = _Progress()
    run = study.judge(
        model, annotator=name, **options, on_start=tell, on_progress=shown.done, on_wait=shown.waiting
    )
    tally = None if isinstance(run.done, dict) else run.done
    if tally:
        _tell_problems(tally)
    answer(run, as_json, _describe(run))
    if tally and (tally.stopped or tally.failed):
        raise typer.Exit(_INTERRUPTED if tally.interrupted else 1)
