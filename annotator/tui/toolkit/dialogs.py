"""Dialogs: what takes the keys while the user is being asked something.

A dialog is plain state that the shell draws. It is not a screen or a focused widget, because those take over
only after a delay, and keys typed in between would go to the wrong place.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import ceil

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from annotator.tui.toolkit.layouts import latin
from annotator.tui.toolkit.lines import fitted, side_by_side, wrapped
from annotator.tui.toolkit.page import Page
from annotator.tui.toolkit.theme import BOLD, Theme


@dataclass
class Dialog:
    """A key is its character if it has one, else Textual's name for it. Escape cancels any dialog."""

    title: str
    hint = "esc cancel"
    done = False
    #: Whether it is given characters as typed, and not the keys that they stand for in another layout.
    takes_text = False
    #: Keys to be pressed again once the dialog has gone.
    held: Sequence[str] = field(default=(), init=False)

    def press(self, key: str) -> None:
        raise NotImplementedError

    def lines(self, width: int, height: int, theme: Theme) -> list[Text]:
        """What to draw, in at most `height` lines."""
        return []

    def paste(self, text: str) -> None:
        """Most dialogs take no text."""

    def click(self, row: int) -> None:
        """Most dialogs have nothing to click."""


@dataclass(frozen=True, slots=True)
class Option:
    """In a `Choice` its key picks it. A `Picker` only shows the key, and has room for the `guidance`."""

    name: str
    run: Callable[[], object]
    key: str = ""
    meaning: str = ""
    guidance: Sequence[str] = ()
    on: bool = False
    #: Lines that are looked up only while it is highlighted.
    examples: Callable[[], Sequence[str]] = tuple

    def tick(self, theme: Theme) -> tuple[str, Style]:
        return "✓" if self.on else " ", theme.good


@dataclass
class Choice(Dialog):
    """One key picks an option. Any other key cancels, so a slip costs nothing and starts nothing.

    With no `missed` to hear of that key, the choice can be ignored: the key does what it usually does.
    """

    options: Sequence[Option]
    missed: Callable[[str], None] | None = None
    _rows: list[Option] = field(default_factory=list, init=False)

    def press(self, key: str) -> None:
        self.done = True
        if option := next((each for each in self.options if each.key == key), None):
            option.run()
        elif self.missed:
            self.missed(key)
        else:
            self.held = [key]

    def click(self, row: int) -> None:
        if row < len(self._rows):
            self.press(self._rows[row].key)

    def _columns(self, width: int, height: int, theme: Theme) -> list[Text]:
        """For options that do not fit one under another. Their meanings are left out."""
        # A click gives only its row, which does not say which option is meant.
        self._rows = []
        columns = ceil(len(self.options) / height)
        rows = ceil(len(self.options) / columns)
        cells = [Text.assemble((f" {o.key} ", theme.accent), o.tick(theme), o.name) for o in self.options]
        return side_by_side((cells[top : top + rows] for top in range(0, len(cells), rows)), width // columns)

    def lines(self, width: int, height: int, theme: Theme) -> list[Text]:
        if 0 < height < len(self.options):
            return self._columns(width, height, theme)
        column = max(cell_len(option.name) for option in self.options) + 7
        beside = column + max(cell_len(option.meaning) for option in self.options) <= width
        beside = beside or 2 * len(self.options) > height
        lines, self._rows = [], []
        for option in self.options:
            key, meaning = (f" {option.key} ", theme.accent + BOLD), (option.meaning, theme.dim)
            name = Text.assemble(key, option.tick(theme), f" {option.name}")
            under = [name, Text.assemble("     ", meaning)]
            rows = [Text.assemble(fitted(name, column), meaning)] if beside else under
            lines += [fitted(row, width) for row in rows]
            self._rows += [option] * len(rows)
        return lines[:height]


@dataclass
class Refusal(Dialog):
    """Says why a command cannot run, and swallows the key meant for it, which would be taken for another."""

    text: str
    hint = "any key closes this"

    def press(self, key: str) -> None:
        self.done = True

    def click(self, row: int) -> None:
        self.done = True

    def lines(self, width: int, height: int, theme: Theme) -> list[Text]:
        return wrapped(self.text, width)[:height]


class TextRefusal(Refusal):
    """For a command that takes text: it swallows everything up to Enter."""

    hint = "enter or esc closes this"
    takes_text = True

    def press(self, key: str) -> None:
        self.done = key == "enter"


@dataclass
class Question(Dialog):
    """Yes or no. It may come unannounced, so other keys are held until it is answered, not dropped."""

    text: str
    yes: Option
    no: Option
    #: If yes leaves the view, the view's own key for that. It answers too.
    leaving_key: str = ""
    hint = "y yes · n no · esc go back"
    # The keys that it holds may be those of a note.
    takes_text = True
    _first_answer_row = 0

    def press(self, key: str) -> None:
        if answer := {"y": self.yes, "n": self.no, self.leaving_key: self.yes}.get(latin(key).lower()):
            self.done = True
            if answer is self.yes and self.leaving_key:
                # They were meant for this view, and in another they would be edits.
                self.held = []
            answer.run()
        elif latin(key) == "q" and not self.held:
            self.done, self.held = True, ["q"]
        else:
            self.held = [*self.held, key]

    def click(self, row: int) -> None:
        if 0 <= row - self._first_answer_row < 2:
            self.press("yn"[row - self._first_answer_row])

    def lines(self, width: int, height: int, theme: Theme) -> list[Text]:
        lines = wrapped(self.text, width)
        self._first_answer_row = len(lines)
        for key, answer in (("y", self.yes), ("n", self.no)):
            lines.append(Text.assemble((f" {key}  ", theme.accent), answer.name))
        if self.held:
            lines.append(Text(f"Waiting for your answer: {' '.join(self.held[:20])}", theme.warn))
        if not all(latin(key).isascii() for key in self.held):
            lines.append(Text("To answer, switch the keyboard to a Latin layout", theme.warn))
        return lines[:height]


@dataclass
class Pager(Dialog):
    """The keys of a page that is on show. A key that does not scroll it closes it."""

    page: Page

    def press(self, key: str) -> None:
        rows = {"j": 1, "down": 1, "k": -1, "up": -1}.get(key, 0)
        pages = {" ": 1, "pagedown": 1, "pageup": -1}.get(key, 0)
        if rows or pages:
            self.page.move(rows, pages)
        else:
            self.done = True
            self.held = [] if key in ("q", "?", "enter", "T") else [key]
