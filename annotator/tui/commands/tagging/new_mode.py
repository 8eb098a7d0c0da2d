"""Making a mode from a picker, out of the words that were typed."""

from collections.abc import Callable, Sequence
from functools import partial

from annotator.model.errors import DataError
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.taxonomies.taxonomy import Mode
from annotator.tui.shell import Shell
from annotator.tui.toolkit.dialogs import Option
from annotator.tui.toolkit.entry import TextEntry
from annotator.workflows.codebook.modes import free_name, make_mode

_MEANING = "Everyone in this study gets it. It is unknown in earlier reviews until they are rechecked."
_PLACEHOLDER = "a sentence that a colleague could follow"
_AFTER_MATCHES = 5


def picker_name(mode: Mode, catalog: Catalog) -> str:
    """People also type the code that they know from a file."""
    return mode.name if mode in catalog.made_modes else f"{mode.code} {mode.name}"


def pick_or_make(
    shell: Shell, title: str, modes: Sequence[Option], use: Callable[[Mode], None], about: Sequence[str] = ()
) -> None:
    """`use` is given a mode that was made. `about` is what it is for, which the dialog may cover."""
    session = shell.session

    def make(name: str, definition: str) -> None:
        code = make_mode(session.db, name, definition, actor=session.annotator).code
        shell.then(session.follow_catalog)
        shell.then(lambda: use(session.catalog.modes[code]))

    def offer(typed: str) -> list[Option]:
        try:
            name = free_name(session.catalog, typed[:1].upper() + typed[1:])
        except DataError:
            return []
        # Asking for a definition also guards against a slip.
        define = TextEntry(f"When does “{name}” apply?", partial(make, name), placeholder=_PLACEHOLDER)
        return [
            Option(f"+ New mode: {name}", partial(shell.ask, define), "", _MEANING, examples=lambda: about)
        ]

    shell.pick(f"{title} · find a mode, or name a new one", modes, offer, _AFTER_MATCHES)
