"""The tables, as migrations. A released migration never changes: add one, and raise FORMAT_VERSION."""

import json
import sqlite3
from contextlib import suppress

from sqlite_utils import Database, Migrations

from annotator.model.reviews.history import RESTORE_IMPORT, TAKEN_BACK, HistoryRecord, replay
from annotator.model.taxonomies.taxonomy import DEFAULT_TAXONOMIES, bundled_taxonomy
from annotator.model.text import to_json
from annotator.store.file.views import VIEWS

migrations = Migrations("annotator")


def _create_trace_tables(db: Database) -> None:
    # Long columns come last, so that a scan of the short ones does not read through them.
    db.table("traces").create(
        {
            "position": int,
            "id": str,
            "name": str,
            "source_id": str,
            "task_id": str,
            "repeat": int,
            "success": int,
            "no_answer": int,
            "system": str,
            "model": str,
            "format": str,
            "steps": int,
            "removed": int,
        },
        pk="position",
        not_null=["id", "name", "steps", "removed"],
        defaults={"removed": 0},
    )
    db.table("traces").create_index(["id"], unique=True)
    db.table("traces").create_index(["name"])
    db.table("trace_texts").create(
        {"position": int, "task": str, "metadata": str},
        pk="position",
        foreign_keys=[("position", "traces", "position")],
    )
    db.table("steps").create(
        {
            "position": int,
            "step": int,
            "agent": str,
            "kind": str,
            "recipients": str,
            "parent": int,
            "locator": str,
            "intervention": str,
            "parts": str,
            "metadata": str,
            "content": str,
        },
        pk=("position", "step"),
        not_null=["position", "step", "agent", "kind", "content"],
        foreign_keys=[("position", "traces", "position")],
    )
    db.table("runs").create(
        {
            "id": str,
            "collection": str,
            "task_id": str,
            "repeat": int,
            "success": int,
            "no_answer": int,
            "trace": str,
            "removed": int,
            "metadata": str,
        },
        pk="id",
        not_null=["collection", "removed"],
        defaults={"removed": 0},
        foreign_keys=[("trace", "traces", "id")],
    )
    db.table("runs").create_index(["collection"])
    db.table("runs").create_index(["trace"])


def _create_review_tables(db: Database) -> None:
    db.table("reviews").create(
        {
            "id": str,
            "updated": int,
            "completed": int,
            "trace": str,
            "annotator": str,
            "kind": str,
            "role": str,
            "round": str,
            "status": str,
            "skip_reason": str,
            "taxonomies": str,
            "unsure": str,
            "seen": str,
            "covered": str,
            "whole_trace": int,
            "selection": str,
            "revealed": int,
            "hints": int,
            "source": str,
            "seconds": float,
            "root_cause": str,
            "metadata": str,
        },
        pk="id",
        not_null=["trace", "annotator", "kind", "role", "round", "status"],
        foreign_keys=[("trace", "traces", "id")],
    )
    db.table("reviews").create_index(["trace", "annotator"])
    db.table("reviews").create_index(["annotator", "status"])
    marks: dict[str, dict[str, type]] = {
        "labels": {
            "mode": str,
            "taxonomy": str,
            "step": int,
            "last_step": int,
            "severity": str,
            "agent": str,
            "note": str,
            "evidence": str,
            "original": str,
        },
        "interventions": {"step": int, "mechanism": str, "outcome": str, "proposed": int, "note": str},
        "notes": {"step": int, "text": str},
        "decisions": {
            "step": int,
            "question": str,
            "mode": str,
            "settled": int,
            "side": str,
            "reason": str,
            "guideline": int,
        },
    }
    for name, columns in marks.items():
        db.table(name).create({"review": str, **columns}, foreign_keys=[("review", "reviews", "id")])
        db.table(name).create_index(["review"])


def _create_study_tables(db: Database) -> None:
    db.table("history").create(
        {"id": str, "subject": str, "clock": int, "actor": str, "action": str, "changes": str},
        pk="id",
        not_null=["subject", "clock", "actor", "action", "changes"],
    )
    db.table("history").create_index(["subject", "clock"])
    for change in ("UPDATE", "DELETE"):
        db.execute(
            f"CREATE TRIGGER history_no_{change.lower()} BEFORE {change} ON history"
            " BEGIN SELECT RAISE(ABORT, 'history only grows'); END"
        )
    db.table("settings").create({"key": str, "value": str}, pk="key")
    db.table("taxonomies").create({"name": str, "version": str, "text": str}, pk=("name", "version"))
    db.table("bookmarks").create(
        {"annotator": str, "trace": str, "step": int, "seen": str, "seconds": float, "clock": int},
        pk=("annotator", "trace"),
    )
    db.table("bookmarks").create_index(["annotator", "clock"])
    # Whose take-away file this is. Not a setting, because a merge would spread that to other files.
    db.table("handout").create({"owner": str}, not_null=["owner"])


@migrations()
def format_1(db: Database) -> None:
    _create_trace_tables(db)
    _create_review_tables(db)
    _create_study_tables(db)
    for taxonomy in map(bundled_taxonomy, DEFAULT_TAXONOMIES):
        db.table("taxonomies").insert(
            {"name": taxonomy.name, "version": taxonomy.version, "text": taxonomy.text}
        )


@migrations()
def format_2(db: Database) -> None:
    """Attached outcomes and practice rounds are settings, which need no table."""
    db.table("reviews").add_column("assisted_by", str)
    db.table("reviews").add_column("examples", str, not_null_default="[]")
    db.table("reviews").add_column("success", str)
    quote = {"text": str, "part": int, "start": int, "end": int, "verified": int}
    for name, columns in {"quotes": quote, "causes": {}}.items():
        link = {"review": str, "of": str, "step": int}
        db.table(name).create(link | columns, foreign_keys=[("review", "reviews", "id")])
        db.table(name).create_index(["review"])
    # Two fields leave the metadata, and rulings and restored imports get the times that replay gives them.
    for (review_id,) in db.execute(
        "SELECT id FROM reviews WHERE role = 'adjudication' OR metadata != '{}'"
        " UNION SELECT subject FROM history WHERE action IN (?, ?, ?)",
        [*TAKEN_BACK, RESTORE_IMPORT],
    ).fetchall():
        rows = db.execute("SELECT action, changes, id, clock FROM history WHERE subject = ?", [review_id])
        # A damaged review is left for `check` to report.
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            records = (
                HistoryRecord(review_id, "", act, json.loads(text), *rest) for act, text, *rest in rows
            )
            if review := replay(records):
                db.execute(
                    "UPDATE reviews SET (assisted_by, examples, metadata, completed) = (?, ?, ?, ?)"
                    " WHERE id = ?",
                    [
                        review.assisted_by,
                        *map(to_json, (review.examples, review.metadata)),
                        review.completed,
                        review_id,
                    ],
                )


def migrate(connection: sqlite3.Connection) -> None:
    """Bring a study up to date, inside the caller's write transaction."""
    db = Database(connection, execute_plugins=False)
    migrations.apply(db)
    for name, sql in VIEWS.items():
        db.create_view(name, sql, replace=True)
