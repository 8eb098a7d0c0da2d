"""A picker in which what is typed can itself be the answer."""

from collections.abc import Callable, Sequence

from annotator.tui.toolkit.dialogs import Option
from annotator.tui.toolkit.entry import Picker


class OpenPicker(Picker):
    """The options that `offer` makes of the text come before the items that fit it."""

    def __init__(
        self,
        title: str,
        items: Sequence[Option],
        offer: Callable[[str], list[Option]],
        missed: Callable[[str], None],
    ) -> None:
        # It is as tall as the options that it starts with.
        super().__init__(title, [*offer(""), *items], missed)
        self._own, self._offer = items, offer

    @property
    def matches(self) -> list[Option]:
        return [*self._offer(self.text.strip()), *(each for each in super().matches if each in self._own)]
