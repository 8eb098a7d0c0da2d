"""A comparison's detail, as sections of its report."""

from collections.abc import Iterator, Sequence

from annotator.model.text import counted, one_line
from annotator.reports.comparison.detail.coordination import FEWEST_TASKS, Coordination, Gap
from annotator.reports.comparison.detail.groups import FieldGroup, Subgroup
from annotator.reports.comparison.detail.interventions import CASCADE, EARLY, InterventionCounts, NoAnswers
from annotator.reports.comparison.detail.labels import Judged, Labelled
from annotator.reports.comparison.detail.measure import Detail
from annotator.reports.render.document import Block, Cell, Number, Section, Table
from annotator.reports.render.wording import mean_count, percent, percent_range
from annotator.stats.paired import Cells

_GROUP_COLUMNS = ("Pairs", "Recovered", "Disrupted", "Net effect", "95% interval")
_GAP_COLUMNS = ("Pairs", "Solo", "Cooperating", "Gap", "95% interval")
_GROUPS_SHOWN = 30


def _name(group: Subgroup) -> str:
    return "(none)" if group.value is None else one_line(group.value, 60)


def _group_row(group: Subgroup) -> list[Cell]:
    counts = group.pairs, mean_count(group.cells.recovered), mean_count(group.cells.disrupted)
    return [_name(group), *counts, percent(group.net_effect), percent_range(group.interval)]


def _early_harm(found: InterventionCounts) -> str:
    if not found.disrupted:
        return "No pair with a treatment trace was disrupted."
    early = next((each.cells for each in found.by_first_step if each.value == EARLY), Cells(0, 0, 0, 0))
    return (
        f"{percent(found.early_harm_share)} of the harm ({early.disrupted:,} of"
        f" {counted(found.disrupted, 'disrupted pair')}) follows a first intervention at steps 0-1,"
        f" which is where it came in {early.pairs:,} of the {counted(found.fired, 'run')} that had one."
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
        " and do not show cause. Flips where it never fired are noise."
    )
    cascades = found.cascades.pairs if found.cascades else 0
    blocks: list[Block] = [
        _early_harm(found),
        f"Cascades ({CASCADE} or more interventions in a run): {cascades:,} of those {found.fired:,}.",
        Table(("Split", "Group", *_GROUP_COLUMNS), rows, grouped=True, note=note),
    ]
    if found.no_trace:
        blocks.append(f"Left out here: {counted(found.no_trace, 'pair')} with no treatment trace.")
    return Section(blocks, "Where it intervened")


def _no_answer(arms: dict[str, NoAnswers]) -> Section:
    columns = ["Arm", "No answer", "Answered", "Unknown", "Rate"]
    rows: list[list[Cell]] = [
        [name, arm.no_answer, arm.answered, arm.unknown, percent(arm.rate)] for name, arm in arms.items()
    ]
    note = ""
    if any(arm.unknown for arm in arms.values()):
        columns.append("Possible range")
        rows = [[*row, percent_range(arm.bounds)] for row, arm in zip(rows, arms.values(), strict=True)]
        note = (
            "The rate is of the runs that say, and needs one known to have answered."
            " The range allows for the unknown runs going either way."
        )
    return Section([Table(columns, rows, note=note)], "Runs with no answer")


def _modes(labelled: Labelled) -> Section:
    heading, pairs = "Failure modes", counted(labelled.pairs, "pair")
    if not labelled.modes:
        return Section([f"No failure mode was found in the {pairs} labelled on both sides."], heading)
    rows: list[list[Cell]] = [
        [f"{each.mode} {each.name}", each.pairs, each.recovered, each.introduced, each.in_both]
        for each in labelled.modes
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
        "Interventions by annotators' consensus (rows) and by their pair's measured cell (columns)."
        " A run can have several. Judged outcomes count in no other figure."
    )
    return Section([Table(columns, rows, note=note)], "Judged against measured")


def _verdicts(groups: list[FieldGroup]) -> str:
    decided = [f"{each.verdict} for {_name(each)}" for each in groups if each.verdict != "inconclusive"]
    if not decided:
        return "Every group shown is inconclusive on its own."
    return f"Taking each group on its own, it {'; '.join(decided)}."


def _breakdown(field: str, groups: list[FieldGroup]) -> Section:
    largest = {group.value for group in sorted(groups, key=lambda group: -group.pairs)[:_GROUPS_SHOWN]}
    shown = [group for group in groups if group.value in largest]
    rows = [_group_row(group) for group in shown]
    note = "Subgroups are not corrected for multiplicity: among many, some will help or harm by chance."
    if any("→" in (group.value or "") for group in groups):
        note += " A pair whose runs differ in the field is under baseline → treatment."
    if len(groups) > len(rows):
        note += f" These are the {len(rows)} largest of {len(groups):,} groups."
    return Section([_verdicts(shown), Table(("Value", *_GROUP_COLUMNS), rows, note=note)], f"By {field}")


def _gap_row(name: str, gap: Gap) -> list[Cell]:
    return [name, gap.pairs, *map(percent, (gap.solo, gap.coop, gap.gap)), percent_range(gap.interval)]


def _by_difficulty(found: Coordination) -> str:
    if found.by_difficulty:
        unrated = found.overall.pairs - sum(gap.pairs for _, gap in found.by_difficulty)
        return (
            f"Retention is {Number(found.retention)}: the area under the cooperating curve over the solo one."
            " Difficulty runs from 0 (easiest) to 1 and comes from the task's other solo runs in the study,"
            " never the one compared."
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
    table = Table(("Difficulty", *_GAP_COLUMNS), rows, note=note)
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
