"""How the versions of one taxonomy follow each other, and what becomes of their modes."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from annotator.model.taxonomies.taxonomy import Taxonomy
from annotator.model.text import simplified


@dataclass(frozen=True, slots=True)
class Reading:
    """One version's modes as the latest version has them."""

    #: The current code for each old one, or None if the mode is retired.
    codes: dict[str, str | None]
    #: The current modes that the old version covers in full. The rest are new, or took in a new mode.
    covered: frozenset[str]
    #: False if no chain of `previous` leads from the latest version to this one.
    declared: bool = True


def lineage(last: Taxonomy, versions: Iterable[Taxonomy]) -> list[Taxonomy]:
    """A version and those it descends from, oldest first."""
    others = {each.version: each for each in versions if each.version != last.version}
    chain = [last]
    while chain[0].previous in others:
        chain.insert(0, others.pop(chain[0].previous))
    return chain


def in_order(versions: list[Taxonomy]) -> list[Taxonomy]:
    """Oldest first, whatever order they came in. Where merged studies branch, the longer branch is last."""
    return sorted(versions, key=lambda each: (len(lineage(each, versions)), len(each.version), each.version))


def _unchanged(old: Taxonomy, new: Taxonomy) -> dict[str, str | None]:
    names = {mode.code: simplified(mode.name) for mode in new.modes}
    return {
        mode.code: mode.code if names.get(mode.code) == simplified(mode.name) else None for mode in old.modes
    }


def _successors(old: Taxonomy, new: Taxonomy) -> dict[str, str | None]:
    return {code: new.mapping.get(code, same) for code, same in _unchanged(old, new).items()}


def _by_lasting_codes(old: Taxonomy, new: Taxonomy) -> Reading:
    heirs = {mode.code: mode.code for mode in new.modes} | new.mapping
    codes = {mode.code: heirs.get(mode.code) for mode in old.modes}
    sought = {new.same.get(code, code) for code in (*codes, *filter(old.mapping.get, old.mapping))}
    widened = {heir for code, heir in heirs.items() if new.same.get(code, code) not in sought}
    return Reading(codes, frozenset(filter(None, set(codes.values()) - widened)))


def reading(old: Taxonomy, versions: list[Taxonomy]) -> Reading:
    """How to read `old` as the last of `versions`, which are in order."""
    if old.grown and versions[-1].grown:
        return _by_lasting_codes(old, versions[-1])
    chain = lineage(versions[-1], versions)
    if old not in chain:
        codes = _unchanged(old, chain[-1])
        return Reading(codes, frozenset(filter(None, codes.values())), declared=False)
    codes = {mode.code: mode.code for mode in old.modes}
    covered: set[str | None] = set(codes)
    for before, after in pairwise(chain[chain.index(old) :]):
        step = _successors(before, after)
        codes = {code: now and step.get(now) for code, now in codes.items()}
        covered = set(step.values()) - {now for code, now in step.items() if code not in covered}
    return Reading(codes, frozenset(filter(None, covered)))


def _mapping_faults(old: Taxonomy, new: Taxonomy) -> list[str]:
    unchanged, names = _unchanged(old, new), new.names
    faults = [
        f"{'mapping' if now else 'retired'}: {old.key} has no mode {code}"
        for code, now in new.mapping.items()
        if code not in unchanged
    ]
    for mode in old.modes:
        if mode.code in new.mapping or unchanged[mode.code]:
            continue
        bare = mode.code.rpartition(":")[2]
        if mode.code in names:
            faults.append(
                f"mapping: {mode.code} is {mode.name!r} in {old.key} but {names[mode.code]!r} in {new.key};"
                f' if it is the same mode, put "{bare}" = "{bare}" under [mapping]; if not, map or retire it'
            )
        else:
            faults.append(
                f"mapping: {mode.code} ({mode.name}) of {old.key} is gone from {new.key};"
                f' put "{bare}" = "NEW-CODE" under [mapping], or list it in retired'
            )
    return faults


def succession_faults(new: Taxonomy, stored: Iterable[Taxonomy]) -> list[str]:
    """Why a version cannot join the stored ones, each as "place: cause"."""
    versions = in_order([each for each in stored if each.name == new.name])
    if not versions or (new.grown and versions[-1].grown):
        return []
    if new.grown or versions[-1].grown:
        return [f"name: the study has an unrelated taxonomy called {new.name}; give this one another name"]
    for same in versions:
        if same.version == new.version:
            advice = f'give this one a new version, with previous = "{versions[-1].version}"'
            return [] if same == new else [f"version: the study has a different {new.key}; {advice}"]
    if new.previous == versions[-1].version:
        return _mapping_faults(versions[-1], new)
    if new.version == versions[0].previous:
        return _mapping_faults(new, versions[0])
    if new.previous and all(each.version != new.previous for each in versions):
        return [f"previous: the study has {versions[-1].key} but no version {new.previous}; add that first"]
    return [f'previous: the study is at {versions[-1].key}, so write previous = "{versions[-1].version}"']
