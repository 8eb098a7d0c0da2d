"""What goes wrong most, in one screen."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from annotator.model.text import counted, one_line
from annotator.reports.prevalence.result import FEWEST_TASKS, Prevalence, Share, Stratum
from annotator.reports.render.brief import WIDTH, fitted
from annotator.reports.render.charts import ROUGH, Ratio
from annotator.reports.render.document import Bar, Block, Cell, Interval, Number, Table
from annotator.reports.render.wording import ANECDOTE, command, judged_note, listed, mean_count, tallied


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


def _agreed(share: Share) -> int:
    """Its count without the ties, which are half a case each."""
    return round(share.count - share.ties / 2)


def _is_disputed(result: Prevalence) -> bool:
    """Whether the commonest mode has ties, or people agree only on the kind of failure."""
    if result.found:
        return bool(result.modes[result.found[0]].ties)
    return any(share.count for share in result.categories.values())


def next_steps(result: Prevalence) -> Iterator[str]:
    """How to get from a row to its cases, with the first row as the example."""
    if _is_disputed(result) and not result.scope.include_models and result.round is None:
        yield "To settle what the annotators dispute:"
        yield command("adjudicate", collection=result.collection, where=result.where)
    if goes_by_root_causes(result):
        whose, sought = "an agent's root causes", ["--root-cause", next(iter(result.root_causes))]
    elif mode := next((each for each in result.found if _agreed(result.modes[each])), None):
        whose, sought = "a mode's cases", ["--mode", mode]
    else:
        return
    words = ["find", *sought, "--agreed"]
    words += [word for name in result.scope.annotators for word in ("--annotator", name)]
    words += [] if result.round is None else ["--round", result.round]
    words += ["--include-models"] * result.scope.include_models
    yield f"To list {whose} (add --label to open them):"
    yield command(*words, collection=result.collection, where=result.where)


def _in_traces(share: Share, of: str = "traces") -> str:
    cases = (
        counted(_agreed(share), "trace") if share.reason else f"{_agreed(share):,} of {share.known:,} {of}"
    )
    return f"in {cases}" + f", and tied in {share.ties:,} more" * bool(share.ties)


def goes_by_root_causes(result: Prevalence) -> bool:
    """Published labels may have nothing else, and a review or two with modes must not hide them."""
    most = max((share.count for share in result.root_causes.values()), default=0)
    known = max((share.known for share in result.modes.values()), default=0)
    return bool(most) and (not known or (known <= ANECDOTE < most and not result.asked))


def _root_cause_answer(shares: Mapping[str, Share]) -> str:
    most = max(share.count for share in shares.values())
    leaders = [name for name, share in shares.items() if share.count == most]
    if most <= ANECDOTE:
        return "No agent stands out yet: none has the root cause more than twice."
    where = _in_traces(shares[leaders[0]], "traces that it is in")
    return f"The root cause most often lies with {listed(leaders)}" + (
        f", {where}." if not leaders[1:] else "."
    )


def answer(result: Prevalence) -> str:
    if goes_by_root_causes(result):
        return _root_cause_answer(result.root_causes)
    if not result.modes:
        return "These reviews give no verdict on any mode."
    if not (faults := [mode for mode in result.found if mode in result.faults]):
        return f"No failure mode {'has a majority' if result.annotators[1:] else 'was found'}."
    leaders = [mode for mode in faults if result.standing(mode) == result.standing(faults[0])]
    shares = [result.modes[mode] for mode in leaders]
    if max(map(_agreed, shares)) <= ANECDOTE:
        best = f": {result.title(faults[0])} is agreed {_in_traces(shares[0])}"
        return (
            f"No failure mode stands out yet{best if shares[0].ties else ': none comes up more than twice'}."
        )
    where = {_in_traces(share) for share in shares}
    cases = f", {'each ' * bool(leaders[1:])}{where.pop()}" if len(where) == 1 else ""
    return f"What goes wrong most is {listed([result.title(mode) for mode in leaders])}{cases}."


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


def row_name(result: Prevalence, mode: str) -> str:
    remark = " (no failure)" * (mode not in result.faults) + " (to recheck)" * (mode in result.unchecked)
    return result.title(mode) + remark


def brief(result: Prevalence, title: str) -> list[Block]:
    titles = {mode: row_name(result, mode) for mode in result.found}
    absent = len(result.modes) - len(titles)
    note = f"{counted(absent, 'other mode was', 'other modes were')} not found." * bool(absent)
    gridded = bool(titles and result.asked and groups_of(result, result.asked[0]))
    by_causes = goes_by_root_causes(result)
    if by_causes or not result.modes:
        table = _ranking(
            "Root cause", result.root_causes, "Each share is of the traces that the agent is in."
        )
    elif gridded:
        table = _grid(result, result.asked[0], titles, note)
    else:
        table = _ranking("Mode", {name: result.modes[mode] for mode, name in titles.items()}, note)
    source = f"The labels are by {listed(result.annotators)}, on {counted(result.traces, 'trace')}."
    if result.asked and result.modes and not gridded:
        source += f" No mode was found for any {result.asked[0]}."
    blocks: list[Block] = [f"{answer(result)} {source}", table, *result.warnings, left_out(result)]
    if result.judges and not result.scope.include_models:
        blocks.append(f"For a model's corrected rates, add --judge {shlex.quote(result.judges[0])}.")
    blocks += next_steps(result)
    return fitted(title, blocks, "agent" if by_causes else "mode")
