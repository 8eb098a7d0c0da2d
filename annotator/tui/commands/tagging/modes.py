"""Choosing the failure mode to tag."""

from functools import partial
from typing import TYPE_CHECKING

from annotator.model.taxonomies.keys import MORE, mode_keys
from annotator.model.taxonomies.taxonomy import Mode
from annotator.model.traces.step_ranges import range_text
from annotator.tui.marks import mode_title
from annotator.tui.toolkit.dialogs import Option
from annotator.tui.toolkit.entry import Item
from annotator.tui.toolkit.long_choice import choose_among

if TYPE_CHECKING:
    from annotator.tui.views.trace import TraceView


class Modes:
    def __init__(self, view: "TraceView") -> None:
        self._view = view
        self._shell = view.shell
        self._tagging = view.tagging
        self._catalog = view.session.catalog

    def _carried(self) -> set[str]:
        return {label.mode for label in self._view.editor.labels_on(self._tagging.target[0])}

    def _toggle(self, mode: Mode) -> None:
        where = range_text(*self._tagging.target)
        self._tagging.latest = self._view.editor.toggle(mode.code, *self._tagging.target)
        title = mode_title(mode.code, self._catalog)
        self._tagging.done(
            f"Tagged {where}: {title}" if self._tagging.latest else f"Removed from {where}: {title}"
        )

    def _choose_group(self, pressed: str) -> None:
        lead = f"{pressed} " if pressed else ""
        options = [
            Option(keys.removeprefix(lead), group.name, partial(self.choose_in_group, keys))
            for keys, group in self._catalog.fast_keys.groups.items()
            if keys.startswith(lead)
        ]
        if more := [option for option in options if " " in option.key]:
            options = [option for option in options if option not in more]
            options.append(Option(MORE, "More groups", partial(self._choose_group, MORE)))
        if options:
            choose_among(self._shell, "Group", options)
        else:
            self._shell.say(f"No group has the key {pressed}; t finds any mode", "warn")

    def choose_in_group(self, digit: str) -> None:
        groups = self._catalog.fast_keys.groups
        if digit not in groups:
            self._choose_group(digit)
            return
        carried = self._carried()
        options = [
            Option(
                key,
                mode_title(mode.code, self._catalog),
                partial(self._toggle, mode),
                mode.definition,
                mode.code in carried,
            )
            for key, mode in mode_keys(groups[digit]).items()
        ]
        choose_among(
            self._shell, f"{digit} {groups[digit].name} · {range_text(*self._tagging.target)}", options
        )

    def pick_mode(self) -> None:
        keys, active = self._catalog.fast_keys.of_mode, set(self._catalog.active_keys)
        carried = self._carried()
        items = [
            Item(
                f"{mode.code} {mode.name}",
                partial(self._toggle, mode),
                keys.get(mode.code, ""),
                _guidance(mode),
                mode.code in carried,
            )
            for mode in self._catalog.modes.values()
            if mode.taxonomy in active or mode.code in carried
        ]
        self._shell.pick(f"Tag {range_text(*self._tagging.target)}", items)


def _guidance(mode: Mode) -> tuple[str, ...]:
    lines = [
        mode.definition,
        mode.tag_at and f"Tag: {mode.tag_at}",
        mode.example and f"Example: {mode.example}",
    ]
    return (*filter(None, lines), *(f"Or {code}? {question}" for code, question in mode.differs.items()))
