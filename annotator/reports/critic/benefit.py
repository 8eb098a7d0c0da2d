"""What intervening wherever the critic fires might gain, and what that estimate rests on."""

from collections.abc import Iterator
from typing import NamedTuple

from annotator.model.errors import DataError, UsageError, arg
from annotator.model.text import counted
from annotator.reports.comparison.measure import compare_collections
from annotator.reports.critic.result import USUAL_THRESHOLD, Benefit
from annotator.reports.render.wording import judged_note
from annotator.stats.triggering import ScoredRun, Trigger, always, best_trigger, sweep
from annotator.store.database import Database


class Rates(NamedTuple):
    recovery: float
    disruption: float
    origin: str


def find_rates(
    db: Database | None, recovery: float | None, disruption: float | None, compare: tuple[str, str] | None
) -> Rates | None:
    if compare is not None:
        if recovery is not None or disruption is not None:
            raise UsageError(f"{arg('compare')} measures the two rates; give it or them, not both")
        if db is None:
            raise UsageError(f"{arg('compare')} needs a study; name one with {arg('path')}")
        return _measured(db, *compare)
    if recovery is None and disruption is None:
        return None
    if recovery is None or disruption is None:
        raise UsageError(f"a net effect needs both {arg('recovery_rate')} and {arg('disruption_rate')}")
    origin = (
        "The rates were given. They should be those of runs where a critic fired; `compare` reports them over"
        " all pairs, fired or not."
    )
    return Rates(recovery, disruption, origin)


def _measured(db: Database, baseline: str, treatment: str) -> Rates:
    (comparison,) = compare_collections(db, baseline, [treatment])
    recovery, disruption = comparison.rates.recovery_rate, comparison.rates.disruption_rate
    if recovery is None or disruption is None:
        lacking, rate = ("fails", "recovery") if recovery is None else ("succeeds", "disruption")
        raise DataError(f"no paired run of {baseline!r} {lacking}, so there is no {rate} rate")
    origin = (
        f"The rates are those of {treatment} against {baseline}: {recovery:.1%} of"
        f" failures recovered and {disruption:.1%} of successes disrupted (verdict: {comparison.verdict})."
        " They are over all pairs: those where it never fired lower both, and chance raises both."
    )
    return Rates(recovery, disruption, " ".join([origin, *judged_note(comparison.judged_outcomes)]))


def lateness(triggers: list[Trigger], runs: list[ScoredRun], *, has_study: bool) -> Iterator[str]:
    """Warnings of firings that come when a run has no agent step left."""
    failing = [run for run in runs if run.failed]
    for each in triggers:
        # Any critic may fire just once or twice at its highest thresholds, and late.
        telling = each.threshold <= USUAL_THRESHOLD or 2 * each.too_late >= len(failing)
        all_late = each.too_late and each.too_late / len(failing) == each.fires_in_failing
        if each.min_step == 0 and all_late and telling:
            yield (
                f"At thresholds from {each.threshold:.2f} up, the critic fires in a failing run only when"
                " no agent step is left. That is too late to change the run, so it gains nothing."
            )
            break
    if single := sum(len(run.actions) == 1 for run in failing):
        step = "agent step" if has_study else "scored step (and no study shows any other)"
        yield f"In {counted(single, 'failing run')} with a single {step}, any intervention is too late."


def estimate_benefit(
    rates: Rates,
    triggers: list[Trigger],
    runs: list[ScoredRun],
    assessed_on: str,
    validation: list[ScoredRun],
) -> Benefit:
    held_out = assessed_on == "test" and len({run.failed for run in validation}) == 2
    candidates = (
        sweep(validation, sorted({each.min_step for each in triggers}), rates[:2]) if held_out else triggers
    )
    best = best_trigger(candidates)
    shown = None if best is None else triggers[candidates.index(best)]
    # Waiting spares short runs with no critic at all, so that gain is not the critic's.
    rivals = (always(runs, step, rates[:2]) for step in (0, best.min_step if best else 0))
    rival = max(rivals, key=lambda each: each.net_effect or 0)
    beats = shown is not None and (shown.net_effect or 0) > max(rival.net_effect or 0, 0)
    failure_rate = sum(run.failed for run in runs) / len(runs)
    assumptions = [
        f"Where the critic fires, {rates.recovery:.1%} of failing runs recover and {rates.disruption:.1%} of"
        " succeeding runs are disrupted, whatever the threshold, the step or how often it fires. But no run"
        " recovers with no agent step left. Other runs do not change.",
        rates.origin,
        f"The scored runs had no intervention, and future runs fail as often as these ({failure_rate:.1%}).",
        "The setting was chosen on validation and is shown on test. Picking another from these tables would"
        " overstate its gain."
        if held_out
        else "The best setting was picked on the runs that it is shown on, which overstates its gain."
        " Avoiding that needs a test split with enough tasks, and a validation split with both outcomes.",
        "The rates and shares are taken as exact, so there is no interval. Only a paired experiment"
        " (`annotator compare`) can show that a setting helps.",
    ]
    chosen_on = "validation" if held_out else assessed_on
    return Benefit(*rates[:2], chosen_on, shown, rival, beats, assumptions, rates.origin)
