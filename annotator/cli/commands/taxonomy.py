"""`annotator taxonomy`: listing, reading, checking and adding taxonomies."""

from annotator.cli.options import JSON, ActingStudy, argument, option
from annotator.cli.output import Output, answer
from annotator.model.errors import DataError
from annotator.study import Study

_FILE = argument("FILE", "A TOML file, or a bundled taxonomy's name.")
_NAME = argument("NAME", "A taxonomy in the study.")


def list_(study: Study, as_json: bool = JSON) -> None:
    """List the study's taxonomies and the bundled ones."""
    Output(as_json).emit(study.taxonomies())


def show(
    study: Study, name: str = argument("NAME-or-MODE", "NAME, NAME@VERSION or a mode."), as_json: bool = JSON
) -> None:
    """Show a taxonomy with its fast keys, or one mode with its guidance."""
    Output(as_json).emit(study.taxonomy(name))


def check(study: Study, file: str = _FILE, as_json: bool = JSON) -> None:
    """Say whether a file could be added to the study, and if not, why. Changes nothing."""
    checked = study.check_taxonomy(file)
    answer(checked, as_json, checked.lines if checked.facts["ok"] else ())
    if not checked.facts["ok"]:
        raise DataError("\n".join(checked.lines))


def add(
    study: ActingStudy,
    file: str = _FILE,
    enable: bool = option("--enable/--no-enable", "Also put it in force.", True),
    as_json: bool = JSON,
) -> None:
    """Store a taxonomy, or a new version of one, in the study."""
    done = study.add_taxonomy(file, enable=enable)
    answer(done, as_json, done.lines)


def enable(study: ActingStudy, name: str = _NAME, as_json: bool = JSON) -> None:
    """Put a taxonomy in force for new reviews."""
    done = study.enable_taxonomy(name)
    answer(done, as_json, done.lines)


def disable(study: ActingStudy, name: str = _NAME, as_json: bool = JSON) -> None:
    """Take a taxonomy out of force. Its labels stay, and still count."""
    done = study.disable_taxonomy(name)
    answer(done, as_json, done.lines)
