"""Prevalence in words, tables and charts."""

from collections.abc import Iterator, Sequence
from itertools import chain

from annotator.model.taxonomies.naming import mode_title
from annotator.model.text import counted, one_line
from annotator.reports.prevalence.result import PARTS, Prevalence, Share, Stratum
from annotator.reports.render.charts import ROUGH, UNDEFINED, Estimate, HeatMap, IntervalChart, Ratio
from annotator.reports.render.document import Bar, Block, Cell, Document, Interval, Number, Section, Table
from annotator.reports.render.wording import (
    command,
    judged_note,
    mean_count,
    percent,
    tallied,
    within,
)

_SHARE_COLUMNS = ["Traces", "Of", "Share", "", "95% interval"]
_MOST_PAIRS = 10
_MOST_AGENTS = 15
_MOST_SERIES = 5
_MOST_GROUPS = 12
_FEWEST_TASKS = 5
#: The characters that a page has left beside the modes' names.
_GRID_WIDTH = 56
_FIFTHS = [f"{100 * part // PARTS}–{100 * (part + 1) // PARTS}%" for part in range(PARTS)]


def _share_cells(share: Share) -> list[Cell]:
    interval = Interval(share.interval, digits=0, percent=True)
    return [mean_count(share.count), share.known, percent(share.prevalence), Bar(share.prevalence), interval]


def _estimate(label: str, share: Share, series: str = "") -> Estimate:
    return Estimate(label, share.prevalence, share.interval, series)


def _method(result: Prevalence) -> str:
    shares = [*result.modes.values(), *result.root_causes.values()]
    if any(share.tasks < share.known for share in shares):
        return "Intervals are Wilson's, widened where several traces are runs of one task."
    return "Intervals are Wilson's, over traces."


def overview_section(result: Prevalence, heading: str = "") -> Section:
    if not result.traces:
        return Section(["No figures yet: prevalence needs a completed review."], heading)
    opening = f"From the consensus of {', '.join(result.annotators)} on {counted(result.traces, 'trace')}."
    estimates = [
        _estimate(mode_title(mode, result.mode_names), share)
        for mode, share in result.modes.items()
        if share.count and not share.reason
    ]
    chart = IntervalChart("Prevalence of each mode", "Share of traces", estimates, percent=True)
    rows = [
        [level, mode_title(code, names), *_share_cells(share)]
        for level, shares, names in (
            ("Categories", result.categories, result.category_names),
            ("Modes", result.modes, result.mode_names),
        )
        for code, share in shares.items()
    ]
    note = f"Traces counts those that have it; Of, those where it is known either way. {_method(result)}"
    table = Table(["Level", "Mode", *_SHARE_COLUMNS], rows, grouped=True, note=note)
    shown = table if rows else "These reviews give no verdict on any mode."
    return Section([opening, *result.warnings, chart, shown], heading)


def _ratio(share: Share | None) -> Ratio:
    return (
        Ratio(share.prevalence, share.count, share.known, share.tasks < _FEWEST_TASKS) if share else Ratio()
    )


def _grid(result: Prevalence, key: str, groups: Sequence[tuple[str, Stratum]]) -> Iterator[Block]:
    """Mode by group, in as many tables as it takes to fit a page."""
    modes = [mode for mode, share in result.modes.items() if share.count]
    modes.sort(key=lambda mode: -result.modes[mode].count)
    titles, names = (
        [mode_title(mode, result.mode_names) for mode in modes],
        [one_line(name, 40) for name, _ in groups],
    )
    cells = [[_ratio(each.modes.get(mode)) for _, each in groups] for mode in modes]
    unshaded = f" ({ROUGH}: under {_FEWEST_TASKS} tasks, not shaded)" * any(
        each.rough for each in chain(*cells)
    )
    yield HeatMap(f"Modes by {key}", titles, names, cells, column_axis=key + unshaded)
    note = (
        f"The share of traces with the mode, of those where it is known. {ROUGH} marks a share of fewer than"
        f" {_FEWEST_TASKS} tasks, and {UNDEFINED} is unknown."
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
        return [mode for mode in stratum.modes if (stratum if key == "agent" else result).modes[mode].count]

    every = [(f"({key} unknown)" if each.name is None else each.name, each) for each in result.by[key]]
    every = [(name, each) for name, each in every if key != "agent" or listed(each)]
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
        estimates = [
            _estimate(mode_title(mode, result.mode_names), share, name)
            for name, mode, share in sorted(shown, key=lambda item: list(result.mode_names).index(item[1]))
        ]
        blocks.append(IntervalChart(f"Prevalence by {key}", "Share of traces", estimates, percent=True))
    rows = [[name, mode_title(mode, result.mode_names), *_share_cells(share)] for name, mode, share in shown]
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
    titles = [mode_title(mode, result.mode_names) for mode in result.position]
    counts = [places.steps_by_fifth for places in result.position.values()]
    rows: list[list[Cell]] = [
        [title, *places.steps_by_fifth, Number(places.median_first, 0, percent=True)]
        for title, places in zip(titles, result.position.values(), strict=True)
    ]
    note = "Marked steps in each fifth of the run. First is the median place of a trace's first such step."
    chart = HeatMap("Marked steps", titles, _FIFTHS, counts, column_axis="Part of the run")
    return Section([chart, Table(["Mode", *_FIFTHS, "First"], rows, note=note)], "Where in a run")


def _together(result: Prevalence) -> Section:
    rows: list[list[Cell]] = [
        [*pair.modes, pair.both, Number(pair.expected, 1), pair.either, pair.known, Number(pair.phi)]
        for pair in result.together[:_MOST_PAIRS]
    ]
    note = (
        "Traces, of those where both modes are known. Expected is Both if they were unrelated; phi is their"
        " correlation, from -1 to 1."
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
            mode_title(mode, result.mode_names),
            each.linked,
            Number(each.median_distance, 1),
            percent(each.other_agent / each.linked),
        ]
        for mode, each in result.causes.items()
    ]
    note = (
        "Labels on steps that are linked to a cause; the median number of steps back to it; and how often it"
        " is another agent's step."
    )
    return Section([Table(["Mode", "Linked", "Distance", "Other agent"], rows, note=note)], "Causes")


def _leads(result: Prevalence, flat: bool) -> Section:
    links: dict[tuple[str, str], int] = {
        (
            mode_title(each.cause, result.mode_names) if each.cause else "(no mode)",
            mode_title(each.mode, result.mode_names),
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


def _cases(result: Prevalence) -> list[str]:
    """How to get from a row to its cases, with the commonest mode as the example."""
    if not (found := [mode for mode, share in result.modes.items() if share.count]):
        return []
    words = ["find", "--mode", max(found, key=lambda mode: result.modes[mode].count), "--agreed"]
    words += [word for name in result.scope.annotators for word in ("--annotator", name)]
    words += [] if result.round is None else ["--round", result.round]
    words += ["--include-models"] * result.scope.include_models
    return [
        "To list a mode's cases (add --label to open them):",
        command(*words, collection=result.collection, where=result.where),
    ]


def document(result: Prevalence, flat: bool = False) -> Document:
    """A `flat` one is for programs: it cuts no breakdown short, and lays none out as a grid."""
    sections = [
        Section([*overview_section(result).blocks, *_cases(result)]),
        *(_breakdown(result, key, flat) for key in result.asked if result.traces),
        _places(result),
        _together(result),
        _root_causes(result),
        _causes(result),
        _leads(result, flat),
    ]
    unreviewed = tallied(result.left_out, {"traces": ("trace", " with no completed review that counts")})
    if left_out := unreviewed + result.reviews_left_out:
        sections.append(Section([f"{', '.join(left_out)}."], "Left out"))
    if result.judges:
        commands = [
            command("stats", "--judge", name, collection=result.collection, where=result.where)
            for name in result.judges
        ]
        sections.append(Section(["For a model's rates, corrected by a random human sample:", *commands]))
    round = "" if result.round is None else f", by the reviews of round {result.round}"
    return Document(f"What went wrong{within(result.collection, result.where)}{round}", sections)
