"""Dialogs: what takes the keys while the user is being asked something.

A dialog is plain state that the shell draws. It is not a screen or a focused widget, because those take over
only after a delay, and keys typed in between would go to the wrong place.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from annotator.tui.toolkit.lines import fitted, wrapped
from annotator.tui.toolkit.page import Page
from annotator.tui.toolkit.theme import Theme


class Dialog(ABC):
    """A key is its character if it has one, else Textual's name for it. Escape cancels any dialog."""

    title = ""
    hint = "esc cancel"
    done = False
    #: Keys to be pressed again once the dialog has gone.
    held: Sequence[str] = ()

    @abstractmethod
    def press(self, key: str) -> None: ...

    @abstractmethod
    def lines(self, width: int, height: int, theme: Theme) -> list[Text]:
        """What to draw, in at most `height` lines."""

    def paste(self, text: str) -> None:  # noqa: B027 - most dialogs take no text
        pass

    def click(self, row: int) -> None:  # noqa: B027 - most dialogs have nothing to click
        pass


@dataclass(frozen=True, slots=True)
class Option:
    key: str
    name: str
    run: Callable[[], object]
    meaning: str = ""
    on: bool = False


class Choice(Dialog):
    """One key picks an option. Any other key cancels, so a slip costs nothing and starts nothing."""

    def __init__(self, title: str, options: Sequence[Option], missed: Callable[[str], None]) -> None:
        self.title = title
        self._options = options
        self._missed = missed
        self._rows: list[Option] = []

    def press(self, key: str) -> None:
        self.done = True
        for option in self._options:
            if option.key == key:
                option.run()
                return
        self._missed(key)

    def click(self, row: int) -> None:
        if row < len(self._rows):
            self.press(self._rows[row].key)

    def _columns(self, width: int, height: int, theme: Theme) -> list[Text]:
        """For options that do not fit one under another. Their meanings are left out."""
        # A click gives only its row, which does not say which option is meant.
        self._rows = []
        columns = ceil(len(self._options) / height)
        rows = ceil(len(self._options) / columns)
        cells = [
            Text.assemble((f" {each.key} ", theme.accent), ("✓" if each.on else " ", theme.good), each.name)
            for each in self._options
        ]
        return [
            Text().join(fitted(cell, width // columns) for cell in cells[row::rows]) for row in range(rows)
        ]

    def lines(self, width: int, height: int, theme: Theme) -> list[Text]:
        if 0 < height < len(self._options):
            return self._columns(width, height, theme)
        column = max(cell_len(option.name) for option in self._options) + 7
        beside = column + max(cell_len(option.meaning) for option in self._options) <= width
        beside = beside or 2 * len(self._options) > height
        lines, self._rows = [], []
        for option in self._options:
            tick = "✓" if option.on else " "
            name = Text.assemble((f" {option.key} ", theme.accent + Style(bold=True)), (tick, theme.good))
            name.append(f" {option.name}")
            meaning = Text(option.meaning, theme.dim)
            rows = (
                [Text.assemble(fitted(name, column), meaning)]
                if beside
                else [name, Text.assemble("     ", meaning)]
            )
            lines += [fitted(row, width) for row in rows]
            self._rows += [option] * len(rows)
        return lines[:height]


class Afterthought(Choice):
    """A choice that can be ignored: any other key does what it usually does."""

    def __init__(self, title: str, options: Sequence[Option]) -> None:
        super().__init__(title, options, self._pass_on)

    def _pass_on(self, key: str) -> None:
        self.held = [key]


class Refusal(Dialog):
    """Says why a command cannot run, and swallows the key meant for it, which would be taken for another."""

    hint = "any key closes this"

    def __init__(self, title: str, text: str) -> None:
        self.title = title
        self._text = text

    def press(self, key: str) -> None:
        self.done = True

    def click(self, row: int) -> None:
        self.done = True

    def lines(self, width: int, height: int, theme: Theme) -> list[Text]:
        return wrapped(self._text, width)[:height]


class TextRefusal(Refusal):
    """For a command that takes text: it swallows everything up to Enter."""

    hint = "enter or esc closes this"

    def press(self, key: str) -> None:
        self.done = key == "enter"


class Question(Dialog):
    """Yes or no. It may come unannounced, so other keys are held until it is answered, not dropped."""

    hint = "y yes · n no · esc go back"

    def __init__(
        self,
        title: str,
        text: str,
        yes: tuple[str, Callable[[], object]],
        no: tuple[str, Callable[[], object]],
    ) -> None:
        self.title = title
        self._text = text
        self._answers = {"y": yes, "n": no}
        self._first_answer_row = 0

    def press(self, key: str) -> None:
        if key.lower() in self._answers:
            self.done = True
            self._answers[key.lower()][1]()
        elif key == "q" and not self.held:
            self.done, self.held = True, ["q"]
        else:
            self.held = [*self.held, key]

    def click(self, row: int) -> None:
        if 0 <= row - self._first_answer_row < 2:
            self.press("yn"[row - self._first_answer_row])

    def lines(self, width: int, height: int, theme: Theme) -> list[Text]:
        lines = wrapped(self._text, width)
        self._first_answer_row = len(lines)
        lines += [
            Text.assemble((f" {key}  ", theme.accent), text) for key, (text, _) in self._answers.items()
        ]
        if self.held:
            lines.append(Text(f"Waiting for your answer: {' '.join(self.held[:20])}", theme.warn))
        return lines[:height]


class Pager(Dialog):
    """The keys of a page that is on show. A key that does not scroll it closes it."""

    def __init__(self, page: Page) -> None:
        self._page = page

    def press(self, key: str) -> None:
        rows = {"j": 1, "down": 1, "k": -1, "up": -1}.get(key, 0)
        pages = {" ": 1, "pagedown": 1, "pageup": -1}.get(key, 0)
        if rows or pages:
            self._page.move(rows, pages)
        else:
            self.done = True
            self.held = [] if key in ("q", "?", "enter", "T") else [key]

    def lines(self, width: int, height: int, theme: Theme) -> list[Text]:
        return []
