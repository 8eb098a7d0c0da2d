"""Dialogs that take typed text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

from rich.cells import chop_cells
from rich.text import Text

from annotator.model.text import one_line, printable, storable
from annotator.tui.toolkit.dialogs import Dialog, Option
from annotator.tui.toolkit.lines import fitted, spread, wrapped
from annotator.tui.toolkit.theme import REVERSE, Theme

_TYPO = 78
Offer = Callable[[str], Sequence[Option]]


@dataclass
class TextEntry(Dialog):
    """One line of text, with the usual editing keys."""

    accept: Callable[[str], object]
    text: str = ""
    placeholder: str = ""
    hint = "enter accept · esc cancel"
    takes_text = True

    def __post_init__(self) -> None:
        self._caret, self._given = len(self.text), self.text

    def paste(self, text: str) -> None:
        self._splice(self._caret, self._caret, storable(" ".join(text.splitlines())))

    def _splice(self, start: int, end: int, text: str = "") -> None:
        start = max(start, 0)
        self.text = self.text[:start] + text + self.text[end:]
        self._caret = start + len(text)

    def press(self, key: str) -> None:
        caret, end = self._caret, len(self.text)
        word_start = len(self.text[:caret].rstrip()) - len("".join(self.text[:caret].split()[-1:]))
        moves = {"left": caret - 1, "right": caret + 1, "home": 0, "ctrl+a": 0, "end": end, "ctrl+e": end}
        cuts = {
            "backspace": (caret - 1, caret),
            "delete": (caret, caret + 1),
            "ctrl+w": (word_start, caret),
            "ctrl+u": (0, caret),
            "ctrl+k": (caret, end),
        }
        if len(key) == 1:
            self.paste(key)
        elif key in moves:
            self._caret = min(max(moves[key], 0), end)
        elif key in cuts:
            self._splice(*cuts[key])
        elif key == "enter":
            self.done = True
            self.accept(self.text.strip())

    def lines(self, width: int, height: int, theme: Theme) -> list[Text]:
        lines: list[Text] = []
        start = caret_row = 0
        shown = printable(self.text).replace("\n", " ").replace("\t", " ")
        for piece in chop_cells(shown + " ", max(width - 2, 2)):
            line = Text.assemble(("  " if lines else "› ", theme.accent), piece)
            if start <= self._caret < start + len(piece):
                line.stylize(REVERSE, 2 + self._caret - start, 3 + self._caret - start)
                caret_row = len(lines)
            lines.append(line)
            start += len(piece)
        if not self.text:
            lines[0].append(self.placeholder, theme.dim)
        return lines[max(caret_row - height + 1, 0) :][:height]


class NoteEntry(TextEntry):
    """Text that is worth having even if it is unfinished."""

    def keep(self) -> None:
        """The program is ending."""
        if not self.done and self.text.strip() not in ("", self._given):
            self.press("enter")


def rank(query: str, items: Sequence[Option]) -> list[Option]:
    """The items that fit a query, best first: by the starts of words, then allowing for typos."""
    if not query.strip():
        return list(items)
    from rapidfuzz import fuzz, utils

    query = query.strip().casefold()
    words = utils.default_process(query).split()

    def score(item: Option) -> float:
        name = item.name.casefold()
        if query in (name, name.split(" ")[0]):
            return 400
        likeness = fuzz.WRatio(query, name, processor=utils.default_process)
        name_words = utils.default_process(name).split()
        if query in name:
            return (300 if f" {query}" in f" {name}" or f":{query}" in name else 150) + likeness / 10
        if words and all(any(own.startswith(word) for own in name_words) for word in words):
            return 200 + likeness / 10
        return max(likeness, 61 if query in item.meaning.casefold() else 0)

    scored = sorted(((score(item), item) for item in items), key=lambda pair: -pair[0])
    return [item for value, item in scored if value >= 60]


def _is_meant(query: str, item: Option) -> bool:
    """Whether every word typed is, but for a typo, the start of one of its words."""
    from rapidfuzz import fuzz, utils

    words, own = (utils.default_process(text).split() for text in (query, item.name))
    return all(
        any(max(fuzz.ratio(word, each), fuzz.ratio(word, each[: len(word)])) >= _TYPO for each in own)
        for word in words
    )


class Picker(TextEntry):
    """Type to narrow a list. What is typed may itself be the answer: `offer` makes options of it.

    They come after at most `offered_after` items, and before any that fits only a little.
    """

    hint = "↑ ↓ move · enter choose · esc cancel"
    _DETAIL_ROWS = 10

    def __init__(
        self,
        title: str,
        items: Sequence[Option],
        missed: Callable[[str], None],
        offer: Offer = lambda text: (),
        offered_after: int = 0,
    ) -> None:
        super().__init__(title, self._choose, placeholder="type to narrow")
        self._items, self._offer, self._offered_after = items, offer, offered_after
        self._missed = missed
        self._ranked: tuple[str, list[Option]] = ("", [*offer(""), *items])
        self._longest = len(self._ranked[1])
        self._cursor = self._top = self._shown = 0

    @property
    def matches(self) -> list[Option]:
        if self._ranked[0] != self.text:
            found = rank(self.text, self._items)
            at = len(list(takewhile(partial(_is_meant, self.text), found[: self._offered_after])))
            found[at:at] = self._offer(self.text.strip())
            self._ranked, self._cursor = (self.text, found), 0
        return self._ranked[1]

    def _choose(self, text: str) -> None:
        if self.matches:
            self.matches[self._cursor].run()
        else:
            self._missed(text)

    def press(self, key: str) -> None:
        move = {"down": 1, "tab": 1, "ctrl+n": 1, "up": -1, "shift+tab": -1, "ctrl+p": -1}.get(key)
        if move is None:
            super().press(key)
        elif self.matches:
            self._cursor = (self._cursor + move) % len(self.matches)

    def click(self, row: int) -> None:
        if 0 < row <= self._shown:
            self._cursor = self._top + row - 1
            self.press("enter")

    def lines(self, width: int, height: int, theme: Theme) -> list[Text]:
        matches = self.matches
        detail_rows = self._DETAIL_ROWS if any(item.meaning for item in self._items) else 0
        # The height does not depend on the matches, so that the line being typed stays still.
        rows = max(min(self._longest, 10, height - 1 - detail_rows), 1)
        self._top = min(max(self._top, self._cursor - rows + 1), self._cursor)
        page = matches[self._top : self._top + rows]
        self._shown = len(page)
        lines = super().lines(width, 1, theme)
        for place, item in enumerate(page, self._top):
            current = place == self._cursor
            name = Text.assemble(("▸" if current else " ", theme.accent), item.tick(theme), item.name)
            line = spread(name, Text(item.key + " ", theme.dim), width)
            line.style = theme.cursor if current else ""
            lines.append(line)
        if not matches:
            lines.append(Text("  nothing fits", theme.dim))
        lines += [Text()] * (1 + rows - len(lines))
        if detail_rows:
            lines.append(Text("─" * width, theme.dim))
        if detail_rows and matches:
            lines += wrapped(matches[self._cursor].meaning, width)
            lines += [Text(one_line(line), theme.accent) for line in matches[self._cursor].examples()]
            lines += wrapped("\n".join(matches[self._cursor].guidance), width, theme.dim)
        lines += [Text()] * detail_rows
        return [fitted(line, width) for line in lines[: min(1 + rows + detail_rows, height)]]
