"""Choosing the failure mode to tag."""

from functools import partial

from annotator.model.taxonomies.keys import MORE, mode_keys
from annotator.model.taxonomies.taxonomy import Mode
from annotator.model.traces.step_ranges import range_text, ranges_of
from annotator.tui.commands.tagging.new_mode import pick_or_make, picker_name
from annotator.tui.toolkit.dialogs import Option
from annotator.tui.trace_view import TraceView

Target = tuple[int | None, int | None]


def _option(view: TraceView, mode: Mode, name: str, key: str, target: Target | None = None) -> Option:
    """It tags the place that its dialog names, even if the mouse has since moved to another."""
    first, last = target or view.target
    # Steps that are hidden inside a range were not read, and are not meant.
    ranges = (
        () if first is None or last is None else ranges_of(view.reader.document.shown.between(first, last))
    )
    where = range_text(first, last) + (
        f", as {len(ranges)} tags around hidden ones" if len(ranges) > 1 else ""
    )

    def toggle() -> None:
        editor = view.editor
        view.latest = (
            editor.toggle_ranges(mode.code, ranges) if ranges[1:] else editor.toggle(mode.code, first, last)
        )
        view.tagged(f"{'Tagged' if view.latest else 'Removed from'} {where}: {view.catalog.title(mode.code)}")

    guidance = [f"{lead}: {text}" for lead, text in (("Tag", mode.tag_at), ("Example", mode.example)) if text]
    guidance += [f"Or {code}? {question}" for code, question in mode.differs.items()]
    carried = any(label.mode == mode.code for label in view.editor.labels_on(first))
    examples = partial(_examples, view, mode.code)
    return Option(name, toggle, key, mode.definition, guidance, carried, examples)


def _examples(view: TraceView, mode: str) -> list[str]:
    # Searching would add to the wait for the first screen.
    from annotator.workflows.labelling.examples import examples_of

    return examples_of(view.session, mode, view.trace.id)


def _choose_group(view: TraceView, pressed: str) -> None:
    lead = f"{pressed} " if pressed else ""
    options = [
        Option(group.name, partial(choose_in_group, view, keys), keys.removeprefix(lead))
        for keys, group in view.catalog.fast_keys.groups.items()
        if keys.startswith(lead)
    ]
    if more := [option for option in options if " " in option.key]:
        options = [option for option in options if option not in more]
        options.append(Option("More groups", partial(_choose_group, view, MORE), MORE))
    if options:
        view.shell.choose("Group", options)
    else:
        view.shell.say(f"No group has the key {pressed}; t finds any mode", "warn")


def choose_in_group(view: TraceView, digit: str) -> None:
    if (group := view.catalog.fast_keys.groups.get(digit)) is None:
        _choose_group(view, digit)
        return
    modes = mode_keys(group).items()
    options = [_option(view, mode, view.catalog.title(mode.code), key) for key, mode in modes]
    view.shell.choose(f"{digit} {group.name} · {range_text(*view.target)}", options)


def pick_mode(view: TraceView) -> None:
    keys, active, options = view.catalog.fast_keys.of_mode, set(view.catalog.active_keys), []
    for mode in view.catalog.modes.values():
        option = _option(view, mode, picker_name(mode, view.catalog), keys.get(mode.code, ""))
        if mode.taxonomy in active or option.on:
            options.append(option)
    pick_or_make(view.shell, f"Tag {range_text(*view.target)}", options, partial(_tag_new, view, view.target))


def _tag_new(view: TraceView, target: Target, mode: Mode) -> None:
    _option(view, mode, mode.name, "", target).run()
    keys = view.catalog.fast_keys.of_mode.get(mode.code)
    advice = f"{keys} tags it" if keys else "t finds it"
    view.shell.say(f"Made and tagged {mode.name}; {advice}, and B r rechecks earlier reviews", "good")
