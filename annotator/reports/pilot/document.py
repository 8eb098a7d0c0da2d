"""A pilot's verdict on one screen."""

from collections.abc import Iterator

from annotator.model.errors import arg
from annotator.model.text import counted
from annotator.reports.comparison.document import cells_table, verdict_lines
from annotator.reports.pilot.measure import Pilot, PilotRuns
from annotator.reports.render.document import Document, Section
from annotator.reports.render.wording import command


def warnings(result: Pilot) -> list[str]:
    return result.pilot.warnings


def _runs(runs: PilotRuns) -> Iterator[str]:
    yield f"The critic fired in {runs.fired_in:,} of {counted(runs.critic.runs, 'run')}."
    if not runs.fired_in:
        lower = "" if runs.critic_errors else f" Try a lower {arg('min_step')} or {arg('threshold')}."
        yield f"So this says nothing about intervening.{lower}"
    if (replay := runs.replay) is None:
        yield "The arms ran independently, so a task can also flip by chance."
    else:
        yield (
            f"Replay held in {replay.held:,} of {replay.runs:,}, up to the first firing or to the end."
            f" It gave {counted(replay.replayed_calls, 'reply', 'replies')} at no cost."
        )
        if replay.held < replay.runs:
            yield (
                "Elsewhere the agent asked what the baseline had no reply to, as with a time or a random id"
                " in"
                " its prompt, and ran on live."
            )
    uncounted = runs.baseline.uncounted_calls + runs.critic.uncounted_calls
    more = f", and {counted(uncounted, 'call')} that the model server did not count" if uncounted else ""
    yield f"Tokens: {runs.baseline.tokens:,} without the critic and {runs.critic.tokens:,} with it{more}."


def document(result: Pilot, db: str | None = None) -> Document:
    """`db` is the study's path, if commands have to name it."""
    comparison = result.comparison
    arms = [comparison.baseline, comparison.treatment]
    study = [] if db is None else ["--db", db]
    cells = comparison.effect.cells
    only = ["--only", "disrupted" if cells.disrupted else "recovered"] if cells.flips else []
    following = [
        f"To read the {' '.join([*only[1:], 'pairs'])}, and for every figure:",
        command("pairs", *arms, *only, *study, collection=None),
        command("compare", *arms, *study, collection=None),
    ]
    sections = [
        Section(
            [*verdict_lines(comparison), cells_table(cells, "With the critic", "Recovered", "Disrupted")]
        ),
        Section([*_runs(result.pilot), *result.pilot.warnings]),
        Section(following, "Next"),
    ]
    return Document("Pilot", sections)
