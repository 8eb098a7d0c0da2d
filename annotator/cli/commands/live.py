"""`record` and `pilot`: a live agent, and a critic on it."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from annotator.cli.options import DEFAULT_DB, ActingStudy, argument, flag, option, options_of
from annotator.cli.output import Output, say, show_progress, tell, warn
from annotator.model.errors import UsageError, arg
from annotator.model.text import counted
from annotator.study import Study
from annotator.study.base import given

if TYPE_CHECKING:
    from annotator.live.launching.trials import Progress

_UPSTREAM = "The model server's base URL, such as http://127.0.0.1:8000/v1. Requests are sent to it."
_CRITIC = "A file from `train`, module:function, or always."
_INTERVENING = (
    option("--mechanism", "Withhold the reply and ask again, or let it stand and warn in later requests."),
    option("--threshold SCORE", "The critic fires above this score."),
    option("--min-step N", "Agent actions to leave alone first."),
    option("--budget N", "Interventions in one run."),
    option(
        "--feedback TEXT",
        "What the model is told; empty for nothing. Default: a short warning.",
        show_default=False,
    ),
    option("--critic-timeout SECONDS", "After this long, the agent goes on without a score."),
)
_INTERRUPTED = 130


def _tell_what_to_set(variables: dict[str, str]) -> None:
    tell("Recording until Ctrl-C. Set these where the agent runs:")
    say(*(f"export {name}={shlex.quote(value)}" for name, value in variables.items()))
    sys.stdout.flush()
    tell("Each conversation is a run. To gather several agents' calls in one, put /runs/NAME after the port.")


@options_of(
    Study.record,
    option("--upstream URL", f"{_UPSTREAM} Without one, only telemetry is received."),
    option("--port N", "The port to listen on. Default: any free one.", show_default=False),
    option("--host ADDRESS", "Where to listen. Any but loopback lets others in."),
    option("--collection NAME", "Where the runs go."),
    option("--critic CRITIC", _CRITIC),
    *_INTERVENING,
)
def record(
    study: ActingStudy,
    command: list[str] | None = argument(
        "-- COMMAND", "The agent. Without one, it serves until Ctrl-C.", None
    ),
    **options: Any,
) -> None:
    """Record a live agent's runs. It stands between the agent and its model, where a critic can step in."""
    done = study.record(command or (), **options, on_start=_tell_what_to_set)
    if done.traces:
        fired = f", {counted(done.interventions, 'intervention')}" if options["critic"] else ""
        ended = f"; the command {done.status}" if done.status not in (None, "finished") else ""
        where = [] if study.path == DEFAULT_DB else ["--db", str(study.path)]
        tell(
            f"Stored {counted(len(done.traces), 'run')} ({counted(done.calls, 'model call')}{fired}){ended}."
            " To read:",
            f"  {shlex.join(['annotator', 'label', '--collection', done.collection, *where])}",
        )
    elif options["upstream"]:
        warn(
            "nothing was recorded; the agent must take its address from OPENAI_BASE_URL or ANTHROPIC_BASE_URL"
        )
    else:
        warn("no telemetry with a model or tool call came; to record the model's calls, add --upstream URL")
    if done.status == "stopped":
        raise typer.Exit(_INTERRUPTED)
    if code := done.exit_code:
        # As a shell reports a command that a signal ended.
        raise typer.Exit(code if code > 0 else 128 - code)


@contextmanager
def _output_aside() -> Iterator[None]:
    """Whatever a critic prints, or a program that it runs, must not mix with the report."""
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


class _Shown:
    _begun = False

    def __call__(self, now: "Progress") -> None:
        if not self._begun and now.done < now.total:
            tell(
                "The command's tools really run, in both arms and in the replayed part too: whatever it"
                " sends, buys or deletes happens each time."
            )
        self._begun = True
        show_progress(
            f"Runs: {now.done:,} of {now.total:,}, {now.without_outcome:,} with no outcome;"
            f" {counted(now.interventions, 'intervention')}; {counted(now.tokens, 'token')}",
            due=now.done % max(now.total // 10, 1) == 0,
        )


@options_of(
    Study.pilot,
    option("--name N", "The runs go to N-baseline and N-critic. The same name resumes."),
    option("--jobs J", "Runs at a time."),
    option("--timeout SECONDS", "The time limit of one run."),
    flag("--independent", "Ask the model afresh with the critic, and replay no baseline reply."),
    *_INTERVENING,
)
def pilot(
    study: ActingStudy,
    output: Output,
    tasks: Path = argument(
        "TASKS", "CSV or JSON Lines with a task_id. Each row goes to COMMAND in ANNOTATOR_TASK."
    ),
    command: list[str] = argument("-- COMMAND", 'The agent. Its last line says {"success": true} or false.'),
    upstream: str = option("--upstream URL", _UPSTREAM, ...),
    critic: str | None = option("--critic CRITIC", _CRITIC),
    proposals: bool = flag("--proposals", "In place of a critic, test what you proposed with p on its runs."),
    repeats: int | None = option("--repeats K", "Runs in each arm. Default: 1 for a task, 5 for a proposal."),
    **options: Any,
) -> None:
    """Test whether a critic helps a live agent. Each task runs without and with it; tools really run."""
    if proposals == (critic is not None):
        raise UsageError("give either --critic CRITIC, or --proposals to test your own on an earlier pilot")
    options |= given(critic=critic, repeats=repeats, upstream=upstream)
    if proposals:
        for name in options.keys() - signature(Study.test_proposals).parameters.keys():
            if options.pop(name) != signature(Study.pilot).parameters[name].default:
                raise UsageError(f"{arg(name)} is for a critic, and does not go with --proposals")
    try:
        with _output_aside():
            run = study.test_proposals if proposals else study.pilot
            result = run(tasks, command, **options, on_progress=_Shown())
    except KeyboardInterrupt:
        tell("Stopped. What has run is saved, and the same command goes on from there.")
        raise
    output.emit(result, **given(db=None if proposals or study.path == DEFAULT_DB else str(study.path)))
