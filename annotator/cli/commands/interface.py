"""The commands that open the interface. Textual is slow to load, so each imports its own view."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from annotator.cli.commands.imports import describe_import, run_import
from annotator.cli.options import (
    AS,
    COLLECTION,
    CSV,
    DB_VARIABLE,
    JSON,
    MARKDOWN,
    MODE,
    WHERE,
    ActingStudy,
    argument,
    flag,
    open_study,
    option,
    options_of,
)
from annotator.cli.output import Output, answer, tell
from annotator.model.errors import UsageError
from annotator.model.text import counted
from annotator.model.traces.pairing import PairCell
from annotator.study import Study
from annotator.study.sessions import held_back_note

if TYPE_CHECKING:
    from annotator.workflows.labelling.session import Session

_DEMO_DB = Path("annotator-demo.db")


def label_until_quit(session: "Session", traces: str = "traces", **view: Any) -> None:
    from annotator.tui import launch

    with session:
        launch.label(session, **view)
    done = f"{len(session.finished):,} of {session.total:,} {traces}"
    tell(f"{done} finished by {session.annotator}, saved in {session.db.path}")
    if session.home.practice:
        where = shlex.join(["--round", session.home.round or "", "--db", os.fspath(session.db.path)])
        tell(f"That was practice, which counts nowhere else. For the score: annotator agree {where}")
    if session.grown:
        tell(
            f"{counted(session.grown, 'recorded run')} went on while you labelled. Your labels were carried"
            " to the"
            " latest state; open it again to read the rest and complete it."
        )
    if (pointing := view.get("pointing")) and pointing.score:
        tell(f"The critic {pointing.score}. That flatters it: people tag where it points.")


def demo(
    db: Path = option("--db PATH", "Where to keep the demo study.", _DEMO_DB, envvar=DB_VARIABLE),
    name: str | None = AS,
) -> None:
    """Try it out, and learn MAST's failure modes. Five synthetic traces have feedback, and seven do not."""
    with open_study(db, name) as study:
        annotator = study.actor
        study.demo()
        session = study.demo_session(annotator)
        keys = "j k move · two digits tag (try 1 3) · c completes · tab asks a critic"
        greeting = study.unassigned_warning(session) or keys
        label_until_quit(session, greeting=greeting, pointing=study.demo_pointing(session))
    where = f"--db {shlex.quote(os.fspath(db))}"
    if len(session.finished) < session.total or session.home.practice:
        tell(f"To go on: annotator demo {where}")
    whose = "your tags (practice aside) with " if session.finished and not session.home.practice else ""
    tell(
        f"Next, compare {whose}the two model-labelled sets, then train or export:",
        f"  annotator agree --include-models {where}",
        f"  annotator train --include-models --out demo-critic.json {where}",
        f"  annotator export step-critic --include-models --out demo-export {where}",
        "Or see whether a critic helped in its small paired experiment:",
        f"  annotator compare baseline with-critic {where}",
        f"  annotator pairs baseline with-critic --only disrupted {where}",
    )


def label(
    study: ActingStudy,
    paths: list[Path] | None = argument("[PATH]...", "Traces to import first.", None),
    collection: str | None = COLLECTION,
    where: list[str] | None = WHERE,
    round: str | None = option(
        "--round NAME", "Your queue in this round. Default: the first that you have not finished."
    ),
    trace: str | None = option("--trace TRACE", "Start on this trace."),
    assist: str | None = option(
        "--assist MODEL", "Show this model's labels as suggestions. The reviews are then not blind."
    ),
    critic: Path | None = option(
        "--critic FILE", "Show where this critic from `train` points. The reviews are then not blind."
    ),
    learn: bool = flag(
        "--learn",
        "Train a critic on your reviews as you go, and show its pointers once it beats the baselines.",
    ),
    recheck: bool = flag(
        "--recheck", "Go back over your completed reviews for the modes made since, likeliest first."
    ),
    hints: bool = flag("--hints", "Start with hints on: repeats and tool errors."),
) -> None:
    """Read traces and tag what went wrong. It starts with the next one that you have not finished."""
    if (assist is not None) + (critic is not None) + learn > 1:
        raise UsageError("give only one of --assist, --critic and --learn")
    if recheck:
        if paths or collection or where or round or trace or assist or critic or learn:
            raise UsageError("--recheck chooses its own traces, and goes only with --hints")
        session = study.recheck_session()
        session.hints = hints
        label_until_quit(session, "rechecks", greeting=session.home.greeting)
        return
    pointing_for = study.pointing_for(critic) if critic or learn else lambda session: None
    annotator, imported, greeting, failed = study.actor, [], "", False
    if paths:
        summary = run_import(study, paths)
        tell(*describe_import(summary))
        imported, failed = summary.collections, bool(summary.failed)
        if failed and not imported:
            raise typer.Exit(1)
        if failed or summary.warnings:
            greeting = "The import reported problems; they are in your terminal when you quit"
    session = study.session(annotator, collection=collection or imported, where=where, round=round)
    session.hints = hints
    start = study.find_trace(trace) if trace else None
    greeting = study.unassigned_warning(session) or greeting
    label_until_quit(
        session, start=start, greeting=greeting, assistant=assist, pointing=pointing_for(session)
    )
    if failed:
        raise typer.Exit(1)


@options_of(
    Study.disagreements,
    MODE,
    COLLECTION,
    WHERE,
    option("--annotator NAME", "Only disagreements among these people. Repeatable."),
    option("--round NAME", "Only disagreements among this round's reviews."),
)
def adjudicate(
    study: ActingStudy,
    as_list: bool = flag("--list", "Print the disagreements, with any rulings, reasons and flags."),
    accept: bool = flag("--accept-majorities", "Accept every clear majority, recorded as done in bulk."),
    undo: bool = flag("--undo", "With --accept-majorities: take back those that you accepted in bulk."),
    as_json: bool = JSON,
    as_csv: bool = CSV,
    as_markdown: bool = MARKDOWN,
    **options: Any,
) -> None:
    """Settle the disagreements between annotators. Their labels and the agreement figures do not change."""
    if undo and not accept:
        raise UsageError("--undo goes with --accept-majorities")
    if accept:
        if as_list or as_csv or as_markdown:
            raise UsageError("--accept-majorities prints no list; --list alone shows what it would accept")
        receipt = study.record_majorities(undo=undo, **options)
        answer(receipt.facts, as_json, receipt.shown)
        return
    if as_list or as_json or as_csv or as_markdown:
        Output(as_json, as_csv, as_markdown).emit(study.disagreements(**options))
        return
    from annotator.tui.launch import run
    from annotator.tui.views.adjudicate import AdjudicateView

    session, cases, held_back = study.adjudicate_session(**options)
    if cases:
        run(session, lambda shell: AdjudicateView(shell, cases))
    settled = sum(case.settled_by is not None for case in cases)
    done = f"{settled:,} of {counted(len(cases), 'disagreement')} settled"
    tell(done if cases else "There is nothing to adjudicate.", *held_back_note(held_back))


def dashboard(
    study: ActingStudy, collection: str | None = COLLECTION, where: list[str] | None = WHERE
) -> None:
    """Browse the study's figures, and open the cases behind them."""
    from annotator.tui.launch import open_dashboard, run

    session = study.dashboard_session(collection, where)
    run(session, lambda shell: open_dashboard(shell, collection, where or ()))


def pairs(
    study: ActingStudy,
    baseline: str = argument("BASELINE", "The collection without the intervention."),
    treatment: str | None = argument(
        "[TREATMENT]", "The collection with it. Without one, each failure opens beside a passing run.", None
    ),
    only: PairCell | None = option("--only", "Only the pairs that ended this way."),
) -> None:
    """Read and tag paired runs side by side."""
    from annotator.tui.launch import run
    from annotator.tui.views.pair import FailuresView, PairView

    if treatment is not None and treatment != baseline:
        session, found = study.pairs_session(baseline, treatment, only=only)
    elif only:
        raise UsageError(
            "--only needs two collections: runs of one had no intervention to recover or disrupt"
        )
    else:
        session, found = study.failures_session(baseline), []
    start = session.resume()
    assert start is not None
    run(session, lambda shell: PairView(shell, found, start) if found else FailuresView(shell, start))
