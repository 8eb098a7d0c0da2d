"""What goes wrong most, in one screen."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from annotator.model.text import counted, one_line
from annotator.reports.prevalence.result import Prevalence, Share, Stratum
from annotator.reports.render.brief import WIDTH, fitted
from annotator.reports.render.charts import ROUGH, Ratio
from annotator.reports.render.document import Bar, Block, Cell, Interval, Number, Table, cell_text
from annotator.reports.render.wording import ANECDOTE, command, judged_note, listed, mean_count, tallied

FEWEST_TASKS = 5


def ratio(share: Share | None) -> Ratio:
    return Ratio(share.prevalence, share.count, share.known, share.tasks < FEWEST_TASKS) if share else Ratio()


def groups_of(result: Prevalence, key: str) -> list[tuple[str, Stratum]]:
    """The largest first. An agent to which nothing was put down is left out."""
    return [
        (f"({key} unknown)" if each.name is None else each.name, each)
        for each in result.by[key]
        if key != "agent" or any(share.count for share in each.modes.values())
    ]


def left_out(result: Prevalence) -> str:
    unreviewed = tallied(result.left_out, {"traces": ("trace", " with no completed review that counts")})
    return f"Left out: {', '.join(parts)}." if (parts := unreviewed + result.reviews_left_out) else ""


def next_steps(result: Prevalence) -> Iterator[str]:
    """How to get from a row to its cases, with the commonest mode as the example."""
    for mode in result.found[:1]:
        words = ["find", "--mode", mode, "--agreed"]
        words += [word for name in result.scope.annotators for word in ("--annotator", name)]
        words += [] if result.round is None else ["--round", result.round]
        words += ["--include-models"] * result.scope.include_models
        yield "To list a mode's cases (add --label to open them):"
        yield command(*words, collection=result.collection, where=result.where)


def _commonest(shares: Mapping[str, Share], opening: str, noun: str) -> str:
    most = max(share.count for share in shares.values())
    if most <= ANECDOTE:
        return f"No {noun} stands out yet: none comes up more than {'once' if most <= 1 else 'twice'}."
    leaders = [name for name, share in shares.items() if share.count == most]
    count, known = cell_text(mean_count(most)), shares[leaders[0]].known
    if leaders[1:] or shares[leaders[0]].reason:
        return f"{opening} {listed(leaders)}, in {count} traces{' each' * bool(leaders[1:])}."
    return f"{opening} {leaders[0]}, in {count} of {known:,} traces."


def _answer(result: Prevalence) -> str:
    if faults := {result.title(mode): result.modes[mode] for mode in result.found if mode in result.faults}:
        return _commonest(faults, "What goes wrong most is", "failure mode")
    if result.root_causes and not result.modes:
        return _commonest(result.root_causes, "The root cause most often lies with", "agent")
    return "No failure mode was found." if result.modes else "These reviews give no verdict on any mode."


def _ranking(subject: str, shares: Mapping[str, Share], note: str) -> Table:
    rows: list[list[Cell]] = [
        [
            name,
            mean_count(share.count) if share.reason else ratio(share),
            Bar(share.prevalence),
            Interval(share.interval, digits=0, percent=True),
        ]
        for name, share in shares.items()
    ]
    rough = f" {ROUGH} is from under {FEWEST_TASKS} tasks." * any(ratio(one).rough for one in shares.values())
    return Table([subject, "Traces", "", "95% interval"], rows, note=(note + rough).strip())


def _grid(result: Prevalence, key: str, titles: Mapping[str, str], note: str) -> Table:
    """Counts give way to make room for more groups, and then the smallest groups do."""
    groups = groups_of(result, key)
    names = [one_line(name, 24) for name, _ in groups]
    ratios = [[ratio(group.modes.get(mode)) for mode in titles] for _, group in groups]
    shares = [[Number(r.share, 0, True, r.rough or 0 < r.count <= ANECDOTE) for r in own] for own in ratios]
    room = WIDTH - max(map(len, titles.values()))
    layouts: list[Sequence[Sequence[Cell]]] = [ratios, shares]
    for columns in layouts:
        widths = (
            2 + max(len(name), *map(len, map(str, own))) for name, own in zip(names, columns, strict=True)
        )
        if (across := max(2, sum(edge <= room for edge in accumulate(widths)))) >= len(groups):
            break
    rows: list[list[Cell]] = [
        [title, *(own[at] for own in columns[:across])] for at, title in enumerate(titles.values())
    ]
    notes = [note, f"Traces by {key}; {ROUGH} is rough."]
    notes += [f"The largest {across} of {len(groups):,} groups."] * (across < len(groups))
    notes += judged_note(result.judged_outcomes * (key == "outcome"))
    notes += [f"--full also goes by {listed(result.asked[1:])}."] * bool(result.asked[1:])
    return Table(["Mode", *names[:across]], rows, note=" ".join(notes).strip())


def brief(result: Prevalence, title: str) -> list[Block]:
    titles = {
        mode: result.title(mode) + " (no failure)" * (mode not in result.faults) for mode in result.found
    }
    absent = len(result.modes) - len(titles)
    note = f"{counted(absent, 'other mode was', 'other modes were')} not found." * bool(absent)
    gridded = bool(titles and result.asked and groups_of(result, result.asked[0]))
    if not result.modes:
        table = _ranking(
            "Root cause", result.root_causes, "Each share is of the traces that the agent is in."
        )
    elif gridded:
        table = _grid(result, result.asked[0], titles, note)
    else:
        table = _ranking("Mode", {name: result.modes[mode] for mode, name in titles.items()}, note)
    source = f"The labels are by {listed(result.annotators)}, on {counted(result.traces, 'trace')}."
    if result.asked and not gridded:
        source += f" No mode was found for any {result.asked[0]}."
    blocks: list[Block] = [f"{_answer(result)} {source}", table, *result.warnings, left_out(result)]
    if result.judges and not result.scope.include_models:
        blocks.append(f"For a model's corrected rates, add --judge {shlex.quote(result.judges[0])}.")
    blocks += next_steps(result)
    return fitted(title, blocks, "mode" if result.modes else "agent")
