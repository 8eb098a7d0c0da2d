"""Making, renaming, merging and retiring the study's own modes. No label is rewritten for any of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, count

from annotator.model.errors import DataError, UsageError
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.taxonomies.grown import NAME, MadeMode, checked_name, code_for
from annotator.model.taxonomies.lookup import ModeIndex, resolve_mode
from annotator.model.taxonomies.taxonomy import Mode
from annotator.model.text import storable
from annotator.store.database import Database
from annotator.store.made_modes import change_modes, made_modes
from annotator.store.taxonomies import load_catalog, save_in_force


def _family(catalog: Catalog) -> str:
    """The name of the taxonomy that grows, which must not be that of someone's file."""
    names = chain([NAME], (f"{NAME}{number}" for number in count(2)))
    return next(name for name in names if name not in catalog.latest or catalog.latest[name].grown)


def free_name(catalog: Catalog, text: str, *, but: str = "") -> str:
    """A name that no label file could take for another mode."""
    name = checked_name(storable(text))
    for mode in catalog.modes.values():
        if mode.code != but and ModeIndex([mode]).fits(name):
            raise DataError(f"{name!r} already stands for {mode.code} ({mode.name}); choose another name")
    return name


def _code(name: str, family: str, made: Mapping[str, MadeMode], catalog: Catalog) -> str:
    """That of a mode of this name that has gone, else one that no mode has had."""
    bare = code_for(name)
    gone = (code for code, mode in made.items() if code not in catalog.modes and code_for(mode.name) == bare)
    new = chain([f"{family}:{bare}"], (f"{family}:{bare}-{number}" for number in count(2)))
    return next(chain(gone, (code for code in new if code not in made)))


def make_mode(db: Database, name: str, definition: str, *, actor: str) -> Mode:
    """The name of a mode that was merged or retired brings that one back, with its labels."""
    with db.write():
        before, made = load_catalog(db), made_modes(db)
        name, family = free_name(before, name), _family(before)
        code = _code(name, family, made, before)
        words = storable(definition.strip()) or (made[code].definition if code in made else name)
        change_modes(db, {code: MadeMode(name, words)}, actor=actor, action=f"make the mode {name}")
        names = dict.fromkeys([*(each.name for each in before.active), family])
        after = Catalog(load_catalog(db).by_key.values(), names, before.fast_keys.of_group)
        if family not in (each.name for each in before.active):
            save_in_force(db, after, actor=actor, action=f"enable {family}")
    return after.modes[code]


def _own(catalog: Catalog, text: str, *, gone: bool = False) -> Mode:
    mode = resolve_mode(catalog, text)
    if not catalog.by_key[mode.taxonomy].grown:
        raise DataError(
            f"{mode.code} ({mode.name}) comes from {mode.taxonomy}, and only a new version of that can change"
            " it; this is for modes made in the study"
        )
    if not (gone or mode.code in catalog.modes):
        raise DataError(f"{mode.code} was merged or retired; making {mode.name!r} again brings it back")
    return mode


def rename_mode(db: Database, mode: str, name: str | None, definition: str | None, *, actor: str) -> Mode:
    """Its code stays, so that scripts and label files go on working."""
    if name is None and not (definition or "").strip():
        raise UsageError("give a new name, a new definition, or both")
    with db.write():
        catalog = load_catalog(db)
        old = _own(catalog, mode)
        new = MadeMode(
            old.name if name is None else free_name(catalog, name, but=old.code),
            storable((definition or "").strip()) or old.definition,
        )
        if old.definition == old.name == new.definition:
            new = replace(new, definition=new.name)
        action = f"rename {old.name} to {new.name}" if new.name != old.name else f"define {old.name}"
        change_modes(db, {old.code: new}, actor=actor, action=action)
        return load_catalog(db).modes[old.code]


def merge_modes(db: Database, modes: Sequence[str], into: str, *, actor: str, same: bool = False) -> Mode:
    """A mode that is merged already may be merged again: elsewhere, or to say that it was the `same`."""
    with db.write():
        catalog, made = load_catalog(db), made_modes(db)
        heir, named = _own(catalog, into), [_own(catalog, each, gone=True) for each in modes]
        if not (sources := [each for each in named if each.code != heir.code]):
            raise UsageError(f"name another mode to merge into {heir.name}")
        family, _, bare = heir.code.partition(":")
        if not all(each.code.startswith(f"{family}:") for each in sources):
            raise DataError(f"only modes of {family} can be merged into {heir.code}")
        changes = {
            each.code: replace(made[each.code], into=bare, retired=False, same=same) for each in sources
        }
        # Said again, in case a copy of the study had merged it the other way.
        changes[heir.code] = MadeMode(heir.name, heir.definition)
        action = f"merge {', '.join(each.name for each in sources)} into {heir.name}"
        change_modes(db, changes, actor=actor, action=action)
        return load_catalog(db).modes[heir.code]


def retire_mode(db: Database, mode: str, *, actor: str) -> Mode:
    with db.write():
        old = _own(load_catalog(db), mode)
        gone = MadeMode(old.name, old.definition, retired=True)
        change_modes(db, {old.code: gone}, actor=actor, action=f"retire {old.name}")
    return old
