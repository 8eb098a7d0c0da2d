"""Rounds, each person's share of them, and whose handout this is.

A round's plan and each share are settings with a history record of their own. A handout holds copies
of those very records, so merging it back adds nothing that could win over the study's settings.
"""

import json
from dataclasses import dataclass
from typing import Any

from annotator.model.text import storable, to_json
from annotator.store.file.study_file import StudyFile
from annotator.store.reviews.names import current_name
from annotator.store.settings import ROUND, change_settings, settings_under
from annotator.store.traces.replaced import latest_version, replacements

_SHARE = "assignment "
ANSWERS = "answers of round "


@dataclass(frozen=True, slots=True)
class Round:
    """`plan` is what was asked for. `queues` has the people's present names, and no removed trace: a
    retired one's place is taken by its later version, except in practice, whose answers go by step.

    `keys` are the settings that hold each person's part in it.
    """

    name: str
    number: int
    plan: dict[str, Any]
    queues: dict[str, list[str]]
    keys: dict[str, list[str]]
    practice: bool = False


def save_round(
    db: StudyFile,
    name: str,
    plan: dict[str, Any],
    queues: dict[str, list[str]],
    *,
    actor: str,
    answers: dict[str, Any] | None = None,
) -> None:
    """With `answers`, by trace, it is a practice round."""
    with db.write():
        number = max((each["number"] for each in settings_under(db, ROUND).values()), default=0) + 1
        changes: dict[str, Any] = {ROUND + name: {"number": number, "plan": plan}}
        if answers:
            changes[ROUND + name]["practice"], changes[ANSWERS + name] = True, answers
        change_settings(db, changes, actor=actor, action="assign")
        for person, traces in queues.items():
            change_settings(db, {_SHARE + to_json([name, person]): traces}, actor=actor, action="assign")


def practice_rounds(db: StudyFile) -> set[str]:
    return {name for name, stored in settings_under(db, ROUND).items() if stored.get("practice")}


def is_practice(settings: dict[str, Any], round: str) -> bool:
    """By settings that are in no study yet."""
    return bool((settings.get(ROUND + round) or {}).get("practice"))


def load_rounds(db: StudyFile) -> list[Round]:
    """In the order in which they were made."""
    with db.snapshot():
        rounds = {
            name: Round(name, stored["number"], stored["plan"], {}, {}, stored.get("practice", False))
            for name, stored in settings_under(db, ROUND).items()
        }
        if not rounds:
            return []
        present = {trace for (trace,) in db.rows("SELECT id FROM live_traces")}
        replaced = replacements(db)
        for key, traces in settings_under(db, _SHARE).items():
            name, given = json.loads(key)
            if not rounds[name].practice:
                traces = [trace if trace in present else latest_version(trace, replaced) for trace in traces]
            person, queues = current_name(db, given), rounds[name].queues
            joined = dict.fromkeys((*queues.get(person, ()), *traces))
            queues[person] = [trace for trace in joined if trace in present]
            rounds[name].keys.setdefault(person, [ROUND + name, ANSWERS + name]).append(_SHARE + key)
    return sorted(rounds.values(), key=lambda each: (each.number, each.name))


def own_statuses(db: StudyFile, annotator: str) -> dict[tuple[str, str], str]:
    """The status of each of an annotator's reviews, by round and trace."""
    rows = db.rows(
        "SELECT round, trace, status FROM reviews WHERE annotator = ? AND role = 'annotation'"
        " ORDER BY updated",
        [storable(annotator)],
    )
    return {(round, trace): status for round, trace, status in rows}


def mark_owner(db: StudyFile, annotator: str) -> None:
    """This is a fact about one file, so it is kept out of history, where a merge would spread it."""
    with db.write() as connection:
        connection.execute("INSERT INTO handout VALUES (?)", [storable(annotator)])


def marked_owner(db: StudyFile) -> str | None:
    owner = db.value("SELECT owner FROM handout")
    return None if owner is None else current_name(db, owner)
