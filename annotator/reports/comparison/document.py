"""A comparison in words, tables and a chart."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import product

from annotator.model.text import counted
from annotator.model.trials import trial_facts
from annotator.reports.comparison.detail.document import detail_sections
from annotator.reports.comparison.result import UNPAIRED, Comparison, Comparisons
from annotator.reports.comparison.what_if import effect_chart
from annotator.reports.render.charts import Estimate, Guide, IntervalChart, Mark
from annotator.reports.render.document import Block, Cell, Document, Number, Section, Table
from annotator.reports.render.wording import examples, judged_note, mean_count, percent, percent_range, points
from annotator.stats.paired import Cells
from annotator.stats.paired_power import POWER

_EFFECT_COLUMNS = ("Verdict", "Net effect", "95% interval", "p")
_SMALLEST_P = 0.0001


class _PValue(Number):
    def __str__(self) -> str:
        small = self.value is not None and self.value < _SMALLEST_P
        return f"<{_SMALLEST_P}" if small else str(Number(self.value, 4))


def _p(value: float) -> str:
    return f"p < {_SMALLEST_P}" if value < _SMALLEST_P else f"p = {value:.4f}"


def _range(bounds: tuple[float, float] | None, result: Comparison, key: str) -> str:
    if bounds is None:
        return f"there is no interval, as {result.reasons[key]}"
    return f"the 95% interval is {points(bounds[0])} to {points(bounds[1])}"


def _judged(result: Comparison) -> Iterator[str]:
    arms = ", ".join(f"{count:,} in {arm}" for arm, count in result.judged_by_arm.items())
    for note in judged_note(result.judged_outcomes):
        yield f"{note.removesuffix('.')}: {arms}."


def verdict_lines(result: Comparison) -> Iterator[str]:
    effect = result.effect
    opening = {
        "helps": f"{result.treatment} helps.",
        "harms": f"{result.treatment} harms.",
        "inconclusive": f"inconclusive. These runs do not show whether {result.treatment} helps or harms.",
    }
    yield f"Verdict: {opening[result.verdict]}"
    corrected = f", and {_p(result.adjusted_p)} after Holm's correction" if result.compared > 1 else ""
    yield (
        f"Over {counted(effect.runs, 'run')} of {counted(effect.tasks, 'task')}, success goes from "
        f"{percent(effect.baseline_success)} to {percent(effect.treatment_success)}: "
        f"{points(effect.net_effect)} points{', with each task counting once' * effect.repeated}."
    )
    yield from _judged(result)
    yield (
        f"The verdict is about new tasks like these, for which {_range(effect.interval, result, 'interval')}"
        f" (sign-flip test over tasks, {_p(effect.p)}{corrected})."
    )
    yield f"On these same tasks, {_range(result.these_tasks_interval, result, 'these_tasks_interval')}."
    if result.verdict != "inconclusive" or effect.interval is None:
        return
    if result.tasks_needed is None:
        yield "With no net change, there is no effect to size a larger study by."
    else:
        yield (
            f"If the true effect is this size, about {result.tasks_needed:,} tasks in all"
            f"{', repeated as these were,' if effect.repeated else ''} would settle it ({POWER:.0%} power). "
            "Half the effect needs about four times as many."
        )


def cells_table(cells: Cells, other: str, gained: str, lost: str) -> Table:
    names, outcomes = ("Both fail", gained, lost, "Both succeed"), product(("fails", "succeeds"), repeat=2)
    rows: list[list[Cell]] = [
        [name, *both, mean_count(count)] for name, both, count in zip(names, outcomes, cells, strict=True)
    ]
    return Table(["Outcome", "Baseline", other, "Pairs"], rows)


def _pairs(result: Comparison) -> Iterator[Block]:
    yield cells_table(result.effect.cells, "Treatment", "Recovered", "Disrupted")
    ratios = [
        f"{ratio:.2f} in {kind}"
        for kind, ratio in result.disrupted_per_recovered.items()
        if ratio is not None
    ]
    if ratios:
        yield f"The ratio of disrupted to recovered is {' and '.join(ratios)}."
    if result.effect.runs > 2 * result.effect.pairs:
        yield (
            "The arms have different numbers of runs, so these are means over every way to match a task's"
            " runs. The sections on interventions and labels, and `annotator pairs`, use one matching."
        )
    elif result.matched_in_order:
        yield "Runs with no repeat number in common were matched in order."
    if not result.left_out:
        yield "Every run counts."


def _left_out(result: Comparison) -> Table:
    rows = [
        (each.collection, UNPAIRED[each.reason], each.runs, examples(each.task_ids))
        for each in result.left_out
    ]
    return Table(["Collection", "Why", "Runs", "Task ids"], rows, note="These runs are in no figure.")


def _rates(result: Comparison) -> Iterator[Block]:
    effect, rates = result.effect, result.rates
    failure, recovery, disruption, *_, threshold = rates
    figures = {
        "Failure rate p": (failure, rates.failure_rate_interval),
        "Recovery rate r": (recovery, rates.recovery_rate_interval),
        "Disruption rate d": (disruption, rates.disruption_rate_interval),
        "Threshold d/(r+d)": (threshold, None),
        "Net effect on these tasks": (effect.net_effect, result.these_tasks_interval),
    }
    yield Table(
        ["Figure", "Value", "95% interval"],
        [[name, percent(value), percent_range(bounds)] for name, (value, bounds) in figures.items()],
        note="p is the share of baseline runs that fail, r the share of those that were recovered, and d the "
        "share of baseline successes that were disrupted. Each task counts once. The net effect is "
        "p·r - (1-p)·d.",
    )
    if threshold is None:
        yield f"There is no threshold, as {result.reasons['threshold']}."
    else:
        yield (
            f"At these rates, intervening pays where the baseline fails more than {percent(threshold)} "
            f"of the time; here it fails {percent(failure)}. That alone says only which side of 0 "
            "the net effect is on, so it is no verdict."
        )
    if failure is not None and recovery is not None and disruption is not None:
        spans = rates.failure_rate_interval, effect.interval
        mark = Mark("This pilot, with 95% intervals", failure, effect.net_effect, *spans)
        yield effect_chart(recovery, disruption, mark)


def _net_effect(result: Comparison) -> list[Cell]:
    effect = result.effect
    return [result.verdict, percent(effect.net_effect), percent_range(effect.interval), _PValue(effect.p)]


def _noise(result: Comparison) -> Iterator[Block]:
    trials = (trial_facts(pair.treatment) for pair in result.pairing.pairs if pair.treatment.metadata)
    if any(facts and facts.replayed is not None for facts in trials):
        yield (
            "The treatment replayed the baseline until the critic fired, so chance flips a task only from"
            " there on. A floor from whole runs overstates it."
        )
        if not result.noise:
            return
    if not result.noise:
        yield (
            f"There is no noise floor, as {result.reasons['noise']}. Runs also flip by chance, "
            "which inflates r, d and the ceilings. To measure it, run the baseline again and name that "
            "collection with --noise."
        )
        return
    noise = result.noise
    source = (
        f"the baseline against {noise.collection}"
        if noise.collection
        else "every two baseline runs of a task"
    )
    yield (
        f"With no treatment, outcomes differ {percent(noise.flip_rate)} of the time ({source}, on "
        f"{counted(noise.tasks, 'task')}). With the treatment they differ in "
        f"{percent(result.effect.shares.flips)} of pairs."
    )
    yield cells_table(noise.cells, "Second run", "Gained by chance", "Lost by chance")
    figures = {"r": noise.recovery_rate, "d": noise.disruption_rate, "Oracle gain": noise.oracle_gain}
    yield Table(
        ["Figure", "By chance alone"],
        [[name, percent(value)] for name, value in figures.items()],
        note="Each task counts once. Chance does not bias the net effect, but one recovered or disrupted "
        "pair does not show that the treatment caused it.",
    )


def _ceilings(result: Comparison) -> Iterator[Block]:
    ceilings = {"Oracle intervention": result.oracle, "Best of 2": result.best_of_2}
    yield Table(
        ["Ceiling", "Baseline success", "Success", "Gain", "Tasks"],
        [
            [name, percent(each.baseline_success), percent(each.success), percent(each.gain), each.tasks]
            for name, each in ceilings.items()
            if each
        ],
        note="The oracle is a perfect critic, which intervenes only where the baseline fails. Best of 2 "
        "picks perfectly between two baseline runs (pass@2)"
        + ("." if result.best_of_2 else f"; it is unknown, as {result.reasons['best_of_2']}."),
    )


def _next_step(result: Comparison) -> Iterator[Section]:
    cells = {pair.cell for pair in result.pairing.pairs if pair.baseline.trace and pair.treatment.trace}
    for cell in ("disrupted", "recovered"):
        if cell in cells:
            command = shlex.join(["annotator", "pairs", result.baseline, result.treatment, "--only", cell])
            yield Section([f"To read the {cell} pairs side by side:", command], "Next")
            return


def _sections(result: Comparison) -> Iterator[Section]:
    yield Section(verdict_lines(result))
    yield Section(_pairs(result), "Pairs")
    yield Section([_left_out(result)], "Left out")
    yield Section(_rates(result), "Rates")
    yield Section([Table(_EFFECT_COLUMNS, [_net_effect(result)])], "Net effect on new tasks")
    yield Section(_noise(result), "Noise floor")
    yield Section(_ceilings(result), "Ceilings")
    yield from detail_sections(result.detail)
    yield from _next_step(result)


def _overview(results: Sequence[Comparison]) -> Section:
    table = Table(
        ["Treatment", *_EFFECT_COLUMNS, "Holm p"],
        [[each.treatment, *_net_effect(each), _PValue(each.adjusted_p)] for each in results],
        note=f"Holm's p allows for trying {len(results)} treatments, and decides the verdict. "
        "An interval is widened only where it would disagree.",
    )
    estimates = [Estimate(each.treatment, each.effect.net_effect, each.effect.interval) for each in results]
    chart = IntervalChart(
        "Net effect", "Change in success rate", estimates, [Guide(0, "No change")], percent=True
    )
    return Section([table, chart])


def _treatments(result: Comparison | Comparisons) -> list[Comparison]:
    return [result] if isinstance(result, Comparison) else list(result.treatments.values())


def warnings(result: Comparison | Comparisons) -> Iterator[str]:
    for each in _treatments(result):
        if count := sum(part.runs for part in each.left_out):
            yield f"{each.treatment} against {each.baseline}: runs left out: {count:,}"
        yield from _judged(each)


def document(result: Comparison | Comparisons) -> Document:
    if isinstance(result, Comparison):
        return Document(f"{result.treatment} against {result.baseline}", _sections(result))
    results = _treatments(result)
    sections = [
        Section(section.blocks, ": ".join(filter(None, [each.treatment, section.heading])))
        for each in results
        for section in _sections(each)
    ]
    return Document(f"{len(results)} treatments against {result.baseline}", [_overview(results), *sections])
