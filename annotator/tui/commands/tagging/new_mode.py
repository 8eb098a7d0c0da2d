"""Making a mode from a picker, out of the words that were typed."""

from collections.abc import Callable
from functools import partial

from annotator.model.errors import DataError
from annotator.model.taxonomies.taxonomy import Mode
from annotator.tui.shell import Shell
from annotator.tui.toolkit.dialogs import Option
from annotator.tui.toolkit.entry import TextEntry
from annotator.workflows.codebook.modes import free_name, make_mode

_MEANING = "Everyone in this study gets it. It is unknown in earlier reviews until they are rechecked."


def new_mode_option(shell: Shell, use: Callable[[Mode], None], typed: str) -> Option | None:
    """None if the words cannot name a new mode. Asking for a definition also guards against a slip."""
    session = shell.session
    try:
        name = free_name(session.catalog, typed[:1].upper() + typed[1:])
    except DataError:
        return None

    def make(definition: str) -> None:
        code = make_mode(session.db, name, definition, actor=session.annotator).code
        shell.then(session.follow_catalog)
        shell.then(lambda: use(session.catalog.modes[code]))

    define = TextEntry(
        f"When does “{name}” apply?", make, placeholder="a sentence that a colleague could follow"
    )
    return Option(f"+ New mode: {name}", partial(shell.ask, define), meaning=_MEANING)
