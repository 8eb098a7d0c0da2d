"""Checking taxonomies, adding them to a study, and putting them in or out of force."""

from collections.abc import Callable
from io import BytesIO
from pathlib import Path

from annotator.importers.files.decoding import decode_stream
from annotator.model.errors import DataError
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.taxonomies.grown import MadeMode
from annotator.model.taxonomies.keys import fixed_key
from annotator.model.taxonomies.schema import file_faults
from annotator.model.taxonomies.taxonomy import (
    DEFAULT_TAXONOMIES,
    Taxonomy,
    bundled_names,
    bundled_taxonomy,
    parse_taxonomy,
)
from annotator.model.taxonomies.versions import succession_faults
from annotator.store.database import Database
from annotator.store.made_modes import change_modes, made_modes, store_grown_versions
from annotator.store.taxonomies import add_taxonomy, load_catalog, save_in_force

_LARGEST_FILE = 1 << 20
Warn = Callable[[str], None]


def catalog_of(db: Database | None) -> Catalog:
    """A study's catalog or, where there is no study yet, the one that it would start with."""
    if db is None:
        return Catalog(map(bundled_taxonomy, DEFAULT_TAXONOMIES), DEFAULT_TAXONOMIES)
    return load_catalog(db)


def with_bundled(catalog: Catalog) -> Catalog:
    """A catalog that also has the bundled taxonomies which the study lacks, out of force."""
    extra = [bundled_taxonomy(name) for name in bundled_names() if name not in catalog.latest]
    names = [taxonomy.name for taxonomy in catalog.active]
    return Catalog([*catalog.by_key.values(), *extra], names, catalog.fast_keys.of_group)


def read_text(source: str, warn: Warn) -> str:
    """The text of a taxonomy file, or of the bundled taxonomy with this name."""
    if source in bundled_names() and not Path(source).is_file():
        return bundled_taxonomy(source).text
    try:
        with Path(source).open("rb") as file:
            data = file.read(_LARGEST_FILE + 1)
    except FileNotFoundError:
        raise DataError(
            f"{source}: no such file; the bundled taxonomies are {', '.join(bundled_names())}"
        ) from None
    except OSError as error:
        raise DataError(f"{source}: {error.strerror}") from error
    if len(data) > _LARGEST_FILE:
        raise DataError(f"{source}: a taxonomy file may be at most 1 MiB")
    return "".join(decode_stream(BytesIO(data), source, warn))


def _key_faults(taxonomy: Taxonomy, catalog: Catalog) -> list[str]:
    faults = []
    for number, group in enumerate(taxonomy.groups, 1):
        key = fixed_key(group)
        holder = catalog.fast_keys.groups.get(key or "")
        if holder is None or holder in catalog.latest.get(taxonomy.name, taxonomy).groups:
            continue
        # MAST takes its digits back from groups that only happened to get them.
        if taxonomy.name != "mast" or holder.key:
            faults.append(
                f"group {number} ({group.code}), key: {key} already opens {holder.name!r};"
                f" choose another key, or disable {holder.modes[0].taxonomy.partition('@')[0]}"
            )
    return faults


def check_text(text: str, catalog: Catalog, *, in_force: bool = True) -> list[str]:
    """Why a taxonomy cannot be added to a study with this catalog, each as "place: cause"."""
    if faults := file_faults(text, with_bundled(catalog).modes):
        return faults
    taxonomy = parse_taxonomy(text)
    faults = succession_faults(taxonomy, catalog.by_key.values())
    return faults + (_key_faults(taxonomy, catalog) if in_force else [])


def refuse_faults(source: str, faults: list[str]) -> None:
    if faults:
        raise DataError("\n".join(f"{source}: {fault}" for fault in faults))


def _arrange(db: Database, before: Catalog, names: list[str], actor: str, action: str, warn: Warn) -> None:
    after = Catalog(load_catalog(db).by_key.values(), dict.fromkeys(names), before.fast_keys.of_group)
    save_in_force(db, after, actor=actor, action=action)
    old, new = before.fast_keys.of_mode, after.fast_keys.of_mode
    for code, keys in new.items():
        if old.get(code, keys) != keys:
            warn(f"the keys for {code} are now {keys} (they were {old[code]})")


def _adopt_modes(db: Database, taxonomy: Taxonomy, actor: str) -> None:
    """Modes that grew in another study go on growing in this one, where its own have the last word."""
    modes = {mode.code: MadeMode(mode.name, mode.definition) for mode in taxonomy.modes}
    for code, heir in taxonomy.mapping.items():
        bare = code.partition(":")[2]
        into = taxonomy.same.get(code, heir)
        modes[code] = MadeMode(bare, bare, into and into.partition(":")[2], not into, code in taxonomy.same)
    held = made_modes(db)
    if new := {code: mode for code, mode in modes.items() if code not in held}:
        change_modes(db, new, actor=actor, action=f"add the modes of {taxonomy.key}")
    store_grown_versions(db)


def add(db: Database, source: str, text: str, *, actor: str, warn: Warn, in_force: bool = True) -> bool:
    """Check and store a taxonomy, and put it in force if asked. False if the study had it already."""
    with db.write():
        before = load_catalog(db)
        refuse_faults(source, check_text(text, before, in_force=in_force))
        taxonomy = parse_taxonomy(text)
        names = [each.name for each in before.active]
        if taxonomy.name in names:
            refuse_faults(source, _key_faults(taxonomy, before))
        added = add_taxonomy(db, taxonomy)
        if taxonomy.grown:
            _adopt_modes(db, taxonomy, actor)
        names += [taxonomy.name] if in_force else []
        _arrange(db, before, names, actor, f"add {taxonomy.key}", warn)
    return added


def set_in_force(db: Database, name: str, in_force: bool, *, actor: str, warn: Warn) -> None:
    """Choose whether new reviews use a taxonomy. Reviews already made are not touched."""
    with db.write():
        before = load_catalog(db)
        if name not in before.latest:
            raise DataError(
                f"the study has no taxonomy {name!r}, only {', '.join(before.latest)};"
                " `annotator taxonomy add` adds one"
            )
        names = [each.name for each in before.active if in_force or each.name != name]
        if in_force:
            refuse_faults(name, _key_faults(before.latest[name], before))
            names.append(name)
        elif not names:
            raise DataError(f"{name} is the only taxonomy in force; add or enable another first")
        _arrange(db, before, names, actor, f"{'enable' if in_force else 'disable'} {name}", warn)
