"""The taxonomies that a study keeps the text of."""

from typing import Any

from annotator.model.errors import DataError
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.taxonomies.taxonomy import DEFAULT_TAXONOMIES, Taxonomy, parse_taxonomy
from annotator.store.file.study_file import StudyFile
from annotator.store.settings import change_settings, settings_under

# One setting a taxonomy, so that studies which each added their own have both when merged.
_IN_FORCE = "taxonomy in force "


def meaning_of(taxonomy: Taxonomy) -> object:
    return taxonomy.names, taxonomy.previous, taxonomy.mapping


def add_taxonomy(db: StudyFile, taxonomy: Taxonomy) -> bool:
    """Store a taxonomy's text. False if that version is already there."""
    key = [taxonomy.name, taxonomy.version]
    with db.write() as connection:
        stored = db.value("SELECT text FROM taxonomies WHERE name = ? AND version = ?", key)
        if stored is None:
            connection.execute("INSERT INTO taxonomies VALUES (?, ?, ?)", [*key, taxonomy.text])
        elif meaning_of(parse_taxonomy(stored)) != meaning_of(taxonomy):
            raise DataError(
                f"{db.path} already has {taxonomy.key} with other modes; give this one a new version"
            )
    return stored is None


def read_taxonomies(db: StudyFile) -> list[Taxonomy]:
    return [parse_taxonomy(text) for (text,) in db.rows("SELECT text FROM taxonomies ORDER BY rowid")]


def load_catalog(db: StudyFile) -> Catalog:
    stored = read_taxonomies(db)
    states = {name: {"place": place, "keys": {}} for place, name in enumerate(DEFAULT_TAXONOMIES)}
    states |= settings_under(db, _IN_FORCE)
    in_force: dict[str, Any] = {each.name: states[each.name] for each in stored if states.get(each.name)}
    names = sorted(in_force, key=lambda name: (in_force[name]["place"], name))
    return Catalog(
        stored, names, {code: key for name in names for code, key in in_force[name]["keys"].items()}
    )


def save_in_force(db: StudyFile, catalog: Catalog, *, actor: str, action: str) -> None:
    """Put just this catalog's active taxonomies in force, and hold their groups to the keys they have."""
    keys = catalog.fast_keys.of_group
    with db.write():
        states: dict[str, Any] = {taxonomy.name: False for taxonomy in load_catalog(db).active}
        for place, taxonomy in enumerate(catalog.active):
            own = {group.code: keys[group.code] for group in taxonomy.groups if group.code in keys}
            states[taxonomy.name] = {"place": place, "keys": own}
        old = settings_under(db, _IN_FORCE)
        if changes := {_IN_FORCE + name: state for name, state in states.items() if state != old.get(name)}:
            change_settings(db, changes, actor=actor, action=action)


def count_taxonomies(db: StudyFile) -> int:
    """Versions are only ever added, so this tells whether a catalog is stale."""
    return int(db.value("SELECT count(*) FROM taxonomies"))
