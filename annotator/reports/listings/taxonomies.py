"""Taxonomies and modes, described for people and as JSON."""

from typing import Any

from annotator.model.errors import DataError
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.taxonomies.lookup import ModeIndex
from annotator.model.taxonomies.taxonomy import Mode, Taxonomy
from annotator.reports.render.document import Block, Document, Section, Table

Json = dict[str, Any]


def find(catalog: Catalog, text: str) -> Taxonomy | Mode:
    """What a name, a name@version or any spelling of a mode stands for."""
    if taxonomy := catalog.by_key.get(text) or catalog.latest.get(text.casefold()):
        return taxonomy
    old = [mode for key in catalog.readings for mode in catalog.by_key[key].modes if mode.code == text]
    if old and text not in catalog.modes:
        return old[-1]
    try:
        return ModeIndex(catalog.active_modes).resolve(text)
    except DataError:
        try:
            return ModeIndex(catalog.modes.values()).resolve(text)
        except DataError as error:
            raise DataError(f"not a taxonomy ({', '.join(catalog.by_key)}), and {error}") from None


def summary(taxonomy: Taxonomy, study: Catalog) -> Json:
    status = "out of force" if taxonomy.key in study.by_key else "bundled"
    if taxonomy.key in study.readings:
        status = "superseded"
    return {
        "name": taxonomy.name,
        "version": taxonomy.version,
        "title": taxonomy.title,
        "previous": taxonomy.previous or None,
        "status": "in force" if taxonomy.key in study.active_keys else status,
        "modes": len(taxonomy.modes),
    }


def list_document(summaries: list[Json]) -> Document:
    columns = ("name", "version", "status", "modes", "title")
    rows = [[each[column] for column in columns] for each in summaries]
    note = "A bundled taxonomy is not in the study until `annotator taxonomy add NAME`."
    return Document("Taxonomies", [Section([Table([*map(str.capitalize, columns)], rows, note=note)])])


def mode_json(mode: Mode, study: Catalog) -> Json:
    copied = ("code", "name", "definition", "group", "taxonomy", "example", "tag_at", "differs", "aliases")
    return {
        **{name: getattr(mode, name) for name in copied},
        "fault": mode.fault,
        "keys": study.fast_keys.of_mode.get(mode.code) if mode.taxonomy in study.active_keys else None,
        "read_as": study.read_as(mode.code, mode.taxonomy),
    }


def taxonomy_json(taxonomy: Taxonomy, study: Catalog) -> Json:
    groups = [
        {"code": group.code, "name": group.name, "modes": [mode_json(mode, study) for mode in group.modes]}
        for group in taxonomy.groups
    ]
    return {**summary(taxonomy, study), "source": taxonomy.source, "groups": groups}


def taxonomy_document(taxonomy: Taxonomy, study: Catalog) -> Document:
    rows = [
        [group.name, mode_json(mode, study)["keys"] or "", mode.code, mode.name]
        for group in taxonomy.groups
        for mode in group.modes
    ]
    note = "`annotator taxonomy show CODE` gives a mode's definition and guidance."
    blocks: list[Block] = [taxonomy.source] if taxonomy.source else []
    blocks.append(Table(["Group", "Keys", "Code", "Mode"], rows, grouped=True, note=note))
    for old in study.versions.get(taxonomy.name, [])[:-1]:
        if taxonomy.key not in study.readings or old == taxonomy:
            blocks.append(f"{old.key} is superseded. {study.describe_reading(old.key)}")
    status = summary(taxonomy, study)["status"]
    return Document(f"{taxonomy.title} ({taxonomy.key}, {status})", [Section(blocks)])


def mode_document(mode: Mode, study: Catalog) -> Document:
    facts = mode_json(mode, study)
    now = f"Now read as {facts['read_as']}." if facts["read_as"] else "Retired."
    lines = [
        mode.definition,
        now if mode.taxonomy in study.readings else "",
        "" if mode.fault else "This mode is not a failure.",
        facts["keys"] and f"Keys: {facts['keys']}",
        mode.tag_at and f"Tag: {mode.tag_at}",
        mode.example and f"Example: {mode.example}",
        *(f"Or {code}? {question}" for code, question in mode.differs.items()),
    ]
    return Document(f"{mode.code} {mode.name} ({mode.taxonomy})", [Section([*filter(None, lines)])])
