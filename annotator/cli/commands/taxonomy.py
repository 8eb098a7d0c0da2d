"""`annotator taxonomy`: listing, reading, checking and adding taxonomies."""

from pathlib import Path
from typing import Annotated

import typer

from annotator.cli.options import DEFAULT_DB, AsOption, DbOption, JsonOption, acting_as, print_json, say, tell
from annotator.cli.reporting import Output

commands = typer.Typer()
_taxonomy = typer.Typer(help="List, read, check and add taxonomies.", no_args_is_help=True)
commands.add_typer(_taxonomy, name="taxonomy")

_File = Annotated[str, typer.Argument(metavar="FILE", help="A TOML file, or a bundled taxonomy's name.")]
_Name = Annotated[str, typer.Argument(metavar="NAME", help="A taxonomy in the study.")]


def _warn(message: str) -> None:
    tell(f"warning: {message}")


@_taxonomy.command("list")
def list_taxonomies(as_json: JsonOption = False, db: DbOption = DEFAULT_DB) -> None:
    """List the study's taxonomies and the bundled ones."""
    from annotator.reports.listings.taxonomies import list_document, summary
    from annotator.workflows.taxonomies import catalog_at, with_bundled

    study = catalog_at(db)
    rows = [summary(taxonomy, study) for taxonomy in with_bundled(study).by_key.values()]
    rows.sort(key=lambda row: (row["status"] != "in force", row["status"] == "bundled"))
    Output(as_json).emit(lambda: rows, lambda: list_document(rows))


@_taxonomy.command()
def show(
    what: Annotated[str, typer.Argument(metavar="NAME-or-MODE", help="NAME, NAME@VERSION or a mode.")],
    as_json: JsonOption = False,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Show a taxonomy with its fast keys, or one mode with its guidance."""
    from annotator.model.taxonomies.taxonomy import Mode
    from annotator.reports.listings import taxonomies as report
    from annotator.workflows.taxonomies import catalog_at, with_bundled

    study, emit = catalog_at(db), Output(as_json).emit
    found = report.find(with_bundled(study), what)
    if isinstance(found, Mode):
        emit(lambda: report.mode_json(found, study), lambda: report.mode_document(found, study))
    else:
        emit(lambda: report.taxonomy_json(found, study), lambda: report.taxonomy_document(found, study))


@_taxonomy.command()
def check(file: _File, as_json: JsonOption = False, db: DbOption = DEFAULT_DB) -> None:
    """Say whether a file could be added to the study, and if not, why. Changes nothing."""
    from annotator.workflows.taxonomies import catalog_at, check_text, read_text, refuse_faults

    faults = check_text(read_text(file, _warn), catalog_at(db))
    if as_json:
        print_json({"ok": not faults, "faults": faults})
    elif not faults:
        say(f"{file} has no faults.")
    refuse_faults(file, faults)


def _report(db: Path, name: str, as_json: bool, **more: bool) -> None:
    from annotator.reports.listings.taxonomies import summary
    from annotator.workflows.taxonomies import catalog_at

    study = catalog_at(db)
    facts = summary(study.latest[name], study)
    if as_json:
        print_json(facts | more)
        return
    say(f"{study.latest[name].key} is {facts['status']}. `annotator taxonomy show {name}` lists its modes.")
    for old in study.versions[name][-2:-1] if more.get("added") else ():
        say(f"{old.key} is superseded. {study.describe_reading(old.key)}")


@_taxonomy.command()
def add(
    file: _File,
    enable: Annotated[bool, typer.Option("--enable/--no-enable", help="Also put it in force.")] = True,
    as_json: JsonOption = False,
    user: AsOption = None,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Store a taxonomy, or a new version of one, in the study."""
    from annotator.model.taxonomies.taxonomy import parse_taxonomy
    from annotator.store.database import Database
    from annotator.workflows import taxonomies

    actor, text = acting_as(user), taxonomies.read_text(file, _warn)
    if not db.exists():
        # A file that is refused must not leave an empty study behind.
        taxonomies.refuse_faults(
            file, taxonomies.check_text(text, taxonomies.catalog_at(db), in_force=enable)
        )
    with Database(db, create=True) as study:
        added = taxonomies.add(study, file, text, actor=actor, warn=_warn, in_force=enable)
    _report(db, parse_taxonomy(text).name, as_json, added=added)


def _switch(db: Path, name: str, in_force: bool, user: str | None, as_json: bool) -> None:
    from annotator.store.database import Database
    from annotator.workflows.taxonomies import set_in_force

    with Database(db) as study:
        set_in_force(study, name, in_force, actor=acting_as(user), warn=_warn)
    _report(db, name, as_json)


@_taxonomy.command()
def enable(
    name: _Name, as_json: JsonOption = False, user: AsOption = None, db: DbOption = DEFAULT_DB
) -> None:
    """Put a taxonomy in force for new reviews."""
    _switch(db, name, True, user, as_json)


@_taxonomy.command()
def disable(
    name: _Name, as_json: JsonOption = False, user: AsOption = None, db: DbOption = DEFAULT_DB
) -> None:
    """Take a taxonomy out of force. Its labels stay, and still count."""
    _switch(db, name, False, user, as_json)
