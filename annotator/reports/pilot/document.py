"""A pilot's verdict on one screen."""

from collections.abc import Iterator

from annotator.model.errors import arg
from annotator.model.text import counted
from annotator.reports.comparison.document import cells_table, larger_study, next_step, verdict_lines
from annotator.reports.pilot.measure import Pilot, PilotRuns
from annotator.reports.render.document import Block, Document, Section
from annotator.reports.render.wording import command


def warnings(result: Pilot) -> list[str]:
    return result.pilot.warnings


def _runs(runs: PilotRuns) -> Iterator[str]:
    yield f"The critic fired in {runs.fired_in:,} of {counted(runs.critic.runs, 'run')}."
    if not runs.fired_in:
        lower = "" if runs.critic_errors else f" Try a lower {arg('min_step')} or {arg('threshold')}."
        yield f"So this says nothing about intervening.{lower}"
    if (replay := runs.replay) is None:
        yield "The arms ran independently, so an outcome can also change by chance."
        return
    yield f"Replay held in {replay.held:,} of {replay.runs:,}: they copied the baseline until it fired."
    if replay.held < replay.runs:
        yield (
            "In the rest a prompt differed from the baseline's, as with a time or a random id in it, so the"
            " outcome can also change by chance."
        )


def _cost(runs: PilotRuns) -> Iterator[str]:
    uncounted = runs.baseline.uncounted_calls + runs.critic.uncounted_calls
    more = f", and {counted(uncounted, 'call')} that the model server did not count" if uncounted else ""
    yield f"Tokens: {runs.baseline.tokens:,} without the critic and {runs.critic.tokens:,} with it{more}."
    if runs.replay:
        yield f"Replay gave {counted(runs.replay.replayed_calls, 'reply', 'replies')} at no cost."


def document(result: Pilot, db: str | None = None) -> Document:
    """`db` is the study's path, if commands have to name it."""
    comparison = result.comparison
    study = [] if db is None else ["--db", db]
    table = cells_table(comparison.effect.cells, "With the critic", "Recovered", "Disrupted")
    answer: list[Block] = [*verdict_lines(comparison), table]
    runs = [*_runs(result.pilot), *result.pilot.warnings]
    following = [
        larger_study(comparison) if result.pilot.fired_in else "",
        *next_step(comparison, *study),
        "For every figure:",
        command("compare", comparison.baseline, comparison.treatment, *study, collection=None),
    ]
    sections = [Section(answer), Section([*runs, *_cost(result.pilot)]), Section(following, "Next")]
    return Document("Pilot", sections, brief=[*answer, *runs, *following])
