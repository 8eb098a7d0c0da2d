"""`find`."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from annotator.cli.options import (
    ANNOTATORS,
    COLLECTION,
    JSON,
    WHERE,
    ActingStudy,
    argument,
    flag,
    option,
    options_of,
)
from annotator.cli.output import print_json_list, show_progress, tell
from annotator.model.errors import UsageError
from annotator.model.shape import json_of
from annotator.model.text import counted, one_line, short_id
from annotator.study import Study

if TYPE_CHECKING:
    from annotator.queries.finding.hits import Found, Hit


def _print_hits(hits: "list[Hit]") -> None:
    from rich.console import Console
    from rich.text import Text

    console = Console(soft_wrap=not sys.stdout.isatty())
    for hit in hits:
        place = short_id(hit.trace) + ("" if hit.step is None else f":{hit.step}")
        facts = [hit.name, "whole trace" if hit.step is None else hit.agent, ", ".join(hit.annotators)]
        heading = Text.assemble(
            (place, "bold cyan"), "  ", (one_line(" · ".join(filter(None, facts))), "dim")
        )
        line = Text(hit.snippet)
        line.stylize("bold reverse", *hit.match or (0, 0))
        console.print(
            heading,
            Text("  ") + line,
            sep="\n",
            no_wrap=True,
            overflow=None if console.soft_wrap else "ellipsis",
        )


def _show_indexing(done: int, total: int) -> None:
    show_progress(f"Indexed {done:,} of {counted(total, 'step')} for searching", due=done == total)


def _summary(found: "Found") -> Iterator[str]:
    if not found.hits:
        hint = " `annotator stats --full` spells the agents." if found.sought.root_cause else ""
        yield f"Nothing found.{hint}"
        return
    traces = counted(len({hit.trace for hit in found.hits}), "trace")
    yield f"{counted(len(found.hits), 'hit')} in {traces}" + ("; --limit shows more." if found.more else ".")
    yield f"Add --label to open them, or read one with `annotator show {short_id(found.hits[0].trace)}`."


@options_of(
    Study.find_steps,
    option("--regex", "TEXT is a regular expression."),
    option("--mode MODE", "Labelled with this mode."),
    option("--root-cause AGENT", "Marked as the root cause, with this agent to blame."),
    option("--agreed", "With either: only where the consensus has it, as `stats` counts."),
    option("--notes", "Search annotators' notes for TEXT; without it, list them all."),
    option("--like TRACE:STEP", "Like this step, the most alike first."),
    COLLECTION,
    WHERE,
    ANNOTATORS,
    option("--round NAME", "Only this round's labels."),
    option("--include-models", "Models' labels too."),
    option("--limit N", "At most N.", min=1, max=sys.maxsize - 1),
)
def find(
    study: ActingStudy,
    text: str = argument("[TEXT]", "Found anywhere in a step, in any case.", "", show_default=False),
    label: bool = flag("--label", "Open the hits in the interface."),
    drop_index: bool = flag(
        "--drop-index", "Only delete the search index, which is built again when needed."
    ),
    as_json: bool = JSON,
    **options: Any,
) -> None:
    """Find steps by text, mode, note or likeness."""
    if label and as_json:
        raise UsageError("--label opens the interface, so it cannot go with --json")
    if drop_index:
        tell("Dropped the search index." if study.drop_index() else "There is no search index.")
        return
    found = study.find_steps(text, progress=_show_indexing, **options)
    if label and found.hits:
        from annotator.tui import launch

        launch.found(study.session(study.actor), found.sought)
    elif as_json:
        print_json_list(map(json_of, found.hits))
    else:
        _print_hits(found.hits)
        sys.stdout.flush()
        tell(*_summary(found))
