"""Annotators' corrected names. History keeps a name as it was typed; a setting says what it now means."""

import json
from typing import Any

from annotator.store.file.study_file import StudyFile

RENAMED = "renamed "


def load_renames(db: StudyFile) -> dict[str, str]:
    """The current name for each name that has been corrected."""
    rows = db.rows(f"SELECT key, value FROM settings WHERE key GLOB '{RENAMED}*'")
    return renames_in({key: json.loads(value) for key, value in rows})


def renames_in(settings: dict[str, Any]) -> dict[str, str]:
    links = {
        key.removeprefix(RENAMED): new for key, new in settings.items() if new and key.startswith(RENAMED)
    }
    return {old: new for old in links if (new := _follow(links, old)) != old}


def _follow(links: dict[str, str], name: str) -> str:
    passed: list[str] = []
    while name in links and name not in passed:
        passed.append(name)
        name = links[name]
    # Two copies may have renamed in opposite directions.
    return min(passed[passed.index(name) :]) if name in passed else name


def current_name(db: StudyFile, name: str) -> str:
    return load_renames(db).get(name, name)


def names_of(annotator: str, renames: dict[str, str]) -> list[str]:
    """Someone's current name, and then each that has been corrected to it."""
    name = renames.get(annotator, annotator)
    return [name, *(old for old, new in renames.items() if new == name)]
