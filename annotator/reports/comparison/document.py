"""A comparison in words, tables and a chart."""

from collections.abc import Iterator, Sequence
from itertools import groupby, product

from annotator.model.text import counted
from annotator.model.trials import trial_facts
from annotator.reports.comparison.detail.document import breakdowns_in_brief, detail_sections, replay_warning
from annotator.reports.comparison.result import UNPAIRED, Comparison, Comparisons, Noise
from annotator.reports.comparison.what_if import effect_chart
from annotator.reports.render.charts import Estimate, Guide, IntervalChart, Mark
from annotator.reports.render.document import Block, Cell, Document, Number, Section, Table
from annotator.reports.render.units import BRIEF_ROWS, Points, PointsRange, change_in, rough_note, share_of
from annotator.reports.render.wording import (
    ANECDOTE,
    command,
    examples,
    judged_note,
    mean_count,
    percent,
    percent_range,
)
from annotator.stats.paired import Cells, Effect
from annotator.stats.paired_power import POWER

_EFFECT_COLUMNS = ("Verdict", "Net effect", "95% interval", "p")
_SMALLEST_P = 0.0001


class _PValue(Number):
    def __str__(self) -> str:
        small = self.value is not None and self.value < _SMALLEST_P
        return f"<{_SMALLEST_P}" if small else str(Number(self.value, 4))


def _p(value: float) -> str:
    return f"p < {_SMALLEST_P}" if value < _SMALLEST_P else f"p = {value:.4f}"


def _judged(result: Comparison) -> Iterator[str]:
    arms = ", ".join(f"{count:,} in {arm}" for arm, count in result.judged_by_arm.items())
    for note in judged_note(result.judged_outcomes):
        yield f"{note.removesuffix('.')}: {arms}."


def _change(effect: Effect) -> str:
    if effect.tasks <= ANECDOTE:
        before, runs_before, after, runs_after = map(sum, zip(*effect.counts, strict=True))
        return f"{before:,} of {runs_before:,} to {after:,} of {runs_after:,}"
    rates = map(percent, (effect.baseline_success, effect.treatment_success))
    return "{} to {}: {}".format(*rates, Points(effect.net_effect))


def verdict_lines(result: Comparison) -> Iterator[str]:
    effect = result.effect
    if result.verdict == "inconclusive":
        yield f"Verdict: inconclusive. It is not clear whether {result.treatment} helps or harms."
    else:
        yield f"Verdict: {result.treatment} {result.verdict}."
    size = f"{counted(effect.runs, 'run')} of {counted(effect.tasks, 'task')}"
    yield f"Over {size}, success goes from {_change(effect)}."
    corrected = f", or {_p(result.adjusted_p)} after Holm's correction" if result.compared > 1 else ""
    if effect.interval is None:
        yield f"There is no interval, as {result.reasons['interval']}."
    else:
        bounds = PointsRange(effect.interval)
        yield f"For new tasks like these, the 95% interval is {bounds} ({_p(effect.p)}{corrected})."
    yield from _judged(result)


def larger_study(result: Comparison, more: str = "") -> str:
    effect = result.effect
    if result.verdict != "inconclusive" or effect.interval is None:
        return ""
    if min(effect.tasks, effect.cells.flips) <= ANECDOTE:
        return "Run more tasks: too few changed outcome to say how many it would take."
    if result.tasks_needed is None:
        return "With no net change, there is no effect to size a larger study by."
    repeated = ", repeated as these were," * effect.repeated
    return f"An effect of this size takes about {result.tasks_needed:,} tasks{repeated} to show{more}."


def _method(result: Comparison) -> Iterator[str]:
    yield "Each task counts once, and p is from a sign-flip test over tasks."
    if (bounds := result.these_tasks_interval) is not None:
        yield f"On these same tasks, the 95% interval is {PointsRange(bounds)}."
    yield larger_study(result, f" ({POWER:.0%} power). Half the effect needs about four times as many")


def cells_table(cells: Cells, other: str, gained: str, lost: str) -> Table:
    names, outcomes = ("Both fail", gained, lost, "Both succeed"), product(("fails", "succeeds"), repeat=2)
    rows: list[list[Cell]] = [
        [name, *both, mean_count(count)] for name, both, count in zip(names, outcomes, cells, strict=True)
    ]
    return Table(["Outcome", "Baseline", other, "Pairs"], rows)


def _matching(result: Comparison) -> str:
    if result.effect.runs > 2 * result.effect.pairs:
        return "The arms differ in size, so these counts are means over every way to pair runs."
    return "Runs with no repeat number in common were matched in order." * result.matched_in_order


def _pairs(result: Comparison) -> Iterator[Block]:
    yield cells_table(result.effect.cells, "Treatment", "Recovered", "Disrupted")
    yield _matching(result)
    if result.effect.runs > 2 * result.effect.pairs:
        yield "The sections on interventions and labels, and `annotator pairs`, use one pairing."


def _left_out(result: Comparison) -> Table:
    rows = [
        (each.collection, UNPAIRED[each.reason], each.runs, examples(each.task_ids))
        for each in result.left_out
    ]
    return Table(["Collection", "Why", "Runs", "Task ids"], rows, note="These runs are in no figure.")


def _rates(result: Comparison) -> Iterator[Block]:
    effect, rates = result.effect, result.rates
    failure, recovery, disruption, *_, threshold = rates
    pairs, failing, passing = (total for _, total in effect.cells.rates.values())
    net_effect = change_in(effect.tasks, effect.net_effect)
    rows: list[list[Cell]] = [
        ["Failure rate p", share_of(pairs, failure), percent_range(rates.failure_rate_interval)],
        ["Recovery rate r", share_of(failing, recovery), percent_range(rates.recovery_rate_interval)],
        ["Disruption rate d", share_of(passing, disruption), percent_range(rates.disruption_rate_interval)],
        ["Threshold d/(r+d)", share_of(min(failing, passing), threshold), percent_range(None)],
        ["Net effect on these tasks", net_effect, PointsRange(result.these_tasks_interval)],
    ]
    note = (
        "p is the share of baseline runs that fail, r the share of those that were recovered, and d the "
        "share of baseline successes that were disrupted. The net effect is p·r - (1-p)·d."
    )
    yield Table(["Figure", "Value", "95% interval"], rows, note=rough_note(rows, "pairs", note))
    if threshold is None:
        yield f"There is no threshold, as {result.reasons['threshold']}."
    elif min(failing, passing) > ANECDOTE:
        yield (
            f"At these rates, intervening pays where the baseline fails more than {percent(threshold)} "
            f"of the time; here it fails {percent(failure)}. That ignores chance, so it is no verdict."
        )
    if failure is not None and recovery is not None and disruption is not None:
        spans = rates.failure_rate_interval, effect.interval
        mark = Mark("This pilot, with 95% intervals", failure, effect.net_effect, *spans)
        yield effect_chart(recovery, disruption, mark)


def _net_effect(result: Comparison) -> list[Cell]:
    effect = result.effect
    change = change_in(effect.tasks, effect.net_effect)
    return [result.verdict, change, PointsRange(effect.interval), _PValue(effect.p)]


def _by_chance(result: Comparison, noise: Noise) -> str:
    source = f"against {noise.collection}" if noise.collection else "between the baseline's repeats"
    flips = share_of(result.effect.pairs, result.effect.shares.flips)
    return (
        f"The outcome changes in {flips} of pairs, and by chance alone in"
        f" {share_of(noise.cells.pairs, noise.flip_rate)} ({source}, on {counted(noise.tasks, 'task')})."
    )


def _noise(result: Comparison) -> Iterator[Block]:
    trials = (trial_facts(pair.treatment) for pair in result.pairing.pairs if pair.treatment.metadata)
    if any(facts and facts.replayed is not None for facts in trials):
        yield (
            "The treatment replayed the baseline until the critic fired, so chance can change an outcome"
            " only from there on. Two whole runs differ by chance more often than that."
        )
    elif not result.noise:
        yield (
            f"There is no noise floor, as {result.reasons['noise']}. Outcomes also change by chance, "
            "which inflates the recovery and disruption rates and the ceilings. To measure it, run the "
            "baseline again and name that collection with --noise."
        )
    if not (noise := result.noise):
        return
    yield _by_chance(result, noise)
    yield cells_table(noise.cells, "Second run", "Gained by chance", "Lost by chance")
    _, failing, passing = (total for _, total in noise.cells.rates.values())
    rows: list[list[Cell]] = [
        ["Recovery rate r", share_of(failing, noise.recovery_rate)],
        ["Disruption rate d", share_of(passing, noise.disruption_rate)],
        ["Oracle gain", change_in(noise.tasks, noise.oracle_gain)],
    ]
    note = "Chance does not bias the net effect, but it may be behind any one recovered or disrupted pair."
    yield Table(["Figure", "By chance alone"], rows, note=rough_note(rows, "pairs", note))


def _ceilings(result: Comparison) -> Iterator[Block]:
    ceilings = {"Oracle intervention": result.oracle, "Best of 2": result.best_of_2}
    rows = [
        (name, share_of(tasks, before), share_of(tasks, after), change_in(tasks, gain), tasks)
        for name, ceiling in ceilings.items()
        for tasks, before, after, gain in filter(None, [ceiling])
    ]
    note = (
        "The oracle is a perfect critic, which intervenes only where the baseline fails. Best of 2 picks"
        " perfectly between two baseline runs (pass@2)"
    ) + ("." if result.best_of_2 else f"; it is unknown, as {result.reasons['best_of_2']}.")
    columns = ["Ceiling", "Baseline success", "Success", "Gain", "Tasks"]
    yield Table(columns, rows, note=rough_note(rows, "tasks", note))


def next_step(result: Comparison, *options: str) -> Iterator[str]:
    cells = {pair.cell for pair in result.pairing.pairs if pair.baseline.trace and pair.treatment.trace}
    if cell := next((each for each in ("disrupted", "recovered") if each in cells), None):
        yield f"To read the {cell} pairs side by side:"
        yield command("pairs", result.baseline, result.treatment, "--only", cell, *options, collection=None)


def _sections(result: Comparison) -> Iterator[Section]:
    yield Section([*verdict_lines(result), *_method(result), *replay_warning(result.detail.interventions)])
    yield Section(_pairs(result), "Pairs")
    yield Section([_left_out(result)], "Left out")
    yield Section(_rates(result), "Rates")
    yield Section([Table(_EFFECT_COLUMNS, [_net_effect(result)])], "Net effect on new tasks")
    yield Section(_noise(result), "Noise floor")
    yield Section(_ceilings(result), "Ceilings")
    yield from detail_sections(result.detail)
    yield Section(next_step(result), "Next")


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


def _unpaired(result: Comparison) -> Iterator[str]:
    if count := sum(part.runs for part in result.left_out):
        why = "; ".join(dict.fromkeys(UNPAIRED[part.reason] for part in result.left_out))
        yield f"Left out: {counted(count, 'run')} ({why})."


def warnings(result: Comparison | Comparisons) -> Iterator[str]:
    for each in _treatments(result):
        for text in (*_unpaired(each), *_judged(each), *replay_warning(each.detail.interventions)):
            yield f"{each.treatment} against {each.baseline}: {text}"


def _brief(result: Comparison) -> Iterator[Block]:
    yield from verdict_lines(result)
    if result.detail.by:
        yield breakdowns_in_brief(result.detail.by)
    else:
        yield cells_table(result.effect.cells, "Treatment", "Recovered", "Disrupted")
    yield _matching(result)
    yield from _unpaired(result)
    yield from replay_warning(result.detail.interventions)
    if result.noise and result.noise.collection:
        yield _by_chance(result, result.noise)
    elif not result.detail.by:
        yield larger_study(result)
    yield from next_step(result)


def _naming(treatments: dict[str, list[Comparison]]) -> list[str]:
    return [f"{what}: {examples(each.treatment for each in own)}." for what, own in treatments.items() if own]


def _brief_of_several(results: list[Comparison]) -> Iterator[Block]:
    ranked = sorted(results, key=lambda each: (each.verdict == "inconclusive", -each.effect.net_effect))
    verdicts = groupby(ranked, lambda each: each.verdict.capitalize())
    yield " ".join(_naming({verdict: list(own) for verdict, own in verdicts}))
    yield f"The verdicts allow for trying {len(results)} treatments (Holm's correction)."
    if by := {f"{each.treatment}: {field}": own for each in ranked for field, own in each.detail.by.items()}:
        yield breakdowns_in_brief(by)
    else:
        rows = [[each.treatment, each.effect.tasks, *_net_effect(each)[:3]] for each in ranked[:BRIEF_ROWS]]
        note = f"These are {len(rows)} of {len(ranked)}." * (len(ranked) > len(rows))
        yield Table(["Treatment", "Tasks", *_EFFECT_COLUMNS[:3]], rows, note=rough_note(rows, "tasks", note))
    forked = [each for each in ranked if any(replay_warning(each.detail.interventions))]
    cautions = {
        "Some runs are left out": [each for each in ranked if each.left_out],
        "Some outcomes were judged, not measured": [each for each in ranked if each.judged_outcomes],
        "Some pairs already differ before the intervention": forked,
    }
    yield from _naming(cautions)
    yield "To look at one of them:"
    noise = ["--noise", again.collection] if (again := ranked[0].noise) and again.collection else []
    yield command("compare", ranked[0].baseline, ranked[0].treatment, *noise, collection=None)


def document(result: Comparison | Comparisons) -> Document:
    if isinstance(result, Comparison):
        title = f"{result.treatment} against {result.baseline}"
        return Document(title, _sections(result), brief=_brief(result))
    results = _treatments(result)
    sections = [
        Section(section.blocks, ": ".join(filter(None, [each.treatment, section.heading])))
        for each in results
        for section in _sections(each)
    ]
    title = f"{len(results)} treatments against {result.baseline}"
    return Document(title, [_overview(results), *sections], brief=_brief_of_several(results))
