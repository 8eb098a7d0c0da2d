"""What the shell needs of a view, and what it offers one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from rich.text import Text
from textual.widget import Widget

from annotator.tui.toolkit.theme import Theme

if TYPE_CHECKING:
    from annotator.tui.shell import Shell

_KEY_NAMES = {" ": "space", "up": "↑", "down": "↓", "left": "←", "right": "→", "escape": "esc"}


def key_name(key: str) -> str:
    return _KEY_NAMES.get(key, key)


@dataclass(frozen=True, slots=True)
class Command:
    """One entry for the keys, the help page, the palette and the docs. `run` is given the view.

    A command with a `hint` is in the footer, where room allows. `shown` replaces the list of keys.
    """

    section: str
    keys: tuple[str, ...]
    title: str
    run: Callable[[Any], object]
    hint: str = ""
    shown: str = ""

    @property
    def key_names(self) -> str:
        return self.shown or " ".join(map(key_name, self.keys))


class View(Widget):
    """A whole screen's worth of content. Its state must be right at once: it is mounted and drawn later."""

    # Containers are hidden, as Textual would otherwise paint each of them under its children.
    DEFAULT_CSS = "View { height: 1fr; visibility: hidden; } View Canvas { visibility: visible; }"
    COMMANDS: ClassVar[Sequence[Command]] = ()

    def __init__(self, shell: "Shell") -> None:
        super().__init__()
        self.shell = shell
        self.session = shell.session

    def title_line(self, theme: Theme) -> Text:
        """What is on show, for the top line."""
        raise NotImplementedError

    def context_lines(self, width: int, height: int, theme: Theme) -> list[Text]:
        """What stays in view under the top line."""
        return []

    def progress(self) -> tuple[int, int, str]:
        """How many are done, of how many, and the word for it."""
        return len(self.session.finished), self.session.total, "done"

    def status(self, theme: Theme) -> Text | None:
        """A state that the next key depends on, shown in the footer in place of the hints."""
        return None

    def acted(self) -> None:
        """Called at once after each key or click."""

    def changed(self) -> None:
        """Called once after any run of keys or clicks, to redraw."""

    def resumed(self) -> None:
        """Called when a view that was opened over this one has closed."""

    def leaving(self) -> None:
        """Called when the view closes or the program ends."""
