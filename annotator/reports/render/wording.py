"""Cells and phrases that several reports share."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence

from annotator.model.taxonomies.naming import ModeTitle, mode_title
from annotator.model.text import counted, first_few, one_line
from annotator.reports.render.document import Interval, Number

ATTACH_ADVICE = "give the runs their outcomes and task ids with `annotator import TABLE --attach`"
COMMAND_START = "    annotator "
#: A figure from no more cases than this is marked as rough, and no verdict rests on it.
ANECDOTE = 2


class Naming(str):
    """A sentence that ends in a list of names. `short` has only the first few, for a brief."""

    short: str


def percent(share: float | None, *, rough: bool = False) -> Number:
    return Number(share, 1, percent=True, rough=rough)


def percent_range(bounds: tuple[float, float] | None) -> Interval:
    return Interval(bounds, digits=1, percent=True)


def mean_count(count: float) -> int | Number:
    """A count with ties in it, or a mean over matchings, need not be whole."""
    return count if isinstance(count, int) else Number(count, 1)


def points(change: float) -> str:
    return f"{100 * change:+z.1f}"


def examples(names: Iterable[str], most: int = 3) -> str:
    return first_few([one_line(name, 60) for name in dict.fromkeys(names)], most)


def listed(names: Sequence[str]) -> str:
    """As in a sentence: "ann, bob and cat"."""
    return f"{examples(names[:-1])} and {examples(names[-1:])}" if 1 < len(names) <= 3 else examples(names)


def naming(opening: str, names: Iterable[str], advice: str = "") -> Iterator[str]:
    """Nothing, if there is nothing to name."""
    if every := list(names):
        sentence = Naming(f"{opening}: {', '.join(every)}. {advice}".rstrip())
        sentence.short = f"{opening}: {examples(every, 2)}. {advice}".rstrip()
        yield sentence


def coded(shown: str, in_csv: str) -> ModeTitle:
    """A cell with names for people, where a program reads codes."""
    cell = ModeTitle(shown)
    cell.with_code = in_csv
    return cell


def name_for_code(code: str, names: Mapping[str, str]) -> ModeTitle:
    return coded(mode_title(code, names), code)


def within(collection: str | None, where: Sequence[str] = ()) -> str:
    return f" in {collection}" * (collection is not None) + f" where {' and '.join(where)}" * bool(where)


def command(*words: str, collection: str | None, where: Sequence[str] = ()) -> str:
    narrowing = [] if collection is None else ["--collection", collection]
    narrowing += [word for condition in where for word in ("--where", condition)]
    return COMMAND_START + shlex.join([*words, *narrowing])


def tallied(counts: Mapping[str, int], causes: Mapping[str, tuple[str, str]]) -> list[str]:
    """Each count that is not 0, with its noun and the words that follow it."""
    return [counted(counts[key], noun) + rest for key, (noun, rest) in causes.items() if counts[key]]


def partial_warning(count: int, effect: str) -> Iterator[str]:
    if count:
        yield (
            f"{counted(count, 'review')} did not judge a whole trace, so could mark it but never find it"
            f" clean. {effect}"
        )


def judged_note(count: int) -> Iterator[str]:
    if count:
        yield f"{counted(count, 'outcome was', 'outcomes were')} judged in reviews, not measured."


def tie_warning(ties: Mapping[str, int], names: Mapping[str, str]) -> Iterator[str]:
    modes = (f"{mode_title(mode, names)} ({count:,})" for mode, count in ties.items() if count)
    return naming("Tied traces count as half a case each until they are adjudicated", modes)
