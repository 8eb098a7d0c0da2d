"""`annotator taxonomy`: reading and adding taxonomies, and growing the study's own."""

from typing import Any

from annotator.cli.options import JSON, ActingStudy, argument, flag, option, options_of
from annotator.cli.output import Output, answer, say
from annotator.model.errors import DataError, UsageError
from annotator.study import Study
from annotator.study.base import Receipt

_FILE = argument("FILE", "A TOML file, or a bundled taxonomy's name.")
_NAME = argument("NAME", "A taxonomy in the study.")
_MADE = argument("MODE", "A mode made in this study.")


def _show(done: Receipt, as_json: bool) -> None:
    answer(done.facts, as_json, done.shown)


def list_(study: Study, as_json: bool = JSON) -> None:
    """List the study's taxonomies and the bundled ones."""
    _show(study.taxonomies(), as_json)


def show(
    study: Study,
    name: str = argument("NAME-or-MODE", "NAME, NAME@VERSION or a mode."),
    as_toml: bool = flag("--toml", "Print the taxonomy as a file, to add to another study."),
    as_json: bool = JSON,
) -> None:
    """Show a taxonomy and its keys, or a mode and its guidance."""
    if as_toml and as_json:
        raise UsageError("give only one of --toml and --json")
    if as_toml:
        say(*study.taxonomy_file(name).splitlines())
    else:
        _show(study.taxonomy(name), as_json)


@options_of(
    Study.codebook,
    option("--examples N", "At most N examples of each mode.", min=0),
    flag("--include-models", "Take examples from models' labels too."),
)
def guide(
    study: ActingStudy,
    output: Output,
    name: str | None = argument("[NAME]", "One taxonomy. Default: all that are in force.", None),
    **options: Any,
) -> None:
    """Print the codebook: definitions, with examples from this study."""
    output.emit(study.codebook(name, **options), flat=output.csv)


def new(
    study: ActingStudy,
    name: str = argument("NAME", "A few words."),
    definition: str = option("--definition TEXT", "When it applies.", ""),
    as_json: bool = JSON,
) -> None:
    """Make a mode of your own, as t does while labelling."""
    _show(study.new_mode(name, definition=definition), as_json)


def rename(
    study: ActingStudy,
    mode: str = _MADE,
    name: str | None = argument("[NAME]", "Its new name.", None),
    definition: str | None = option("--definition TEXT", "Its new definition."),
    as_json: bool = JSON,
) -> None:
    """Give a mode of your own a new name or definition. Its code and labels stay."""
    _show(study.rename_mode(mode, name, definition=definition), as_json)


def merge(
    study: ActingStudy,
    modes: list[str] = argument("MODE...", "Modes made in this study."),
    into: str = option("--into MODE", "The one that stays.", ...),
    same: bool = flag("--same", "They are names for one thing, so to have looked for any is enough."),
    as_json: bool = JSON,
) -> None:
    """Count the labels of some modes of your own under another."""
    _show(study.merge_modes(modes, into=into, same=same), as_json)


def retire(study: ActingStudy, mode: str = _MADE, as_json: bool = JSON) -> None:
    """Withdraw a mode of your own. Its labels stay, and count in no figure."""
    _show(study.retire_mode(mode), as_json)


def check(study: Study, file: str = _FILE, as_json: bool = JSON) -> None:
    """Say whether `add` would accept a file, and if not, why."""
    checked = study.check_taxonomy(file)
    _show(checked, as_json)
    if not checked.facts["ok"]:
        raise DataError("\n".join(f"{file}: {fault}" for fault in checked.facts["faults"]))


def add(
    study: ActingStudy,
    file: str = _FILE,
    enable: bool = option("--enable/--no-enable", "Also put it in force.", True),
    as_json: bool = JSON,
) -> None:
    """Store a taxonomy, or a new version of one, in the study."""
    _show(study.add_taxonomy(file, enable=enable), as_json)


def enable(study: ActingStudy, name: str = _NAME, as_json: bool = JSON) -> None:
    """Put a taxonomy in force for new reviews."""
    _show(study.enable_taxonomy(name), as_json)


def disable(study: ActingStudy, name: str = _NAME, as_json: bool = JSON) -> None:
    """Take a taxonomy out of force. Its labels stay, and still count."""
    _show(study.disable_taxonomy(name), as_json)
