"""`annotator taxonomy`: listing, reading, checking and adding taxonomies."""

from annotator.cli.options import JSON, ActingStudy, argument, option
from annotator.cli.output import answer
from annotator.model.errors import DataError
from annotator.study import Study
from annotator.study.base import Receipt

_FILE = argument("FILE", "A TOML file, or a bundled taxonomy's name.")
_NAME = argument("NAME", "A taxonomy in the study.")


def _show(done: Receipt, as_json: bool) -> None:
    answer(done.facts, as_json, done.shown)


def list_(study: Study, as_json: bool = JSON) -> None:
    """List the study's taxonomies and the bundled ones."""
    _show(study.taxonomies(), as_json)


def show(
    study: Study, name: str = argument("NAME-or-MODE", "NAME, NAME@VERSION or a mode."), as_json: bool = JSON
) -> None:
    """Show a taxonomy with its fast keys, or one mode with its guidance."""
    _show(study.taxonomy(name), as_json)


def check(study: Study, file: str = _FILE, as_json: bool = JSON) -> None:
    """Say whether a file could be added to the study, and if not, why. Changes nothing."""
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
