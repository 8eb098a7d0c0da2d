"""The modes that were made in a study, and the taxonomy that follows from them."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from itertools import groupby
from typing import NamedTuple

from annotator.model.reviews.history import SETTINGS
from annotator.model.taxonomies.grown import MadeMode, next_version
from annotator.model.taxonomies.taxonomy import parse_taxonomy
from annotator.store.file.study_file import StudyFile
from annotator.store.settings import change_settings, settings_under
from annotator.store.taxonomies import add_taxonomy, load_catalog

MADE_MODE = "taxonomy mode "


class Making(NamedTuple):
    clock: int
    actor: str


def makings(db: StudyFile) -> dict[str, Making]:
    """When each mode was first made and by whom, by its full code, oldest first."""
    sql = (
        "SELECT clock, actor, changes FROM history WHERE subject = ? AND instr(changes, ?) ORDER BY clock, id"
    )
    found: dict[str, Making] = {}
    for clock, actor, changes in db.rows(sql, [SETTINGS, MADE_MODE]):
        for key in json.loads(changes):
            if key.startswith(MADE_MODE):
                found.setdefault(key.removeprefix(MADE_MODE), Making(clock, actor))
    return found


def made_modes(db: StudyFile) -> dict[str, MadeMode]:
    """By full code, oldest first, with those that were merged or retired."""
    stored = settings_under(db, MADE_MODE)
    return {code: MadeMode(**stored[code]) for code in makings(db) if code in stored}


def change_modes(db: StudyFile, modes: Mapping[str, MadeMode], *, actor: str, action: str) -> None:
    changes = {
        MADE_MODE + code: {field: value for field, value in asdict(mode).items() if value}
        for code, mode in modes.items()
    }
    with db.write():
        change_settings(db, changes, actor=actor, action=action)
        store_grown_versions(db)


def store_grown_versions(db: StudyFile) -> None:
    """Bring the stored taxonomies into line with the modes."""
    with db.write():
        latest = load_catalog(db).latest
        modes = sorted(made_modes(db).items(), key=lambda item: item[0].partition(":")[0])
        for name, own in groupby(modes, lambda item: item[0].partition(":")[0]):
            bare = {code.partition(":")[2]: mode for code, mode in own}
            if text := next_version(name, bare, latest.get(name)):
                add_taxonomy(db, parse_taxonomy(text))
