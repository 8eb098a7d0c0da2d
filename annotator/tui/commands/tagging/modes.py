"""Choosing the failure mode to tag."""

from functools import partial

from annotator.model.taxonomies.keys import MORE, mode_keys
from annotator.model.taxonomies.taxonomy import Mode
from annotator.model.traces.step_ranges import range_text
from annotator.tui.marks import mode_title
from annotator.tui.toolkit.dialogs import Option
from annotator.tui.toolkit.entry import Item
from annotator.tui.trace_view import TraceView


def _carried(view: TraceView) -> set[str]:
    return {label.mode for label in view.editor.labels_on(view.target[0])}


def _toggle(view: TraceView, mode: Mode) -> None:
    where = range_text(*view.target)
    view.latest = view.editor.toggle(mode.code, *view.target)
    title = mode_title(mode.code, view.session.catalog)
    view.tagged(f"Tagged {where}: {title}" if view.latest else f"Removed from {where}: {title}")


def _choose_group(view: TraceView, pressed: str) -> None:
    lead = f"{pressed} " if pressed else ""
    options = [
        Option(keys.removeprefix(lead), group.name, partial(choose_in_group, view, keys))
        for keys, group in view.session.catalog.fast_keys.groups.items()
        if keys.startswith(lead)
    ]
    if more := [option for option in options if " " in option.key]:
        options = [option for option in options if option not in more]
        options.append(Option(MORE, "More groups", partial(_choose_group, view, MORE)))
    if options:
        view.shell.choose("Group", options)
    else:
        view.shell.say(f"No group has the key {pressed}; t finds any mode", "warn")


def choose_in_group(view: TraceView, digit: str) -> None:
    groups = view.session.catalog.fast_keys.groups
    if digit not in groups:
        _choose_group(view, digit)
        return
    carried = _carried(view)
    options = [
        Option(
            key,
            mode_title(mode.code, view.session.catalog),
            partial(_toggle, view, mode),
            mode.definition,
            mode.code in carried,
        )
        for key, mode in mode_keys(groups[digit]).items()
    ]
    view.shell.choose(f"{digit} {groups[digit].name} · {range_text(*view.target)}", options)


def pick_mode(view: TraceView) -> None:
    keys, active = view.session.catalog.fast_keys.of_mode, set(view.session.catalog.active_keys)
    carried = _carried(view)
    items = [
        Item(
            f"{mode.code} {mode.name}",
            partial(_toggle, view, mode),
            keys.get(mode.code, ""),
            _guidance(mode),
            mode.code in carried,
        )
        for mode in view.session.catalog.modes.values()
        if mode.taxonomy in active or mode.code in carried
    ]
    view.shell.pick(f"Tag {range_text(*view.target)}", items)


def _guidance(mode: Mode) -> tuple[str, ...]:
    lines = [
        mode.definition,
        mode.tag_at and f"Tag: {mode.tag_at}",
        mode.example and f"Example: {mode.example}",
    ]
    return (*filter(None, lines), *(f"Or {code}? {question}" for code, question in mode.differs.items()))
