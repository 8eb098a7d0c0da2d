"""The keys that put marks on a trace."""

from annotator.tui.commands.tagging.details import Details
from annotator.tui.commands.tagging.interventions import Interventions
from annotator.tui.commands.tagging.modes import Modes
from annotator.tui.commands.tagging.target import Tagging
from annotator.tui.toolkit.view import Command

__all__ = ["TAGGING_COMMANDS", "Tagging"]

TAGGING_COMMANDS = (
    Command(
        "Tag",
        tuple("1234567890"),
        "Toggle a mode with two digits: 1 3 is 1.3, 4 is silent",
        lambda view: Modes(view).choose_in_group(view.shell.last_key),
        "mode",
        "1-9",
    ),
    Command(
        "Tag",
        ("t",),
        "Find a mode by name, and read its guidance",
        lambda view: Modes(view).pick_mode(),
        "find",
    ),
    Command(
        "Tag",
        ("i",),
        "Intervention: mechanism, then outcome (i r d)",
        lambda view: Interventions(view).intervene(),
        "intervention",
    ),
    Command("Tag", ("p",), "Propose an intervention here", lambda view: Interventions(view).propose()),
    Command("Tag", ("r",), "Toggle the root cause", lambda view: view.tagging.toggle_root_cause(), "root"),
    Command(
        "Tag", ("v",), "Start a range of steps for the next tag", lambda view: view.tagging.start_range()
    ),
    Command(
        "Tag", ("w",), "Put the next tag or note on the whole trace", lambda view: view.tagging.aim_at_trace()
    ),
    Command("Tag", ("m",), "Write a note", lambda view: Details(view).note(), "note"),
    Command("Tag", ("!",), "Set a tag's severity", lambda view: Details(view).severity()),
    Command("Tag", ("b",), "Blame an agent", lambda view: Details(view).blame()),
    Command("Tag", ("x",), "Clear this step", lambda view: view.tagging.clear()),
)
