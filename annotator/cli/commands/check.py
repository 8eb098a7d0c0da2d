"""`check`: verifying a study."""

from dataclasses import asdict
from typing import Annotated

import typer

from annotator.cli.options import DEFAULT_DB, DbOption, JsonOption, print_json, say, tell
from annotator.model.text import counted

commands = typer.Typer()

_SHOWN = 50


@commands.command()
def check(
    repair: Annotated[
        bool, typer.Option("--repair", help="Rebuild reviews and settings that differ from their history.")
    ] = False,
    as_json: JsonOption = False,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Verify that the study is whole: its file, traces, labels and history."""
    from annotator.store import integrity
    from annotator.store.database import Database

    with Database(db) as study:
        found = faults = list(integrity.faults_in(study))
        if repair and any(fault.repairable for fault in found):
            integrity.repair(study, found)
            faults = list(integrity.faults_in(study))
    repaired = len(set(found) - set(faults))
    if as_json:
        print_json({"ok": not faults, "faults": list(map(asdict, faults)), "repaired": repaired})
    else:
        for fault in faults[:_SHOWN]:
            say(str(fault))
        verdict = counted(len(faults), "fault") if faults else "no faults"
        verdict += f", after repairing {repaired:,}" if repaired else ""
        say(f"{db}: {verdict}" + ("; --json lists them all" if len(faults) > _SHOWN else ""))
    if any(fault.repairable for fault in faults):
        tell("`annotator check --repair` rebuilds what follows from history. Copy the file first.")
    elif faults:
        tell("History cannot mend this. Restore a copy, or see `sqlite3 FILE .recover`.")
    if faults:
        raise typer.Exit(1)
