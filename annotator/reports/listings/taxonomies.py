"""Taxonomies and modes, described for people and as JSON."""

from typing import Any

from annotator.model.errors import DataError
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.taxonomies.lookup import ModeIndex
from annotator.model.taxonomies.naming import mode_title
from annotator.model.taxonomies.taxonomy import Mode, Taxonomy
from annotator.model.text import counted
from annotator.reports.render.document import Block, Document, Section, Table
from annotator.reports.render.wording import command
from annotator.workflows.taxonomies import with_bundled

Json = dict[str, Any]


def _find(catalog: Catalog, text: str) -> Taxonomy | Mode:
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


def listing(study: Catalog) -> tuple[list[Json], Document]:
    # A taxonomy that grows has a version for every change, which nobody needs to see.
    shown = (
        each
        for each in with_bundled(study).by_key.values()
        if not (each.grown and each.key in study.readings)
    )
    summaries = [summary(taxonomy, study) for taxonomy in shown]
    summaries.sort(key=lambda each: (each["status"] != "in force", each["status"] == "bundled"))
    columns = ("name", "version", "status", "modes", "title")
    rows = [[each[column] for column in columns] for each in summaries]
    note = "A bundled taxonomy is not in the study until `annotator taxonomy add NAME`."
    table = Table([*map(str.capitalize, columns)], rows, note=note)
    titles, modes = ", ".join(each.title for each in study.active), counted(len(study.active_modes), "mode")
    answer = f"In force, with {modes} in all: {titles}." if titles else "No taxonomy is in force."
    return summaries, Document("Taxonomies", [Section([answer, table])])


def mode_json(mode: Mode, study: Catalog) -> Json:
    copied = ("code", "name", "definition", "group", "taxonomy", "example", "tag_at", "differs", "aliases")
    return {
        **{name: getattr(mode, name) for name in copied},
        "fault": mode.fault,
        "keys": study.fast_keys.of_mode.get(mode.code) if mode.taxonomy in study.active_keys else None,
        "read_as": study.read_as(mode.code, mode.taxonomy),
    }


def _taxonomy(taxonomy: Taxonomy, study: Catalog) -> tuple[Json, Document]:
    groups: list[Json] = [
        {"code": group.code, "name": group.name, "modes": [mode_json(mode, study) for mode in group.modes]}
        for group in taxonomy.groups
    ]
    rows = [
        [each["name"], mode["keys"] or "", mode["code"].rpartition(":")[2], mode["name"]]
        for each in groups
        for mode in each["modes"]
    ]
    note = "`annotator taxonomy show CODE` gives a mode's definition and guidance."
    answer = f"{counted(len(rows), 'mode')} in {counted(len(groups), 'group')}."
    if prefixes := {mode.code.partition(":")[0] for mode in taxonomy.modes if ":" in mode.code}:
        answer += f" In files and JSON, each code starts with `{min(prefixes)}:`."
    table = Table(["Group", "Keys", "Code", "Mode"], rows, True, note)
    blocks: list[Block] = [answer, table, taxonomy.source or ""]
    for old in study.versions.get(taxonomy.name, [])[:-1]:
        if (taxonomy.key not in study.readings and not old.grown) or old == taxonomy:
            blocks.append(f"{old.key} is superseded. {study.describe_reading(old.key)}")
    facts = {**summary(taxonomy, study), "source": taxonomy.source, "groups": groups}
    return facts, Document(f"{taxonomy.title} ({taxonomy.key}, {facts['status']})", [Section(blocks)])


def text_of(study: Catalog, name: str) -> str:
    if isinstance(found := _find(with_bundled(study), name), Mode):
        raise DataError(
            f"{found.code} is a mode; name a taxonomy, such as {found.taxonomy.partition('@')[0]}"
        )
    return found.text


def described(study: Catalog, name: str) -> tuple[Json, Document]:
    if isinstance(mode := _find(with_bundled(study), name), Taxonomy):
        return _taxonomy(mode, study)
    facts = mode_json(mode, study)
    names = with_bundled(study).names
    now = f"Now read as {mode_title(facts['read_as'], names)}." if facts["read_as"] else "Retired."
    lines = [
        mode.definition,
        now if mode.taxonomy in study.readings else "",
        "" if mode.fault else "This mode is not a failure.",
        facts["keys"] and f"Keys: {facts['keys']}",
        mode.tag_at and f"Tag: {mode.tag_at}",
        mode.example and f"Example: {mode.example}",
        *(f"Or {mode_title(code, names)}? {question}" for code, question in mode.differs.items()),
        "To list its cases:",
        command("find", "--mode", mode.code, collection=None),
    ]
    title = mode_title(mode.code, {mode.code: mode.name})
    return facts, Document(f"{title} ({mode.taxonomy})", [Section(filter(None, lines))])
