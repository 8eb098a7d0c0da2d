"""A comparison in words, tables and a chart."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from annotator.reports.comparison.detail.document import detail_sections
from annotator.reports.comparison.result import Comparison
from annotator.reports.comparison.wording import LEFT_OUT, counted, effect_chart, examples, percent, points
from annotator.reports.render.charts import Estimate, Guide, IntervalChart, Mark
from annotator.reports.render.document import Block, Cell, Document, Interval, Number, Section, Table
from annotator.stats.paired import ALPHA, Cells, Effect
from annotator.stats.paired_power import POWER

_TESTS = {"tango": "exact McNemar", "t": "t test over tasks", "sign": "sign test over tasks"}
#: With fewer tasks, their differences are too far from normal to trust a t interval.
_FEW_TASKS = 10
_SMALLEST_P = 0.0001


def _interval(bounds: tuple[float, float] | None) -> Interval:
    return Interval(bounds, digits=1, percent=True)


class _PValue(Number):
    def __str__(self) -> str:
        small = self.value is not None and self.value < _SMALLEST_P
        return f"<{_SMALLEST_P}" if small else str(Number(self.value, 4))


def _p(value: float) -> str:
    return f"p < {_SMALLEST_P}" if value < _SMALLEST_P else f"p = {value:.4f}"


def _verdict(result: Comparison) -> Iterator[str]:
    effect = result.effect
    opening = {
        "helps": f"{result.treatment} helps.",
        "harms": f"{result.treatment} harms.",
        "inconclusive": f"inconclusive. These runs do not show whether {result.treatment} helps or harms.",
    }
    yield f"Verdict: {opening[result.verdict]}"
    change = (
        f"Over {counted(effect.cells.pairs, 'pair')} on {counted(effect.tasks, 'task')}, success goes from "
        f"{percent(result.oracle.baseline_success)} to {percent(result.treatment_success)}: "
        f"{points(effect.net_effect or 0)} points"
    )
    if effect.interval is None or effect.p is None or result.adjusted_p is None:
        yield f"{change}. There is no interval, as {effect.reason}. Run more tasks."
        return
    low, high = effect.interval
    corrected = f", and {_p(result.adjusted_p)} after Holm's correction" if result.compared > 1 else ""
    test = f"{_TESTS[effect.method]}, {_p(effect.p)}{corrected}"
    yield f"{change} (95% interval {points(low)} to {points(high)}; {test})."
    if effect.method == "t" and effect.tasks < _FEW_TASKS:
        yield f"With fewer than {_FEW_TASKS} tasks, the interval and the test are rough."
    if result.verdict != "inconclusive":
        return
    if low > 0 or high < 0:
        yield f"The interval leaves out 0, but a verdict also needs p below {ALPHA}."
    if result.tasks_needed is None:
        yield "With no net change, there is no effect to size a larger study by."
    else:
        yield (
            f"If the true effect is this size, about {result.tasks_needed:,} tasks in all"
            f"{', repeated as these were,' if effect.repeated else ''} would settle it ({POWER:.0%} power). "
            "Half the effect needs about four times as many."
        )


def _cells(cells: Cells, other: str, gained: str, lost: str) -> Table:
    return Table(
        ["Outcome", "Baseline", other, "Pairs"],
        [
            ["Both fail", "fails", "fails", cells.both_fail],
            [gained, "fails", "succeeds", cells.recovered],
            [lost, "succeeds", "fails", cells.disrupted],
            ["Both succeed", "succeeds", "succeeds", cells.both_succeed],
        ],
    )


def _pairs(result: Comparison) -> Iterator[Block]:
    yield _cells(result.effect.cells, "Treatment", "Recovered", "Disrupted")
    ratios = [f"{ratio:.2f} in {kind}" for kind, ratio in result.ratios.items() if ratio is not None]
    if ratios:
        yield f"The ratio of disrupted to recovered is {' and '.join(ratios)}."
    if result.pairing.by_order:
        yield "The collections have no repeat number in common, so each task's runs were matched in order."
    if not result.left_out():
        yield "Every run is in a pair."


def _left_out(result: Comparison) -> Table:
    rows = [
        [each["collection"], LEFT_OUT[each["reason"]], each["runs"], examples(each["task_ids"])]
        for each in result.left_out()
    ]
    return Table(["Collection", "Why", "Runs", "Task ids"], rows, note="These runs are in no pair.")


def _rates(result: Comparison) -> Iterator[Block]:
    cells = result.effect.cells
    names = ("Failure rate p", "Recovery rate r", "Disruption rate d")
    rows: list[list[Cell]] = [
        [name, percent(rate.share), _interval(rate.interval), round(rate.count), rate.total]
        for name, rate in zip(names, result.rates.values(), strict=True)
    ]
    rows.append(["Threshold d/(r+d)", percent(cells.threshold), _interval(None), Number(None), Number(None)])
    yield Table(
        ["Figure", "Value", "95% interval", "Pairs", "Out of"],
        rows,
        note="p is the share of baseline runs that fail, r the share of those that were recovered, and d the "
        "share of baseline successes that were disrupted. Wilson intervals"
        + (", widened for repeated tasks." if result.effect.repeated else "."),
    )
    if cells.threshold is None:
        yield f"There is no threshold, as {result.reasons['threshold']}."
    else:
        yield (
            f"At these rates, intervening pays where the baseline fails more than {percent(cells.threshold)} "
            f"of the time; here it fails {percent(cells.failure_rate)}. That alone says only which of "
            "recovered and disrupted is the larger count, so it is no verdict."
        )


def _effect_row(name: str, effect: Effect) -> list[Cell]:
    return [name, percent(effect.net_effect), _interval(effect.interval), _PValue(effect.p)]


def _net_effect(result: Comparison) -> Iterator[Block]:
    effect, cells = result.effect, result.effect.cells
    rows = [_effect_row("By pair: Tango, exact McNemar", result.pooled)]
    if effect.repeated:
        rows.insert(0, _effect_row(f"By task: {effect.method} test", effect))
    rows = [[*row, "" if at else result.verdict] for at, row in enumerate(rows)]
    yield Table(["Method", "Net effect", "95% interval", "p", "Verdict"], rows)
    if effect.repeated:
        yield (
            "Tasks are repeated, so the row by task decides the verdict, and each task counts once in it. "
            "Tango's interval and McNemar's test assume that pairs are independent, "
            "and pairs of one task are not."
        )
    if effect.method == "sign":
        yield (
            "Every task has the same difference, so a t interval would have no width. "
            "The row by task is Tango's interval with each task as one pair."
        )
    rate, gain, loss = cells.failure_rate, cells.recovery_rate, cells.disruption_rate
    if rate is not None and gain is not None and loss is not None:
        spans = result.rates["failure_rate"].interval, effect.interval
        yield effect_chart(
            gain, loss, Mark("This pilot, with 95% intervals", rate, effect.net_effect or 0, *spans)
        )


def _noise(result: Comparison) -> Iterator[Block]:
    noise = result.noise
    if noise is None:
        yield (
            f"There is no noise floor, as {result.reasons['noise']}. Runs also flip by chance, "
            "which inflates r, d and the ceilings. To measure it, run the baseline again and name that "
            "collection with --noise."
        )
        return
    source = (
        f"the baseline against {result.second_baseline}"
        if result.second_baseline
        else "every two baseline runs of a task"
    )
    yield (
        f"With no treatment, outcomes differ {percent(noise.flip_rate)} of the time ({source}, on "
        f"{counted(noise.tasks, 'task')}). With the treatment they differ in "
        f"{percent(result.effect.cells.flip_rate)} of pairs."
    )
    yield _cells(noise.cells, "Second run", "Gained by chance", "Lost by chance")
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
    yield Section(list(_verdict(result)))
    yield Section(list(_pairs(result)), "Pairs")
    if result.left_out():
        yield Section([_left_out(result)], "Left out")
    yield Section(list(_rates(result)), "Rates")
    yield Section(list(_net_effect(result)), "Net effect")
    yield Section(list(_noise(result)), "Noise floor")
    yield Section(list(_ceilings(result)), "Ceilings")
    yield from detail_sections(result.detail)
    yield from _next_step(result)


def _overview(results: Sequence[Comparison]) -> Section:
    table = Table(
        ["Treatment", "Verdict", "Net effect", "95% interval", "p", "Holm p"],
        [
            [each.treatment, each.verdict, *_effect_row("", each.effect)[1:], _PValue(each.adjusted_p)]
            for each in results
        ],
        note=f"Holm's p allows for trying {len(results)} treatments, and decides the verdict. "
        "The intervals are not adjusted.",
    )
    estimates = [Estimate(each.treatment, each.effect.net_effect, each.effect.interval) for each in results]
    chart = IntervalChart(
        "Net effect", "Change in success rate", estimates, [Guide(0, "No change")], percent=True
    )
    return Section([table, chart])


def comparison_document(results: Sequence[Comparison]) -> Document:
    first = results[0]
    if len(results) == 1:
        return Document(f"{first.treatment} against {first.baseline}", list(_sections(first)))
    sections = [
        replace(section, heading=": ".join(filter(None, [each.treatment, section.heading])))
        for each in results
        for section in _sections(each)
    ]
    return Document(f"{len(results)} treatments against {first.baseline}", [_overview(results), *sections])
