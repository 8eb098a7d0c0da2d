"""The scrolling list with a cursor."""

from rich.text import Text

from annotator.tui.shell import View
from annotator.tui.toolkit.command import Command
from annotator.tui.toolkit.rows import ROW_COMMANDS, Rows
from tests.tui.driving import drive


class Numbers(View):
    COMMANDS = (
        Command("list.open", "enter", "Open", lambda view: view.shell.say(f"Opened {view.rows.current}")),
        *ROW_COMMANDS,
    )

    def __init__(self, shell):
        self.rows = Rows(
            shell, shell.view_size, lambda n, _: Text(f"row {n}."), lambda n, _: [Text(f"of {n}")]
        )
        self.rows.items = range(100)
        super().__init__(shell, self.rows)

    def title_line(self, theme):
        return Text("Numbers")

    def changed(self):
        self.rows.refresh()


def test_the_cursor_stays_in_view_and_a_second_click_opens(db):
    async def click(pilot):
        await pilot.click(Rows, offset=(5, 3))

    moved, last = drive(db, "kj ", "Gj", view=Numbers, size=(80, 24))
    assert "▸ row 12." in moved
    assert "of 12" in moved
    assert "row 0." not in moved
    assert "▸ row 99." in last
    assert "Opened 2" in drive(db, click, click, view=Numbers)[-1]
