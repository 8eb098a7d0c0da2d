"""A comparison's detail, as sections of its report."""

from collections.abc import Iterator, Sequence

from annotator.model.taxonomies.naming import mode_title
from annotator.model.text import counted, one_line
from annotator.reports.comparison.detail.coordination import FEWEST_TASKS, Coordination, Gap
from annotator.reports.comparison.detail.groups import FieldGroup, Subgroup
from annotator.reports.comparison.detail.interventions import CASCADE, EARLY, InterventionCounts, NoAnswers
from annotator.reports.comparison.detail.labels import Judged, Labelled
from annotator.reports.comparison.detail.measure import Detail
from annotator.reports.render.document import Block, Cell, Section, Table
from annotator.reports.render.units import BRIEF_ROWS, PointsRange, change_in, rough_note, share_of
from annotator.reports.render.wording import mean_count, percent, percent_range
from annotator.stats.paired import Cells

_GROUP_COLUMNS = ("Pairs", "Recovered", "Disrupted", "Net effect", "95% interval")
_GAP_COLUMNS = ("Pairs", "Solo", "Cooperating", "Gap", "95% interval")
_GROUPS_SHOWN = 30


def _name(group: Subgroup) -> str:
    return "(none)" if group.value is None else one_line(group.value, 60)


def _group_row(group: Subgroup) -> list[Cell]:
    counts = group.pairs, mean_count(group.cells.recovered), mean_count(group.cells.disrupted)
    return [_name(group), *counts, change_in(group.pairs, group.net_effect), PointsRange(group.interval)]


def replay_warning(found: InterventionCounts | None) -> Iterator[str]:
    if found and found.differ_before:
        task, step, intervention = found.differ_before[0]
        yield (
            f"In {len(found.differ_before):,} of {counted(found.checked_for_replay, 'pair')} with an"
            f" intervention, the runs already differ before it ({one_line(task, 30)}: at step {step}, before"
            f" step {intervention}), so are no replay. Independent runs differ by design: the verdict holds,"
            " but one pair's change may be chance."
        )


def _early_harm(found: InterventionCounts) -> str:
    if not found.disrupted:
        return "No pair with a treatment trace was disrupted."
    early = next((each.cells for each in found.by_first_step if each.value == EARLY), Cells(0, 0, 0, 0))
    return (
        f"It stepped in within the first two actions in {early.pairs:,} of those, and in {early.disrupted:,}"
        f" of {counted(found.disrupted, 'disrupted pair')}."
    )


def _interventions(found: InterventionCounts) -> Section:
    parts: dict[str, Sequence[Subgroup | None]] = {
        "Mechanism": found.by_mechanism,
        "First intervention at step": found.by_first_step,
        "Cascade": [found.cascades],
        "No intervention": [found.never_fired],
    }
    rows: list[list[Cell]] = [
        [part, *_group_row(group)] for part, groups in parts.items() for group in groups if group
    ]
    note = (
        "Steps here are agent actions, counted from 0 without prompts, thoughts and tool results, so they"
        " are not the trace's step numbers. A critic picks the runs that look bad, so these groups describe"
        " and do not show cause. Where it never fired, a change of outcome is chance."
    )
    cascades = found.cascades.pairs if found.cascades else 0
    blocks: list[Block] = [
        f"It intervened in {counted(found.fired, 'run')}, and in {cascades:,} of them {CASCADE} or more times"
        " (a cascade).",
        _early_harm(found),
        Table(("Split", "Group", *_GROUP_COLUMNS), rows, grouped=True, note=rough_note(rows, "pairs", note)),
    ]
    if found.checked_for_replay and not found.differ_before:
        blocks.append("In every pair with both traces, the runs act alike until the intervention.")
    if found.no_trace:
        blocks.append(f"Left out here: {counted(found.no_trace, 'pair')} with no treatment trace.")
    return Section(blocks, "Where it intervened")


def _no_answer(arms: dict[str, NoAnswers]) -> Section:
    columns = ["Arm", "No answer", "Answered", "Unknown", "Rate"]
    rows: list[list[Cell]] = [
        [name, arm.no_answer, arm.answered, arm.unknown, share_of(arm.no_answer + arm.answered, arm.rate)]
        for name, arm in arms.items()
    ]
    note = ""
    if any(arm.unknown for arm in arms.values()):
        columns.append("Possible range")
        rows = [[*row, percent_range(arm.bounds)] for row, arm in zip(rows, arms.values(), strict=True)]
        note = (
            "The rate is of the runs that say, and needs one known to have answered."
            " The range allows for the unknown runs going either way."
        )
    return Section([Table(columns, rows, note=rough_note(rows, "runs", note))], "Runs with no answer")


def _modes(labelled: Labelled) -> Section:
    heading, pairs = "Failure modes", counted(labelled.pairs, "pair")
    if not labelled.modes:
        return Section([f"No failure mode was found in the {pairs} labelled on both sides."], heading)
    names = {each.mode: each.name for each in labelled.modes}
    rows: list[list[Cell]] = [
        [mode_title(each.mode, names), each.pairs, each.recovered, each.introduced, each.in_both]
        for each in sorted(labelled.modes, key=lambda each: -each.recovered - each.introduced - each.in_both)
    ]
    note = (
        f"Consensus on {pairs} labelled on both sides, which need not be typical of the rest."
        " Recovered: in the baseline trace only. Introduced: in the treatment trace only."
    )
    return Section([Table(("Mode", "Known", "Recovered", "Introduced", "In both"), rows, note=note)], heading)


def _judged(judged: list[Judged]) -> Section:
    columns = ("Judged", *(cell.replace("_", " ").capitalize() for cell in Cells._fields))
    rows = [(each.outcome, *map(mean_count, each.cells)) for each in judged]
    note = (
        "Interventions by annotators' consensus (rows) and by what happened to their pair (columns)."
        " A run can have several. Judged outcomes count in no other figure."
    )
    return Section([Table(columns, rows, note=note)], "Judged against measured")


def _verdicts(groups: list[FieldGroup]) -> str:
    decided = [f"{each.verdict} for {_name(each)}" for each in groups if each.verdict != "inconclusive"]
    if not decided:
        return "Every group shown is inconclusive on its own."
    return f"Taking each group on its own, it {'; '.join(decided)}."


def _largest(groups: list[FieldGroup], most: int) -> list[FieldGroup]:
    largest = {group.value for group in sorted(groups, key=lambda group: -group.pairs)[:most]}
    return [group for group in groups if group.value in largest]


def _groups_table(heading: str, rows: list[list[Cell]], groups: int) -> Table:
    note = rough_note(rows, "pairs", "Among many groups, some will seem to help or harm by chance.")
    if any("→" in str(row[0]) for row in rows):
        note += " A pair whose runs differ in the field is under baseline → treatment."
    if groups > len(rows):
        note += f" Only the largest are shown: {len(rows)} of {groups:,}."
    return Table((heading, *_GROUP_COLUMNS), rows, note=note)


def _breakdown(field: str, groups: list[FieldGroup]) -> Section:
    shown = _largest(groups, _GROUPS_SHOWN)
    table = _groups_table("Value", list(map(_group_row, shown)), len(groups))
    return Section([_verdicts(shown), table], f"By {field}")


def breakdowns_in_brief(breakdowns: dict[str, list[FieldGroup]]) -> Table:
    alone = len(breakdowns) == 1
    rows: list[list[Cell]] = [
        [_name(group) if alone else f"{name} {_name(group)}", *_group_row(group)[1:]]
        for name, groups in breakdowns.items()
        for group in _largest(groups, max(1, BRIEF_ROWS // len(breakdowns)))
    ]
    heading = next(iter(breakdowns)) if alone else "Group"
    return _groups_table(heading, rows[:BRIEF_ROWS], sum(map(len, breakdowns.values())))


def _gap_row(name: str, gap: Gap) -> list[Cell]:
    shares = share_of(gap.pairs, gap.solo), share_of(gap.pairs, gap.coop)
    return [name, gap.pairs, *shares, change_in(gap.pairs, gap.gap), PointsRange(gap.interval)]


def _by_difficulty(found: Coordination) -> str:
    if found.by_difficulty:
        unrated = found.overall.pairs - sum(gap.pairs for _, gap in found.by_difficulty)
        return (
            f"Cooperating agents keep {percent(found.retention)} of solo success, over all difficulties"
            " (retention). Difficulty runs from 0 (easiest) to 1 and comes from the task's other solo runs in"
            " the study, never the one compared."
            + (f" Left out for lack of any: {counted(unrated, 'pair')}." * bool(unrated))
        )
    if found.rated_tasks >= FEWEST_TASKS:
        return "There is no split by difficulty: by their other solo runs, all tasks are equally hard."
    return (
        f"A split by difficulty needs at least {FEWEST_TASKS} tasks with a further solo run; the study"
        f" has {found.rated_tasks}. Rating tasks by the very runs compared would bias the gap."
    )


def _coordination(found: Coordination) -> Section:
    rows = [_gap_row("all", found.overall)]
    rows += [_gap_row("{:.1f}-{:.1f}".format(*span), gap) for span, gap in found.by_difficulty]
    note = f"The gap is solo success (the {found.solo_arm}) minus cooperating success."
    table = Table(("Difficulty", *_GAP_COLUMNS), rows, note=rough_note(rows, "pairs", note))
    return Section([table, _by_difficulty(found)], "Coordination gap")


def _needs(detail: Detail) -> Iterator[str]:
    if not detail.interventions:
        yield "mechanisms, steps and cascades need treatment traces that mark interventions"
    if not detail.no_answer:
        yield "the no-answer rate needs no_answer on the runs"
    if not detail.labelled.pairs:
        yield "failure modes need people's completed labels on both traces of a pair"
    if not detail.labelled.judged:
        yield "judged outcomes need people's completed verdicts on interventions"
    if detail.some_solo and not detail.coordination:
        yield "the coordination gap needs a setting of solo throughout one arm and coop throughout the other"


def detail_sections(detail: Detail) -> Iterator[Section]:
    if detail.coordination:
        yield _coordination(detail.coordination)
    yield from (_breakdown(field, groups) for field, groups in detail.by.items())
    if detail.interventions:
        yield _interventions(detail.interventions)
    if detail.no_answer:
        yield _no_answer(detail.no_answer)
    if detail.labelled.pairs:
        yield _modes(detail.labelled)
    if detail.labelled.judged:
        yield _judged(detail.labelled.judged)
    if needs := "; ".join(_needs(detail)):
        yield Section([f"Not shown: {needs}."])
