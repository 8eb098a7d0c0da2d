"""A pilot's comparison, with what happened to its runs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from annotator.model.errors import DataError
from annotator.model.shape import Inline
from annotator.model.text import counted, one_line
from annotator.model.traces.trace import Run
from annotator.model.trials import TrialFacts, arms_of, trial_facts
from annotator.reports.comparison.measure import compare_collections
from annotator.reports.comparison.result import Comparison
from annotator.reports.render.wording import examples
from annotator.store.database import Database
from annotator.store.traces.runs import load_runs

_Trials = list[tuple[Run, TrialFacts]]


@dataclass(frozen=True, slots=True)
class Arm:
    runs: int
    without_outcome: dict[str, int]
    """By how they ended: `crashed`, `timed out`, `stopped`, `lost the model`, or `finished` with none."""
    tokens: int
    """Those paid for, withdrawn replies included."""
    uncounted_calls: int
    """Paid calls for which the model server gave no count."""


@dataclass(frozen=True, slots=True)
class ReplayCounts:
    """Of the runs with the critic."""

    runs: int
    held: int
    """Every request matched the baseline's until the critic fired, or to the end."""
    calls: int
    replayed_calls: int


@dataclass(frozen=True, slots=True)
class PilotRuns:
    baseline: Arm
    critic: Arm
    fired_in: int
    critic_errors: int
    replay: ReplayCounts | None
    """Null with `--independent`."""
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class Pilot:
    comparison: Inline[Comparison]
    pilot: PilotRuns


def _arm(trials: _Trials) -> Arm:
    lost = Counter(facts.status for run, facts in trials if run.success is None)
    tokens, uncounted = (
        sum(getattr(facts, name) for _, facts in trials) for name in ("tokens", "uncounted_calls")
    )
    return Arm(len(trials), dict(lost), tokens, uncounted)


def _lost(trials: _Trials) -> Iterator[str]:
    for status in dict.fromkeys(facts.status for run, facts in trials if run.success is None):
        own = [(run, facts) for run, facts in trials if run.success is None and facts.status == status]
        how = 'printed no {"success": true or false} as a last line' if status == "finished" else status
        said = next((facts.errors.splitlines()[-1] for _, facts in own if facts.errors), "")
        yield (
            f"In {own[0][0].collection}, {counted(len(own), 'run')} {how}:"
            f" {examples(run.task_id or '' for run, _ in own)}."
            + (f" One said: {one_line(said, 300)}" if said else "")
        )


def _warnings(baseline: _Trials, treated: _Trials, comparison: Comparison) -> Iterator[str]:
    if lost := [*_lost(baseline), *_lost(treated)]:
        yield from lost
        yield "Their outcomes are unknown, so their pairs are in no figure."
    if any(facts.status == "lost the model" for _, facts in baseline + treated):
        yield "Once the model server answers, the same command makes again the runs that lost it."
    passed = {(run.task_id, run.repeat) for run, _ in baseline if run.success}
    if hidden := sum(
        run.success is None and facts.interventions > 0 and (run.task_id, run.repeat) in passed
        for run, facts in treated
    ):
        yield (
            f"The critic had fired in {hidden:,} of those whose baseline succeeded, so the verdict may"
            " flatter it."
        )
    if errors := [error for _, facts in treated for error in facts.critic_errors]:
        yield (
            f"The agent went on without the critic at {counted(len(errors), 'step')}. The first time,"
            f" {errors[0]}"
        )
    if silent := sum(not facts.calls and run.success is not None for run, facts in treated):
        yield (
            f"{counted(silent, 'run')} with the critic got no reply through the server. Does the agent use"
            " OPENAI_BASE_URL or ANTHROPIC_BASE_URL?"
        )
    untouched = {run.id for run, facts in treated if facts.replayed is not None and not facts.interventions}
    flipped = [
        pair
        for pair in comparison.pairing.pairs
        if pair.treatment.id in untouched and pair.cell in ("recovered", "disrupted")
    ]
    if flipped:
        yield (
            f"{counted(len(flipped), 'pair')} changed outcome though the critic never fired, as the agent,"
            " its tools"
            f" or its grader did not repeat themselves: {examples(pair.task_id for pair in flipped)}."
        )


def measure(db: Database, name: str) -> Pilot:
    arms = arms_of(name)
    baseline, treated = (
        [(run, facts) for run in load_runs(db, arm) if (facts := trial_facts(run))] for arm in arms
    )
    try:
        (comparison,) = compare_collections(db, arms[0], [arms[1]])
    except DataError as error:
        causes = " ".join([*_lost(baseline), *_lost(treated)])
        raise DataError(f"no task has an outcome in both arms, so there is no verdict. {causes}") from error
    own = [facts for _, facts in treated]
    replays = [facts for facts in own if facts.replayed is not None and facts.calls]
    replay = ReplayCounts(
        len(replays),
        sum(not facts.diverged for facts in replays),
        sum(facts.calls for facts in replays),
        sum(facts.replayed or 0 for facts in replays),
    )
    runs = PilotRuns(
        _arm(baseline),
        _arm(treated),
        sum(facts.interventions > 0 for facts in own),
        sum(len(facts.critic_errors) for facts in own),
        replay if any(facts.replayed is not None for facts in own) else None,
        list(_warnings(baseline, treated, comparison)),
    )
    return Pilot(comparison, runs)
