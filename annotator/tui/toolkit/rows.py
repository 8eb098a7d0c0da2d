"""A scrolling list with a cursor, and under it more about the row that the cursor is on."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

from rich.text import Text

from annotator.tui.toolkit.command import Command, Commands
from annotator.tui.toolkit.lines import Lines, fitted, wrapped
from annotator.tui.toolkit.router import Router
from annotator.tui.toolkit.theme import theme_for

_Row = TypeVar("_Row")
_ROOM_FOR_DETAIL = 15


class Rows(Lines, Generic[_Row]):
    """`line` and `detail` are given a row and the width. `room` gives the size before it is laid out."""

    DEFAULT_CSS = "Rows { height: 1fr; border: round $primary; }"

    def __init__(
        self,
        router: Router,
        room: Callable[[], tuple[int, int]],
        line: Callable[[_Row, int], Text],
        detail: Callable[[_Row, int], list[Text]],
    ) -> None:
        super().__init__(self._shown)
        self._router, self._room, self._line, self._detail = router, room, line, detail
        self.items: Sequence[_Row] = ()
        #: What is said in place of no rows.
        self.empty = ""
        #: A sentence above the rows, where there is room.
        self.lead = ""
        self.cursor = self._top = 0
        self.clicked = lambda column, row: router.perform(partial(self._click, row))
        self.scrolled = lambda rows: router.perform(partial(self.move, rows * 3))

    @property
    def current(self) -> _Row | None:
        return self.items[self.cursor] if self.cursor < len(self.items) else None

    @property
    def _above(self) -> list[Text]:
        width, height = self._room()
        has_room = self.lead and height - 2 >= _ROOM_FOR_DETAIL
        return [Text(" ") + line for line in wrapped(f"{self.lead}\n", width - 4)] if has_room else []

    @property
    def _page(self) -> int:
        height = max(self._room()[1] - 2, 1)
        return max((height - len(self._above)) * 3 // 5, 1) if height >= _ROOM_FOR_DETAIL else height

    def move(self, rows: int = 0, pages: int = 0) -> None:
        self.cursor = max(min(self.cursor + rows + pages * self._page, len(self.items) - 1), 0)

    def _click(self, row: int) -> None:
        if (row := row - len(self._above)) < 0:
            return
        if self._top + row == self.cursor:
            self._router.then(partial(self._router.run_key, "enter"))
        elif row < min(self._page, len(self.items) - self._top):
            self.cursor = self._top + row

    def _shown(self, width: int, height: int) -> list[Text]:
        theme, page = theme_for(self._router), self._page
        if (current := self.current) is None:
            return [Text("  ") + line for line in wrapped(self.empty, width - 3, theme.warn)]
        self._top = min(max(self._top, self.cursor - page + 1), self.cursor)
        lines = self._above
        for place, item in enumerate(self.items[self._top : self._top + page], self._top):
            pointer, style = ("▸ ", theme.cursor) if place == self.cursor else ("  ", "")
            line = fitted(self._line(item, width - 2), width - 2)
            lines.append(Text.assemble((pointer, theme.accent), line, style=style))
        if page < height:
            detail = self._detail(current, width - 2)
            lines += [Text("─" * width, theme.dim), *(Text(" ") + each for each in detail)]
        return lines


class _Listing(Protocol):
    rows: Rows[Any]


ROW_COMMANDS: Commands[_Listing] = (
    Command("move.down", "j down", "Next", lambda view: view.rows.move(1)),
    Command("move.up", "k up", "Previous", lambda view: view.rows.move(-1)),
    Command("move.page-down", "space pagedown", "Next page", lambda view: view.rows.move(pages=1)),
    Command("move.page-up", "backspace pageup", "Previous page", lambda view: view.rows.move(pages=-1)),
    Command("move.first", "g home", "First", lambda view: view.rows.move(-view.rows.cursor)),
    Command("move.last", "G end", "Last", lambda view: view.rows.move(len(view.rows.items))),
)
