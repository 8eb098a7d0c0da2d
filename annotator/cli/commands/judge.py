"""`judge`: a model labels traces."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from annotator.cli.options import DEFAULT_DB, DbOption, JsonOption, print_json, say, tell
from annotator.model.errors import UsageError
from annotator.model.text import counted

if TYPE_CHECKING:
    from annotator.judge.plan import JudgePlan
    from annotator.judge.running import Tally

commands = typer.Typer()

_LEFT_OUT = {
    "done": "already judged",
    "placeholders": "without text",
    "examples": "used as examples",
    "same_task_as_example": "of the same task as an example",
    "over_limit": "over --limit",
}
_FAILURES_SHOWN = 10
_LONGEST_TIMEOUT = 86_400
_INTERRUPTED = 130


def _say_left_out(plan: "JudgePlan") -> None:
    if reasons := [f"{count:,} {_LEFT_OUT[reason]}" for reason, count in plan.left_out.items() if count]:
        say(f"Left out: {', '.join(reasons)}")


def _say_estimate(plan: "JudgePlan", size: dict[str, int]) -> None:
    traces, requests = counted(len(plan.traces), "trace"), counted(size["requests"], "request")
    say(f"Would judge {traces} as {plan.annotator}, in {requests}. Nothing was sent.")
    say(f"Input: about {size['estimated_input_tokens']:,} tokens ({size['characters']:,} characters)")
    if size["windowed"] or size["too_long"]:
        say(f"Over --max-chars: {size['windowed']:,} in windows, {size['too_long']:,} too long to judge")
    _say_left_out(plan)


def _say_tally(plan: "JudgePlan", tally: "Tally") -> None:
    traces = counted(len(plan.traces), "trace")
    say(f"Judged {tally.completed:,} of {traces} as {plan.annotator}; {len(tally.failed):,} failed")
    if tally.completed:
        say(f"Labels: {tally.labels:,}, of which {tally.unverified_quotes:,} with an unverified quote")
    if tally.windowed:
        say(f"Read in windows, so with no verdict on the whole trace: {tally.windowed:,}")
    if tally.input_tokens is not None and tally.output_tokens is not None:
        say(f"Tokens: {tally.input_tokens:,} in, {tally.output_tokens:,} out")
    _say_left_out(plan)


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
    for failure in tally.failed[:_FAILURES_SHOWN]:
        tell(f"failed: {failure['name']}: {failure['reason']}: {failure['error']}")
    if len(tally.failed) > _FAILURES_SHOWN:
        tell(f"... and {len(tally.failed) - _FAILURES_SHOWN:,} more; --json lists them all")
    if tally.maybe_cut:
        tell(
            f"warning: for {counted(tally.maybe_cut, 'trace')} the server counted fewer tokens than the"
            " prompt has words, so it may have cut it; raise its context size or lower --max-chars, and"
            " judge again under a new name"
        )
    if tally.stopped and not tally.interrupted:
        tell(f"error: {tally.stopped}")
    if tally.interrupted or tally.failed or (tally.stopped and tally.completed):
        tell("What was finished is saved. The same command goes on with the rest and retries failures.")


@commands.command()
def judge(
    model: Annotated[str, typer.Option(metavar="NAME", help="The model, as the server names it.")],
    url: Annotated[
        str | None,
        typer.Option(
            "--url",
            envvar="ANNOTATOR_JUDGE_URL",
            metavar="URL",
            help="An OpenAI-compatible server, such as http://127.0.0.1:8000/v1. Traces are sent to it.",
        ),
    ] = None,
    name: Annotated[
        str | None, typer.Option("--as", metavar="NAME", help="The judge's name. Default: the model's.")
    ] = None,
    collection: Annotated[str | None, typer.Option(metavar="NAME", help="Only this collection.")] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="At most this many traces.")] = None,
    examples: Annotated[
        int, typer.Option(metavar="N", min=0, help="Show this many adjudicated traces as examples.")
    ] = 0,
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, max=2**31 - 1, help="Orders the modes and draws the examples.")
    ] = 0,
    prompt: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own prompt template.")] = None,
    concurrency: Annotated[int, typer.Option(metavar="N", min=1, max=256, help="Requests at a time.")] = 4,
    max_chars: Annotated[
        int, typer.Option(metavar="N", help="The longest request. Longer traces are read in windows.")
    ] = 100_000,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="How long to wait for an answer.")] = 300,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Estimate the tokens; send nothing.")] = False,
    db: DbOption = DEFAULT_DB,
    as_json: JsonOption = False,
) -> None:
    """Have a model label traces. If the server needs a key, set ANNOTATOR_JUDGE_KEY."""
    from annotator.judge.plan import estimate, make_plan
    from annotator.judge.running import run_plan
    from annotator.judge.server import Server
    from annotator.store.database import Database

    if not url and not dry_run:
        raise UsageError("name a server with --url or ANNOTATOR_JUDGE_URL; there is no default")
    if not 0 < timeout <= _LONGEST_TIMEOUT:
        raise UsageError(f"--timeout must be more than 0 and at most {_LONGEST_TIMEOUT:,} seconds")
    server = Server(url) if url else None
    with Database(db) as database:
        plan = make_plan(
            database,
            model,
            max_chars=max_chars,
            annotator=name,
            collection=collection,
            limit=limit,
            examples=examples,
            seed=seed,
            template=prompt,
        )
        if dry_run or server is None:
            size = estimate(database, plan)
            if as_json:
                print_json({**plan.as_json(), **size})
            else:
                _say_estimate(plan, size)
            return
        if server.exposes_key:
            tell("warning: the key travels unencrypted; use an https URL if the server has one")
        total = len(plan.traces)
        tell(server.redact(f"{counted(total, 'trace')} to send to {server.address}"))
        tally = run_plan(
            database,
            plan,
            server,
            concurrency=concurrency,
            timeout=timeout,
            progress=lambda so_far: _tell_progress(so_far, total),
        )
    _tell_problems(tally)
    if as_json:
        print_json({**plan.as_json(), **asdict(tally)})
    else:
        _say_tally(plan, tally)
    if tally.stopped or tally.failed:
        raise typer.Exit(_INTERRUPTED if tally.interrupted else 1)
