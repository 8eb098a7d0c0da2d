"""`traces` and `show`."""

import os
import sys
from pathlib import Path
from typing import Any

import typer

from annotator.cli.options import COLLECTION, JSON, WHERE, ActingStudy, argument, flag, option, options_of
from annotator.cli.output import print_columns, print_json, print_json_list, save_page, say, tell
from annotator.model.errors import UsageError
from annotator.model.text import one_line, printable, short_id
from annotator.model.traces.native import summary_json
from annotator.model.traces.step_ranges import parse_steps
from annotator.model.traces.trace import CRITIC_ERROR, Step, Trace
from annotator.study import Study

_OUTCOMES = {True: "success", False: "failure", None: "unknown"}


@options_of(
    Study.trace_summaries,
    COLLECTION,
    WHERE,
    option("--outcome", "With this outcome: the measured one, else the judged one."),
    option("--search TEXT", "With this text in the name, the task or a step."),
    option("--agent NAME", "With a step by this agent."),
    option("--system NAME", "From this system."),
    option("--model NAME", "From this model."),
    option("--mode MODE", "Labelled with this mode by anyone; with --status, by you."),
    option("--status", "Where your own review stands."),
    option("--limit N", "At most N.", min=0, max=sys.maxsize),
)
def traces(study: ActingStudy, as_json: bool = JSON, **options: Any) -> None:
    """List, filter and search traces."""
    found = study.trace_summaries(**options)
    if as_json:
        print_json_list(map(summary_json, found))
        return
    rows = (
        (
            short_id(trace.id),
            trace.name,
            _OUTCOMES[trace.success] + " (judged)" * trace.judged,
            str(trace.steps),
            trace.task or "",
        )
        for trace in found
    )
    if not print_columns(("ID", "NAME", "OUTCOME", "STEPS", "TASK"), rows):
        tell("No traces match.")


def _heading(text: str) -> None:
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    print(typer.style(printable(text), fg="cyan", bold=True) if coloured else printable(text))


def _text(text: str) -> None:
    say(text.replace("\r\n", "\n"))


def _print_step(number: int, step: Step) -> None:
    recipients = f" → {', '.join(step.to)}" if step.to else ""
    facts = [] if step.kind == "message" else [step.kind.replace("_", " ")]
    if step.parent is not None:
        facts.append(f"under step {step.parent}")
    if (passed := step.critic_score) is not None:
        facts.append(f"critic {round(passed, 3):g}")
    print()
    _heading(f"[{number}] {one_line(step.agent + recipients)}" + (f" ({', '.join(facts)})" if facts else ""))
    for part in step.parts:
        if part.type not in ("text", "tool_call") or part.is_error:
            words = (part.type.replace("_", " "), part.name, "(error)" if part.is_error else None)
            _heading(f"· {one_line(' '.join(filter(None, words)))}")
        _text(part.decoded)
    if error := step.metadata.get(CRITIC_ERROR):
        _heading(f"· the agent went on without the critic: {one_line(str(error))}")
    if recorded := step.intervention:
        score = "" if recorded.score is None else f", score {recorded.score:g}"
        _heading(f"· intervention: {recorded.mechanism}{score}")
        for title, text in (("feedback", recorded.feedback), ("rolled back", recorded.rolled_back)):
            if text:
                _text(f"{title}: {text}")


def _print_trace(study: Study, trace: Trace, steps: str | None) -> None:
    numbers = range(len(trace.steps)) if steps is None else parse_steps(steps, len(trace.steps))
    tested = study.tested_proposals(trace)
    _heading(one_line(trace.name))
    facts = {
        "id": trace.id,
        "collection": ", ".join(study.collections_of(trace)) or None,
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
    for number in numbers:
        _print_step(number, trace.steps[number])
        for proposal in (each for each in tested if each.step == number):
            _heading(f"· your proposal: {proposal.mechanism}")
            _text(f"note: {proposal.note}\nmeasured: {tested[proposal].in_words(trace.success)}")


def show(
    study: ActingStudy,
    trace: str = argument("TRACE", "An id, a unique id prefix, a unique name, or collection/name."),
    steps: str | None = option("--steps RANGE", "Only these steps, such as 3..9."),
    as_json: bool = JSON,
    markdown: bool = flag("--markdown", "Print Markdown, with labels and quotes."),
    latex: bool = flag("--latex", "Print LaTeX, with labels and quotes."),
    html: Path | None = option("--html FILE", "Write a page, with labels and quotes."),
    annotator: str | None = option(
        "--annotator NAME", "In those three, this annotator's labels and not the consensus."
    ),
) -> None:
    """Print a trace, or some steps of it as a case study."""
    forms = [name for name, on in (("markdown", markdown), ("latex", latex), ("html", html)) if on]
    if len(forms) + as_json > 1 or (as_json and steps is not None):
        raise UsageError("choose one of --markdown, --latex, --html and --json, which takes no --steps")
    if forms:
        text = study.case_study(trace, steps=steps or "..", annotator=annotator, format=forms[0])
        if html is None:
            print(text)
        else:
            save_page(text, html)
    elif annotator is not None:
        raise UsageError("--annotator goes with --markdown, --latex or --html")
    elif as_json:
        print_json(study.native_trace(trace))
    else:
        _print_trace(study, study.load_trace(trace), steps)
