"""Options and output shared by every command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from annotator.cli.basics import DB_VARIABLE, USER_VARIABLE
from annotator.cli.basics import DEFAULT_DB as DEFAULT_DB
from annotator.cli.basics import acting_as as acting_as
from annotator.cli.basics import tell as tell
from annotator.model.text import printable, to_json

DbOption = Annotated[Path, typer.Option("--db", envvar=DB_VARIABLE, metavar="PATH", help="The study file.")]
AsOption = Annotated[
    str | None,
    typer.Option("--as", envvar=USER_VARIABLE, metavar="NAME", help="Who you are. Default: your login name."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]

# JSON escapes the C0 controls itself; a terminal obeys these as well.
_C1_ESCAPES = {code: f"\\u{code:04x}" for code in range(0x7F, 0xA0)}


def terminal_json(value: Any, *, indent: bool = False) -> str:
    text = to_json(value, indent=indent)
    return text if text.isprintable() else text.translate(_C1_ESCAPES)


def print_json(value: Any) -> None:
    print(terminal_json(value, indent=True))


def say(message: str) -> None:
    """Print a line of a command's result."""
    print(printable(message))
