"""Measuring treatments against a baseline."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from annotator.model.errors import DataError, UsageError
from annotator.model.traces.pairing import Pairing, RunPair, pair_runs, runs_by_task
from annotator.model.traces.trace import Run
from annotator.reports.comparison.detail.measure import measure_detail
from annotator.reports.comparison.result import Ceiling, Comparison
from annotator.reports.comparison.wording import LEFT_OUT, counted, examples
from annotator.stats.paired import ALPHA, Cells, holm, measure_effect
from annotator.stats.paired_noise import among_repeats, measure_noise
from annotator.stats.paired_power import tasks_needed
from annotator.stats.proportions import Proportion, proportion
from annotator.stats.reliability import pass_at_k
from annotator.store.database import Database
from annotator.store.traces.runs import load_runs


def _paired(baseline: list[Run], other: list[Run]) -> Pairing:
    pairing = pair_runs(baseline, other)
    if pairing.pairs:
        return pairing
    causes = "; ".join(
        f"{counted(len(runs), 'run')}: {LEFT_OUT[why]}" for why, runs in pairing.left_out.items()
    )
    tasks = "; ".join(
        f"{runs[0].collection!r} has {examples(run.task_id for run in runs if run.task_id) or 'none'}"
        for runs in (baseline, other)
    )
    names = f"{baseline[0].collection!r} and {other[0].collection!r}"
    raise DataError(f"{names} make no pairs ({causes}). Task ids: {tasks}")


def _cells_by_task(pairs: list[RunPair]) -> dict[str, Cells]:
    tasks = defaultdict(list)
    for pair in pairs:
        tasks[pair.task_id].append(pair)
    return {task: Cells.of(each) for task, each in tasks.items()}


def _outcomes_by_task(*collections: list[Run]) -> dict[str, list[bool]]:
    outcomes: dict[str, list[bool]] = defaultdict(list)
    for runs in collections:
        for task, repeats in runs_by_task(runs, defaultdict(list)).items():
            ordered = sorted(repeats.values(), key=lambda run: run.repeat or 0)
            outcomes[task] += [run.success for run in ordered if run.success is not None]
    return outcomes


def _rates(pairs: list[RunPair]) -> dict[str, Proportion]:
    failed = [pair for pair in pairs if not pair.baseline.success]
    passed = [pair for pair in pairs if pair.baseline.success]
    return {
        "failure_rate": proportion((pair.task_id, not pair.baseline.success) for pair in pairs),
        "recovery_rate": proportion((pair.task_id, pair.cell == "recovered") for pair in failed),
        "disruption_rate": proportion((pair.task_id, pair.cell == "disrupted") for pair in passed),
    }


def _mean(rates: Iterable[float | None]) -> float:
    return fmean(rate for rate in rates if rate is not None)


def _best_of_2(outcomes: list[list[bool]]) -> Ceiling | None:
    tasks = [(sum(each), len(each)) for each in outcomes if len(each) > 1]
    one, two = pass_at_k(tasks, 1), pass_at_k(tasks, 2)
    return None if one is None or two is None else Ceiling(len(tasks), one, two)


def compare_collections(
    db: Database,
    baseline: str,
    treatments: str | Sequence[str],
    *,
    noise: str | None = None,
    by: Sequence[str] = (),
) -> list[Comparison]:
    """A result for each treatment. `noise` is a second baseline, and `by` has fields to break down by."""
    treatments = [treatments] if isinstance(treatments, str) else list(treatments)
    if not treatments:
        raise UsageError("name a treatment to compare with the baseline")
    names = [baseline, *treatments, *([] if noise is None else [noise])]
    for name in names:
        if names.count(name) > 1:
            raise UsageError(f"{name!r} is named twice; each arm is a collection of its own")
    base = load_runs(db, baseline)
    pairings = [_paired(base, load_runs(db, name)) for name in treatments]
    second = [] if noise is None else load_runs(db, noise)
    outcomes = _outcomes_by_task(base, second)
    if second:
        untreated = _cells_by_task(_paired(base, second).pairs)
    else:
        untreated = {task: among_repeats(each) for task, each in outcomes.items()}
    effects = [measure_effect(pairing.pairs) for pairing in pairings]
    # A treatment that cannot be tested still counts among those tried.
    adjusted = holm([1.0 if effect.p is None else effect.p for effect in effects])
    results = []
    for name, pairing, effect, p in zip(treatments, pairings, effects, adjusted, strict=True):
        tasks = _cells_by_task(pairing.pairs)
        undecided = effect.verdict_at(p) == "inconclusive"
        results.append(
            Comparison(
                baseline,
                name,
                pairing,
                effect,
                compared=len(treatments),
                adjusted_p=None if effect.p is None else p,
                tasks_needed=tasks_needed(effect, ALPHA / len(treatments)) if undecided else None,
                treatment_success=_mean(cells.treatment_success for cells in tasks.values()),
                rates=_rates(pairing.pairs),
                oracle=Ceiling(
                    len(tasks),
                    _mean(cells.baseline_success for cells in tasks.values()),
                    _mean(cells.oracle_success for cells in tasks.values()),
                ),
                best_of_2=_best_of_2([outcomes[task] for task in tasks]),
                noise=measure_noise(untreated[task] for task in tasks if task in untreated),
                second_baseline=noise,
                detail=measure_detail(db, pairing.pairs, by=by),
            )
        )
    return results
