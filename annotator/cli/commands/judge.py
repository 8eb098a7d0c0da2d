"""`judge`: a model labels traces."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import typer

from annotator.cli.options import COLLECTION, JSON, flag, option, options_of
from annotator.cli.output import answer, first_of, tell, warn
from annotator.model.text import counted
from annotator.study import Study
from annotator.study.judging import LARGEST_SEED, MOST_REQUESTS, JudgeRun

if TYPE_CHECKING:
    from annotator.judge.running import Tally

_LEFT_OUT = {
    "done": "already judged",
    "placeholders": "without text",
    "examples": "used as examples",
    "same_task_as_example": "of the same task as an example",
    "over_limit": "over --limit",
}
_FAILURES_SHOWN = 10
_INTERRUPTED = 130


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


def _tell_progress(tally: "Tally", total: int) -> None:
    done = tally.completed + len(tally.failed)
    line = f"Judging: {done:,} of {total:,}, {len(tally.failed):,} failed"
    if sys.stderr.isatty():
        print(f"\r{line}", end="", file=sys.stderr, flush=True)
    elif done % max(total // 100, 1) == 0:
        tell(line)


def _tell_problems(tally: "Tally") -> None:
    if sys.stderr.isatty():
        tell("")
    failures = [f"failed: {each['name']}: {each['reason']}: {each['error']}" for each in tally.failed]
    tell(*first_of(failures, _FAILURES_SHOWN, "failure"))
    if tally.maybe_cut:
        warn(
            f"for {counted(tally.maybe_cut, 'trace')} the server counted fewer tokens than the"
            " prompt has words, so it may have cut it; raise its context size or lower --max-chars, and"
            " judge again under a new name"
        )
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
    option("--limit N", "At most this many traces.", min=1),
    option("--examples N", "Show this many adjudicated traces as examples.", min=0),
    option("--seed N", "Orders the modes and draws the examples.", min=0, max=LARGEST_SEED),
    option("--prompt FILE", "Your own prompt template."),
    option("--concurrency N", "Requests at a time.", min=1, max=MOST_REQUESTS),
    option("--max-chars N", "The longest request. Longer traces are read in windows."),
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
    run = study.judge(model, annotator=name, **options, on_start=tell, on_progress=_tell_progress)
    tally = None if isinstance(run.done, dict) else run.done
    if tally:
        _tell_problems(tally)
    answer(run, as_json, _describe(run))
    if tally and (tally.stopped or tally.failed):
        raise typer.Exit(_INTERRUPTED if tally.interrupted else 1)
