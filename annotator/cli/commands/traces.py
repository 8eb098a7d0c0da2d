"""`traces` and `show`."""

import os
import sys
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from annotator.cli.options import DEFAULT_DB, AsOption, DbOption, JsonOption, acting_as, print_json, say, tell
from annotator.cli.output import print_columns, print_json_list
from annotator.model.text import one_line, printable

if TYPE_CHECKING:
    from annotator.model.traces.trace import Step, Trace

commands = typer.Typer()

_OUTCOMES = {True: "success", False: "failure", None: "unknown"}
_ID_SHOWN = 10


@commands.command("traces")
def list_traces(
    collection: Annotated[str | None, typer.Option(metavar="NAME", help="In this collection.")] = None,
    outcome: Annotated[
        Literal["success", "failure", "unknown"] | None, typer.Option(help="With this outcome.")
    ] = None,
    search: Annotated[
        str | None, typer.Option(metavar="TEXT", help="With this text in the name, the task or a step.")
    ] = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="With a step by this agent.")] = None,
    system: Annotated[str | None, typer.Option(metavar="NAME", help="From this system.")] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="From this model.")] = None,
    mode: Annotated[
        str | None,
        typer.Option(
            "--mode", metavar="MODE", help="Labelled with this mode by anyone; with --status, by you."
        ),
    ] = None,
    status: Annotated[
        Literal["unfinished", "new", "draft", "complete", "skipped"] | None,
        typer.Option(help="Where your own review stands."),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=0, max=sys.maxsize, metavar="N", help="At most N.")] = None,
    name: AsOption = None,
    as_json: JsonOption = False,
    db: DbOption = DEFAULT_DB,
) -> None:
    """List, filter and search traces."""
    from annotator.model.taxonomies.lookup import resolve_mode
    from annotator.model.traces.filters import TraceFilter
    from annotator.model.traces.native import summary_json
    from annotator.store.database import Database
    from annotator.store.taxonomies import load_catalog
    from annotator.store.traces.listing import iter_traces
    from annotator.store.traces.runs import require_collection

    with Database(db) as study:
        if collection is not None:
            require_collection(study, collection)
        wanted = TraceFilter(
            collection=collection,
            outcome=outcome,
            system=system,
            model=model,
            agent=agent,
            text=search,
            annotator=acting_as(name) if status else None,
            status=status,
            mode=None if mode is None else resolve_mode(load_catalog(study), mode).code,
        )
        found = islice(iter_traces(study, wanted), limit)
        if as_json:
            print_json_list(map(summary_json, found))
            return
        rows = (
            (trace.id[:_ID_SHOWN], trace.name, _OUTCOMES[trace.success], str(trace.steps), trace.task or "")
            for trace in found
        )
        if not print_columns(("ID", "NAME", "OUTCOME", "STEPS", "TASK"), rows):
            tell("No traces match.")


def _heading(text: str) -> None:
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    print(typer.style(printable(text), fg="cyan", bold=True) if coloured else printable(text))


def _text(text: str) -> None:
    say(text.replace("\r\n", "\n"))


def _print_step(number: int, step: "Step") -> None:
    recipients = f" → {', '.join(step.to)}" if step.to else ""
    facts = [] if step.kind == "message" else [step.kind.replace("_", " ")]
    if step.parent is not None:
        facts.append(f"under step {step.parent}")
    print()
    _heading(f"[{number}] {one_line(step.agent + recipients)}" + (f" ({', '.join(facts)})" if facts else ""))
    for part in step.parts:
        if part.type not in ("text", "tool_call") or part.is_error:
            words = (part.type.replace("_", " "), part.name, "(error)" if part.is_error else None)
            _heading(f"· {one_line(' '.join(filter(None, words)))}")
        _text(part.readable)
    if recorded := step.intervention:
        score = "" if recorded.score is None else f", score {recorded.score:g}"
        _heading(f"· intervention: {recorded.mechanism}{score}")
        for title, text in (("feedback", recorded.feedback), ("rolled back", recorded.rolled_back)):
            if text:
                _text(f"{title}: {text}")


def _print_trace(trace: "Trace", collections: list[str]) -> None:
    _heading(one_line(trace.name))
    facts = {
        "id": trace.id,
        "collection": ", ".join(collections) or None,
        "task id": trace.task_id,
        "repeat": trace.repeat,
        "system": trace.system,
        "model": trace.model,
        "outcome": _OUTCOMES[trace.success],
        "steps": len(trace.steps),
        "task": trace.task,
    }
    for title, value in facts.items():
        if value is not None:
            _text(f"{title:<12}{value}")
    for number, step in enumerate(trace.steps):
        _print_step(number, step)


@commands.command()
def show(
    trace: Annotated[
        str,
        typer.Argument(metavar="TRACE", help="An id, a unique id prefix, a unique name, or collection/name."),
    ],
    as_json: JsonOption = False,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Print one trace."""
    from annotator.model.traces.native import to_native
    from annotator.store.database import Database
    from annotator.store.traces.listing import find_trace
    from annotator.store.traces.runs import collections_of
    from annotator.store.traces.traces import load_trace

    with Database(db) as study:
        found = load_trace(study, find_trace(study, trace).id)
        collections = collections_of(study, found.id)
    if as_json:
        print_json(to_native(found))
    else:
        _print_trace(found, collections)
