"""How often each kind of 95% interval holds the true value, over seeded synthetic studies."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtr

from annotator.model.traces.pairing import TaskArms
from annotator.model.traces.trace import Run
from annotator.stats.agreement import choice_agreement, mode_agreement, set_agreement
from annotator.stats.calibration import auroc_interval
from annotator.stats.correction import correct_rate
from annotator.stats.label_sets import label_sets
from annotator.stats.paired import measure_effect
from annotator.stats.paired_intervals import new_tasks_interval, these_tasks_interval
from annotator.stats.proportions import proportion
from annotator.stats.ratings import MISSING, Ratings
from annotator.stats.scores import score
from benchmarks.harness import Bench, Result

SAMPLES = 1_500
#: In percent. A simulated share is off by up to a point or so.
MOST_MISSED, MOST_FALSE_VERDICTS = 8, 6.5
#: With fewer intervals than this, their coverage is too uncertain to hold to the limit.
FEWEST_SHOWN = 200

Random = np.random.Generator
#: By figure: whether its interval held the truth, or None if it was withheld.
Outcome = dict[str, bool | None]


def holds(interval: tuple[float, float] | None, truth: float) -> bool | None:
    return None if interval is None else interval[0] <= truth <= interval[1]


def task_rates(random: Random, mean: float, tasks: int, likeness: float = 0.5) -> np.ndarray:
    """`likeness` is the correlation between two units of one task."""
    if not likeness:
        return np.full(tasks, mean)
    return random.beta(mean * (1 / likeness - 1), (1 - mean) * (1 / likeness - 1), tasks)


@dataclass(frozen=True)
class Raters:
    """Each rater copies a unit's true answer, or else draws one afresh at the rate of its trace.

    Two ratings then correlate by `alpha`, and traces differ as much as `likeness` says.
    """

    alpha: float
    rate: float
    steps: int = 1
    raters: int = 2
    missing: float = 0
    traces: int = 50

    def ratings(self, random: Random) -> Ratings:
        likeness = min(0.1, self.alpha / 2) if self.steps > 1 else 0
        trace = np.arange(self.traces).repeat(self.steps)
        rates, shape = task_rates(random, self.rate, self.traces, likeness)[trace], (self.raters, len(trace))
        # In some traces people agree more than in others.
        care = task_rates(random, (self.alpha - likeness) / (1 - likeness), self.traces, likeness)[trace]
        truth = random.random(len(trace)) < rates
        values = np.where(random.random(shape) < np.sqrt(care), truth, random.random(shape) < rates)
        values = np.where(random.random(shape) < self.missing, MISSING, values)
        return Ratings(values, trace, trace, np.ones_like(trace))

    def mode(self, random: Random) -> Outcome:
        return {"": holds(mode_agreement(self.ratings(random)).interval, self.alpha)}


def other_alphas(random: Random, alpha: float, traces: int) -> Outcome:
    """Raters copy one of four answers or draw afresh, which gives the same alpha at every distance."""
    trace, shares = np.arange(traces), [0.55, 0.25, 0.15, 0.05]
    truth, fresh = random.choice(4, traces, p=shares), random.choice(4, (2, traces), p=shares)
    values = np.where(random.random((2, traces)) < np.sqrt(alpha), truth, fresh)
    ratings = Ratings(values, trace, trace, np.ones_like(trace))
    modes = [ratings.with_values(values >> bit & 1) for bit in (0, 1)]
    return {
        "nominal": holds(choice_agreement(ratings).interval, alpha),
        "ordinal": holds(choice_agreement(ratings, ordinal=True).interval, alpha),
        "label sets": holds(set_agreement(label_sets(modes, ratings.rated)).interval, alpha),
    }


def prevalence(random: Random, rate: float, tasks: int, runs: int, alpha: float) -> Outcome:
    """Two unbiased people label every trace, so their disagreements are ties."""
    task = np.arange(tasks).repeat(runs)
    rates = task_rates(random, rate, tasks, 0.5 * (runs > 1))[task]
    truth, shape = random.random(len(task)) < rates, (2, len(task))
    votes = np.where(random.random(shape) < np.sqrt(alpha), truth, random.random(shape) < rates)
    return {
        "": holds(proportion(zip(task.tolist(), votes.mean(axis=0).tolist(), strict=True)).interval, rate)
    }


def judged(
    random: Random, rate: float, tasks: int, units: int, skill: tuple[float, float]
) -> list[tuple[int, bool, bool]]:
    """(task, truth, judge) in random order. The judge's sensitivity and specificity vary by task."""
    task, likeness = random.permutation(np.arange(tasks).repeat(units)), 0.3 * (units > 1)
    rates, sensitivity, specificity = (
        task_rates(random, each, tasks, likeness)[task] for each in (rate, *skill)
    )
    truth = random.random(len(task)) < rates
    said = random.random(len(task)) < np.where(truth, sensitivity, 1 - specificity)
    return list(zip(task.tolist(), truth.tolist(), said.tolist(), strict=True))


def corrected(
    random: Random, rate: float, sample: int, rest: int, runs: int, skill: tuple[float, float]
) -> Outcome:
    traces = judged(random, rate, (sample + rest) // runs, runs, skill)
    figure = correct_rate(traces[:sample], [(task, said) for task, _, said in traces[sample:]])
    return {"": holds(figure.interval, rate)}


def model_scores(random: Random, rate: float, traces: int, steps: int) -> Outcome:
    sensitivity, specificity = skill = 0.77, 0.96
    figure = score(Counter(judged(random, rate, traces, steps, skill)))
    precision = rate * sensitivity / (rate * sensitivity + (1 - rate) * (1 - specificity))
    return {
        "precision": holds(figure.precision_interval, precision),
        "recall": holds(figure.recall_interval, sensitivity),
    }


def comparison(
    random: Random, tasks: int, runs: tuple[int, int], rate: float, effect: float, likeness: float = 0.5
) -> Outcome:
    """The treatment recovers a share of the failures that varies by task, and disrupts nothing more.

    A number of runs below 0 stands for any from 1 to that many, which is then the same in both arms.
    """
    before = task_rates(random, rate, tasks, likeness)
    after = before + (1 - before) * (task_rates(random, effect / (1 - rate), tasks, 0.3) if effect else 0)
    sizes = np.tile(runs, (tasks, 1)) if runs[0] > 0 else random.integers(1, 1 - runs[0], tasks).repeat(2)
    arms = [
        TaskArms(
            str(task),
            *(
                [
                    Run("", str(task), repeat, won)
                    for repeat, won in enumerate((random.random(size) < rate).tolist())
                ]
                for size, rate in zip(own, (before[task], after[task]), strict=True)
            ),
        )
        for task, own in enumerate(sizes.reshape(tasks, 2))
    ]
    found = measure_effect(arms)
    # Both arms draw on a task's own rate, so successes and failures go together within it.
    both_ways = rate * (1 - rate) * (1 - likeness)
    lift = effect / (1 - rate)
    truths = {
        "failure_rate": 1 - rate,
        "recovery_rate": lift + (1 - lift) * both_ways / (1 - rate),
        "disruption_rate": (1 - lift) * both_ways / rate,
    }
    outcome = {
        "new tasks": holds(found.interval, effect),
        "these tasks": holds(these_tasks_interval(found.counts, found.net_effect), np.mean(after - before)),
        **{name.replace("_", " "): holds(found.rate(name).interval, truth) for name, truth in truths.items()},
    }
    if runs[0] < 0:
        differences, weights = zip(
            *((task.difference, task.runs_after) for task in found.counts), strict=True
        )
        outcome["gap in a bucket"] = holds(new_tasks_interval(differences, weights), effect)
    return outcome if effect else outcome | {"verdict": found.verdict == "inconclusive"}


def critic(random: Random, tasks: int, separation: float) -> Outcome:
    """Four runs a task and five steps a run, with noise of variance 1 from task, run and step."""
    task, run = np.arange(tasks).repeat(20), np.arange(4 * tasks).repeat(5)
    failed = (random.random(4 * tasks) < task_rates(random, 0.4, tasks, 0.3).repeat(4))[run]
    noise = (
        random.normal(size=tasks)[task] + random.normal(size=4 * tasks)[run] + random.normal(size=len(run))
    )
    interval = auroc_interval(noise / np.sqrt(3) + separation * failed, failed, task.tolist())
    return {"": holds(interval, ndtr(separation / np.sqrt(2)))}


def settings() -> Iterator[tuple[str, Callable[[Random], Outcome]]]:
    for alpha in (0.02, 0.09, 0.29, 0.6, 0.9):
        # About as rare as a mode can be and still get an interval.
        rare = 0.007 if alpha < 0.1 else 0.02
        for level, steps, rates in (("step", 20, (rare, 0.05, 0.15)), ("trace", 1, (0.12, 0.2, 0.4, 0.9))):
            for rate in rates:
                yield f"Alpha by {level}: {alpha}, {rate:.1%} marked", Raters(alpha, rate, steps).mode
        yield f"Alpha by step: {alpha}, 3 raters, 20% missing", Raters(alpha, 0.05, 20, 3, 0.2).mode
        yield f"Alpha by trace: {alpha}, 3 raters, 20% missing", Raters(alpha, 0.3, 1, 3, 0.2).mode
        yield f"Alpha by trace: {alpha}, 200 traces, 5% marked", Raters(alpha, 0.05, traces=200).mode
    for alpha, traces in ((0.09, 50), (0.6, 25), (0.9, 50)):
        yield f"Other alphas: {alpha}, {traces} traces", partial(other_alphas, alpha=alpha, traces=traces)
    for rate, tasks, runs, alpha in (
        *((0.2, 200, 1, alpha) for alpha in (1, 0.56, 0.39)),
        (0.05, 50, 1, 0.56),
        *((rate, tasks, 5, alpha) for rate in (0.05, 0.3) for tasks in (12, 30) for alpha in (1, 0.56)),
    ):
        name = f"Prevalence: {rate:.0%}, {tasks} tasks x {runs}, raters copy at {alpha}"
        yield name, partial(prevalence, rate=rate, tasks=tasks, runs=runs, alpha=alpha)
    usual = 0.77, 0.96
    for rate, sample, rest, runs, skill in (
        *((0.2, 100, rest, 1, usual) for rest in (1000, 100, 10, 5, 0)),
        (0.1, 100, 20, 1, usual),
        (0.05, 100, 500, 1, usual),
        (0.2, 30, 500, 1, usual),
        (0.2, 100, 500, 1, (0.95, 0.99)),
        (0.2, 100, 500, 1, (0.3, 0.7)),
        (0.2, 100, 500, 6, usual),
        (0.2, 100, 500, 30, usual),
    ):
        name = f"Corrected rate: {rate:.0%}, {sample} + {rest} traces, {runs} a task, judge {skill}"
        yield name, partial(corrected, rate=rate, sample=sample, rest=rest, runs=runs, skill=skill)
    for rate, traces, steps in ((0.2, 100, 1), (0.1, 50, 1), (0.15, 50, 20), (0.05, 50, 20), (0.15, 15, 20)):
        name = f"Model: {rate:.0%} marked, {traces} traces x {steps}"
        yield name, partial(model_scores, rate=rate, traces=traces, steps=steps)
    for tasks, runs, rate, likeness in (
        (50, (1, 1), 0.4, 0.5),
        (50, (4, 1), 0.25, 0.5),
        (50, (2, 2), 0.4, 0.8),
        (30, (-6, -6), 0.4, 0.5),
        (20, (15, 15), 0.1, 0.5),
        (10, (20, 1), 0.8, 0.05),
        (5, (20, 20), 0.4, 0.5),
        (5, (2, 2), 0.4, 0.5),
    ):
        for effect in (0, 0.17):
            design = f"{runs[0]} and {runs[1]} runs" if runs[0] > 0 else f"1 to {-runs[0]} runs"
            name = f"Compare: {tasks} tasks, {design}, {rate:.0%} + {effect:.0%}"
            yield (
                name,
                partial(comparison, tasks=tasks, runs=runs, rate=rate, effect=effect, likeness=likeness),
            )
    for tasks in (12, 20, 50):
        for separation in (0.7, 2):
            name = f"AUROC: {ndtr(separation / np.sqrt(2)):.2f}, {tasks} tasks"
            yield name, partial(critic, tasks=tasks, separation=separation)


def simulate(name: str, study: Callable[[Random], Outcome], samples: int) -> Iterator[Result]:
    random = np.random.default_rng(zlib.crc32(name.encode()))
    outcomes = [study(random) for _ in range(samples)]
    for figure in outcomes[0]:
        counts = Counter(outcome[figure] for outcome in outcomes)
        shown = samples - counts[None]
        missed = 100 * counts[False] / max(shown, 1)
        if figure == "verdict":
            yield Result(f"{name}: false verdicts", missed, "%", limit=MOST_FALSE_VERDICTS)
        else:
            title = f"{name}{figure and ', '}{figure} (withheld {counts[None] / samples:.0%})"
            yield Result(title, missed, "% not covered", limit=MOST_MISSED if shown >= FEWEST_SHOWN else None)


def measure(bench: Bench) -> Iterator[Result]:
    for name, study in settings():
        yield from simulate(name, study, bench.size(SAMPLES))
