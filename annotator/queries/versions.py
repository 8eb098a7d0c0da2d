"""Which traces have been overtaken by a later version. Imports, reports and `labels carry` all ask here."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from itertools import combinations, islice

from annotator.model.text import counted, first_few, one_line, short_id
from annotator.model.traces.growth import align, turn_of
from annotator.model.traces.versions import Evidence, candidates, is_other_half
from annotator.store.database import Database
from annotator.store.traces.namesakes import attempts_differ, is_live, namesakes, share_collection
from annotator.store.traces.replaced import latest_version, replacements, unsettled
from annotator.store.traces.traces import load_trace

#: How many steps a report compares, for versions that no import has noted: merged ones, say.
_STEPS_FOR_A_REPORT = 10_000
_EXAMPLES = 3


def _version_pairs(db: Database, since: int, steps: int | None) -> Iterator[tuple[str, str, bool]]:
    """The ids of an earlier and a later version, and whether more than their words says so."""
    load = lru_cache(maxsize=16)(partial(load_trace, db))
    for group in namesakes(db, since, steps):
        for first, second in candidates(map(load, group)):
            pair = group[first], group[second]
            if attempts_differ(db, *pair):
                continue
            shared = share_collection(db, *pair)
            # Where each could be the other mended, it is the one imported later.
            for old, new in (pair, pair[::-1]):
                evidence = Evidence(align(load(old), load(new)))
                if evidence.is_version(same_collection=shared):
                    yield old, new, evidence.same_recording or bool(turn_of(load(old), load(new)))
                    break


def find_versions(db: Database, since: int = 0, steps: int | None = None) -> dict[str, str]:
    """The id of each earlier version's latest, from reading the `namesakes`."""
    found, by_words = dict[str, str](), defaultdict(set)
    for old, new, sure in _version_pairs(db, since, steps):
        if latest_version(new, found) != old:
            found[old] = new
            if not sure:
                by_words[old].add(new)
    # What two different runs open with may as well be a third.
    for old, later in by_words.items():
        latest = {latest_version(new, found) for new in later}
        if any(share_collection(db, *pair) for pair in combinations(latest, 2)):
            del found[old]
    return {old: latest_version(old, found) for old in found}


def noted_versions(db: Database) -> dict[str, str]:
    """Those that an import or a carry has recorded, and that are still to be carried."""
    replaced = replacements(db) if (waiting := unsettled(db)) else {}
    return {old: new for old in waiting if is_live(db, new := latest_version(old, replaced)) and new != old}


def lookalike_warnings(
    db: Database, since: int, versions: Mapping[str, str], was_there: Callable[[str], bool]
) -> Iterator[str]:
    """Of new traces that are part of an earlier one, or nearly the same as one but may be another run."""
    pairs, halves = {}, {}
    for *others, new in namesakes(db, since, _STEPS_FOR_A_REPORT):
        if was_there(new) or new in versions:
            continue
        for old in others[-_EXAMPLES:]:
            if not was_there(old) or old in versions:
                continue
            one, other = load_trace(db, old), load_trace(db, new)
            if one.source_id and one.source_id == other.source_id and is_other_half(one, other):
                halves[new] = one.name
            elif share_collection(db, old, new) and Evidence(align(one, other)).resembles:
                pairs[new] = old
    if halves:
        yield (
            f"the study has other spans of {counted(len(halves), 'new trace')}: {first_few(halves.values())}."
            " Each part counts as a run until you import their files in one command, and then run"
            " `annotator labels carry`"
        )
    for new, old in islice(pairs.items(), _EXAMPLES):
        yield (
            f"{_name(db, new)} is much like a trace of that name in the study, but may be another run,"
            f" so both count. If it is a correction, run:"
            f" annotator labels carry {short_id(old)} {short_id(new)}"
        )
    if len(pairs) > _EXAMPLES:
        yield "more new traces are much like their namesakes; `annotator traces` lists their ids"


def _name(db: Database, trace: str) -> str:
    return one_line(load_trace(db, trace, []).name, 40)


def version_warnings(db: Database, found: Mapping[str, str] | None = None) -> Iterator[str]:
    """What to say of the versions just `found`, and of all that are noted or quick to find."""
    versions = {**find_versions(db, steps=_STEPS_FOR_A_REPORT), **noted_versions(db), **(found or {})}

    def listed(olds: list[str]) -> str:
        return first_few(
            f"{_name(db, old)} ({short_id(old)} to {short_id(versions[old])})" for old in sorted(olds)
        )

    live = {old: is_live(db, old) for old in versions}
    if both := [old for old in versions if live[old]]:
        yield (
            f"{counted(len(both), 'trace')} grew or changed: {listed(both)}. Figures and exports count both"
            " versions until `annotator labels carry` carries any labels and retires the earlier one"
        )
    if late := [old for old in versions if not live[old]]:
        yield (
            f"{counted(len(late), 'retired trace')} got labels after retirement: {listed(late)}."
            " They count in no figure until you run `annotator labels carry`"
        )
