"""A one-key choice that may have more options than there are lines."""

from collections.abc import Sequence
from math import ceil

from rich.text import Text

from annotator.tui.shell import Shell
from annotator.tui.toolkit.dialogs import Choice, Option
from annotator.tui.toolkit.lines import fitted
from annotator.tui.toolkit.theme import Theme


class LongChoice(Choice):
    """When the options do not fit one under another, they go in columns, without their meanings."""

    def lines(self, width: int, height: int, theme: Theme) -> list[Text]:
        if not 0 < height < len(self._options):
            return super().lines(width, height, theme)
        # A click gives only its row, which no longer says which option is meant.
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


def choose_among(shell: Shell, title: str, options: Sequence[Option]) -> None:
    shell.ask(
        LongChoice(title, options, lambda key: shell.say(f"{key} is not a choice; nothing changed", "warn"))
    )
