"""Prevalence in words, tables and charts."""

from collections.abc import Iterator, Sequence
from itertools import chain

from annotator.model.taxonomies.naming import mode_title
from annotator.model.text import counted, one_line
from annotator.reports.prevalence.brief import brief, groups_of, left_out, next_steps, ratio
from annotator.reports.prevalence.result import FEWEST_TASKS, PARTS, Prevalence, Share, Stratum
from annotator.reports.render.charts import ROUGH, UNDEFINED, Estimate, HeatMap, IntervalChart
from annotator.reports.render.document import Bar, Block, Cell, Document, Interval, Number, Section, Table
from annotator.reports.render.wording import (
    ANECDOTE,
    command,
    judged_note,
    mean_count,
    name_for_code,
    percent,
    within,
)

_SHARE_COLUMNS = ["Traces", "Of", "Share", "", "95% interval"]
_MOST_PAIRS = 10
_MOST_AGENTS = 15
_MOST_SERIES = 5
_MOST_GROUPS = 12
#: The characters that a page has left beside the modes' names.
_GRID_WIDTH = 56
_ROUGH = f"{ROUGH} marks a figure from one or two cases."
_FIFTHS = [f"{100 * part // PARTS}–{100 * (part + 1) // PARTS}%" for part in range(PARTS)]


def _share_cells(share: Share) -> list[Cell]:
    interval = Interval(share.interval, digits=0, percent=True)
    shown = percent(share.prevalence, rough=share.tasks < FEWEST_TASKS)
    return [mean_count(share.count), share.known, shown, Bar(share.prevalence), interval]


def _estimate(label: str, share: Share, series: str = "") -> Estimate:
    return Estimate(label, share.prevalence, share.interval, series)


def _method(result: Prevalence) -> str:
    shares = [*result.modes.values(), *result.root_causes.values()]
    widened = ", widened where several traces are runs of one task" * any(
        one.tasks < one.known for one in shares
    )
    return f"Intervals are Wilson's{widened}. {ROUGH} marks a share of fewer than {FEWEST_TASKS} tasks."


def overview_section(result: Prevalence, heading: str = "") -> Section:
    if not result.traces:
        return Section(
            ["No figures yet: they need a completed review, which `annotator label` makes."], heading
        )
    opening = f"From the consensus of {', '.join(result.annotators)} on {counted(result.traces, 'trace')}."
    estimates = [
        _estimate(result.title(mode), share)
        for mode in result.found
        if not (share := result.modes[mode]).reason
    ]
    chart = IntervalChart("Prevalence of each mode", "Share of traces", estimates, percent=True)
    categories = sorted(result.categories, key=lambda code: -result.categories[code].count)
    rows = [
        [level, mode_title(code, names), *_share_cells(shares[code])]
        for level, shares, names, order in (
            ("Categories", result.categories, result.category_names, categories),
            ("Modes", result.modes, result.mode_names, result.ranked),
        )
        for code in order
    ]
    note = f"Traces counts those that have it; Of, those where it is known either way. {_method(result)}"
    table = Table(["Level", "Mode", *_SHARE_COLUMNS], rows, grouped=True, note=note)
    shown = table if rows else "These reviews give no verdict on any mode."
    return Section([opening, *result.warnings, chart, shown], heading)


def _grid(result: Prevalence, key: str, groups: Sequence[tuple[str, Stratum]]) -> Iterator[Block]:
    """Mode by group, in as many tables as it takes to fit a page."""
    titles, names = list(map(result.title, result.found)), [one_line(name, 40) for name, _ in groups]
    cells = [[ratio(each.modes.get(mode)) for _, each in groups] for mode in result.found]
    unshaded = f" ({ROUGH}: under {FEWEST_TASKS} tasks, not shaded)" * any(
        each.rough for each in chain(*cells)
    )
    yield HeatMap(f"Modes by {key}", titles, names, cells, column_axis=key + unshaded)
    note = (
        f"The share of traces with the mode, of those where it is known. {ROUGH} marks a share of fewer than"
        f" {FEWEST_TASKS} tasks, and {UNDEFINED} is unknown."
    )
    across = max(1, _GRID_WIDTH // (2 + max(len(str(each)) for each in chain(names, *cells))))
    for at in range(0, len(names), across):
        rows: list[list[Cell]] = [
            [title, *row[at : at + across]] for title, row in zip(titles, cells, strict=True)
        ]
        yield Table(["Mode", *names[at : at + across]], rows, note=note * (at + across >= len(names)))


def _breakdown(result: Prevalence, key: str, flat: bool) -> Section:
    def listed(stratum: Stratum) -> list[str]:
        # Most agents have nothing to do with most modes.
        modes = (mode for mode in result.ranked if mode in stratum.modes)
        return [mode for mode in modes if (stratum if key == "agent" else result).modes[mode].count]

    every = groups_of(result, key)
    groups = every if flat else every[:_MOST_GROUPS]
    shown = [(name, mode, each.modes[mode]) for name, each in groups for mode in listed(each)]
    heading, blocks = f"By {key}", list[Block]()
    if len(groups) < len(every):
        blocks.append(
            f"{len(groups)} of {len(every):,} groups, the largest named ones; --csv and --json have them all."
        )
    if not shown:
        return Section([*blocks, f"No mode was found for any {key}."], heading)
    if len(groups) > 1 and not flat:
        blocks += _grid(result, key, groups)
    if 1 < len(groups) <= _MOST_SERIES:
        order = result.ranked
        estimates = [
            _estimate(result.title(mode), share, name)
            for name, mode, share in sorted(shown, key=lambda item: order.index(item[1]))
        ]
        blocks.append(IntervalChart(f"Prevalence by {key}", "Share of traces", estimates, percent=True))
    rows = [[name, result.title(mode), *_share_cells(share)] for name, mode, share in shown]
    note = "Modes that were found in no trace are not listed."
    if key == "outcome":
        note = " ".join([note, *judged_note(result.judged_outcomes)])
    if key == "agent":
        note = (
            "The agent is the one blamed, else the speaker of the step. Of counts the traces that it takes"
            " part in. Only the modes put down to it are listed."
        )
    table = Table([key.capitalize(), "Mode", *_SHARE_COLUMNS], rows, grouped=True, note=note)
    return Section([*blocks, table], heading)


def _places(result: Prevalence) -> Section:
    places = {result.title(mode): result.position[mode] for mode in result.ranked if mode in result.position}
    titles, counts = list(places), [each.steps_by_fifth for each in places.values()]
    rows: list[list[Cell]] = [
        [title, *each.steps_by_fifth, Number(each.median_first, 0, True, each.traces <= ANECDOTE)]
        for title, each in places.items()
    ]
    note = (
        f"Marked steps in each fifth of the run. First is how far in it usually starts (the median). {_ROUGH}"
    )
    chart = HeatMap("Marked steps", titles, _FIFTHS, counts, column_axis="Part of the run")
    return Section([chart, Table(["Mode", *_FIFTHS, "First"], rows, note=note)], "Where in a run")


def _together(result: Prevalence) -> Section:
    rows: list[list[Cell]] = [
        [
            *(name_for_code(mode, result.mode_names) for mode in pair.modes),
            *(pair.both, Number(pair.expected, 1), pair.either, pair.known),
            Number(pair.phi, rough=pair.both <= ANECDOTE),
        ]
        for pair in result.together[:_MOST_PAIRS]
    ]
    note = (
        "Counts of traces, of those where both modes are known. Expected is how many would have both by"
        f" chance; phi is their correlation, from -1 to 1. {_ROUGH}"
    )
    if len(result.together) > _MOST_PAIRS:
        note += f" The {_MOST_PAIRS} most frequent of {len(result.together):,} pairs."
    columns = ["Mode", "With", "Both", "Expected", "Either", "Of", "Phi"]
    return Section([Table(columns, rows, note=note)], "Which occur together")


def _root_causes(result: Prevalence) -> Section:
    rows = [[agent, *_share_cells(share)] for agent, share in result.root_causes.items()]
    note = f"Of counts the traces with an agreed root cause that the agent takes part in. {_method(result)}"
    if len(rows) > _MOST_AGENTS:
        note += f" The {_MOST_AGENTS} most often named of {len(rows):,} agents."
    return Section(
        [Table(["Agent", *_SHARE_COLUMNS], rows[:_MOST_AGENTS], note=note)], "Root causes by agent"
    )


def _causes(result: Prevalence) -> Section:
    rows: list[list[Cell]] = [
        [
            result.title(mode),
            each.linked,
            Number(each.median_distance, 1, rough=each.linked <= ANECDOTE),
            percent(each.other_agent / each.linked, rough=each.linked <= ANECDOTE),
        ]
        for mode, each in result.causes.items()
    ]
    note = (
        "Labels on steps that are linked to a cause; the median number of steps back to it; and how often it"
        f" is another agent's step. {_ROUGH}"
    )
    return Section([Table(["Mode", "Linked", "Distance", "Other agent"], rows, note=note)], "Causes")


def _leads(result: Prevalence, flat: bool) -> Section:
    links: dict[tuple[str, str], int] = {
        (
            result.title(each.cause) if each.cause else "(no mode)",
            result.title(each.mode),
        ): each.links
        for each in result.leads
    }
    causes, modes = (list(dict.fromkeys(pair[side] for pair in links)) for side in (0, 1))
    counts = [[links.get((cause, mode), 0) for mode in modes] for cause in causes]
    chart = HeatMap("Which modes lead to which", causes, modes, counts, "On the causing step", "Led to")
    note = (
        "These count the links that annotators made, and are no measure of causation. A link from a step"
        " with several agreed modes counts for each."
    )
    rows: list[list[Cell]] = [[*pair, count] for pair, count in links.items()]
    if len(rows) > _MOST_PAIRS and not flat:
        note += f" The {_MOST_PAIRS} most frequent of {len(rows):,} pairs."
        del rows[_MOST_PAIRS:]
    return Section([chart, Table(["Cause", "Led to", "Links"], rows, note=note)], chart.title)


def document(result: Prevalence, flat: bool = False) -> Document:
    """A `flat` one is for programs: it cuts no breakdown short, and lays none out as a grid."""
    sections = [
        Section([*overview_section(result).blocks, *next_steps(result)]),
        *(_breakdown(result, key, flat) for key in result.asked if result.traces),
        _places(result),
        _together(result),
        _root_causes(result),
        _causes(result),
        _leads(result, flat),
        Section([left_out(result)]),
    ]
    if result.judges:
        commands = [
            command("stats", "--judge", name, collection=result.collection, where=result.where)
            for name in result.judges
        ]
        sections.append(Section(["For a model's rates, corrected by a random human sample:", *commands]))
    round = "" if result.round is None else f", by the reviews of round {result.round}"
    title = f"What went wrong{within(result.collection, result.where)}{round}"
    return Document(title, sections, brief=brief(result, title) if result.traces else ())
