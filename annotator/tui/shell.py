"""The application: it holds the views and the dialog, and routes every key the moment it arrives."""

import os
import sys
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.containers import Container
from textual.driver import Driver
from textual.screen import Screen

from annotator.model.errors import AnnotatorError
from annotator.model.text import counted, one_line
from annotator.tui import chrome
from annotator.tui.toolkit.dialogs import Choice, Dialog, Option, Pager, Question
from annotator.tui.toolkit.entry import Item, Picker
from annotator.tui.toolkit.lines import Lines
from annotator.tui.toolkit.overlay import Backdrop, Overlay
from annotator.tui.toolkit.theme import TEXTUAL_THEMES, Theme, theme_for
from annotator.tui.toolkit.view import Command, View, key_name
from annotator.workflows.labelling.session import Session

Tone = Literal["text", "good", "warn", "bad"]

# Keys typed before the terminal is set up arrive with Enter as a line feed.
_SAME_KEYS = {"ctrl+j": "enter", "ctrl+h": "backspace"}
# Some terminals report a modifier going down as a key of its own.
_MODIFIERS = ("left_", "right_", "iso_level", "caps_lock", "num_lock")
_TALL = 34

SHELL_COMMANDS = (
    Command("Anywhere", (":", "ctrl+p"), "Find any command", lambda view: view.shell.palette(), "commands"),
    Command("Anywhere", ("ctrl+t",), "Switch between dark and light", lambda view: view.shell.switch_theme()),
    Command("Anywhere", ("ctrl+c",), "Copy the text selected with the mouse", lambda view: view.shell.copy()),
    Command("Anywhere", ("?", "f1"), "Show the keys", lambda view: view.shell.help(), "help"),
    Command(
        "Anywhere", ("q", "ctrl+q"), "Quit; there is no need to save", lambda view: view.shell.leave(), "quit"
    ),
)


def _driver() -> type[Driver] | None:
    if sys.platform == "win32":
        return None
    from annotator.tui.toolkit.driver import TerminalDriver

    return TerminalDriver


class Shell(App[None]):
    TITLE = "annotator"
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    Screen { overflow: hidden; }
    #header { height: 2; padding: 0 1; background: $panel; }
    #views { height: 1fr; visibility: hidden; }
    #footer { height: 1; padding: 0 1; background: $panel; }
    """

    def __init__(self, session: Session, first_view: Callable[["Shell"], View]) -> None:
        super().__init__(driver_class=_driver())
        for theme in TEXTUAL_THEMES:
            self.register_theme(theme)
        self.theme = "annotator-light" if os.environ.get("ANNOTATOR_THEME") == "light" else "annotator-dark"
        self.session = session
        self.dialog: Dialog | None = None
        self.notice: tuple[str, Tone] | None = None
        self.views: list[View] = []
        #: The key that started the running command; empty if it came from the palette.
        self.last_key = ""
        self._first_view = first_view
        self._leaving = self._redraw_due = False
        self._header = Lines(
            lambda width, height: chrome.header(self.view, width, height, self.styling), id="header"
        )
        self._footer = Lines(self._footer_lines, id="footer")
        self.overlay = Overlay()
        self._hints: dict[tuple[type[View], int, str], Text] = {}
        self._stage = Container(id="views")
        self._footer.clicked = self._footer_clicked
        self.overlay.clicked = self._dialog_clicked
        self.overlay.scrolled = self._dialog_scrolled

    @property
    def view(self) -> View:
        return self.views[-1]

    @property
    def styling(self) -> Theme:
        return theme_for(self)

    @property
    def commands(self) -> list[Command]:
        own = {key for command in self.view.COMMANDS for key in command.keys}
        return [*self.view.COMMANDS, *(each for each in SHELL_COMMANDS if own.isdisjoint(each.keys))]

    @property
    def _header_height(self) -> int:
        return 3 if self.size.height >= _TALL else 2

    def view_size(self) -> tuple[int, int]:
        """The room that a view has, known before it is laid out."""
        return self.size.width, self.size.height - self._header_height - 1

    def get_default_screen(self) -> Screen[None]:
        return Backdrop(self.overlay)

    def compose(self) -> ComposeResult:
        self.views.append(self._first_view(self))
        self._header.set_height(self._header_height)
        yield self._header
        with self._stage:
            yield self.view
        yield self._footer
        yield self.overlay

    def on_mount(self) -> None:
        self.session.saver.on_change = lambda: self.call_later(self._redraw_edges)

    def on_resize(self) -> None:
        self.redraw()

    def open(self, view: View) -> None:
        """Show a view over the present one."""
        self.view.display = False
        self.views.append(view)
        self._stage.mount(view)

    def close(self) -> None:
        """Go back to the view underneath, or quit if there is none."""
        if len(self.views) == 1:
            self.leave()
            return
        closed = self.views.pop()
        closed.leaving()
        closed.display = False
        self.call_after_refresh(closed.remove)
        self.view.display = True
        self.view.resumed()

    def say(self, text: str, tone: Tone = "text") -> None:
        """Show a message in the footer until the next key."""
        self.notice = (text, tone)

    def ask(self, dialog: Dialog) -> None:
        self.dialog = dialog

    def choose(self, title: str, options: Sequence[Option]) -> None:
        self.ask(
            Choice(
                title,
                options,
                lambda key: self.say(f"{key_name(key)} is not a choice; nothing changed", "warn"),
            )
        )

    def pick(self, title: str, items: Sequence[Item]) -> None:
        self.ask(
            Picker(title, items, lambda text: self.say(f"Nothing fits {text!r}; nothing changed", "warn"))
        )

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key):
            if event.is_printable or not event.key.startswith(_MODIFIERS):
                chord = event.key.startswith(("ctrl+", "super+"))
                key = event.character if event.is_printable and event.character and not chord else event.key
                self.perform(partial(self._press, _SAME_KEYS.get(key, key)))
        elif isinstance(event, events.Paste):
            # Pasted text is never run as keys.
            if self.dialog:
                self.perform(partial(self.dialog.paste, event.text))
        else:
            await super().on_event(event)

    def perform(self, action: Callable[[], object]) -> None:
        """Run what a key or click asks for, then any keys that a dialog was holding."""
        actions = deque([action])
        while actions and not self._leaving:
            dialog, self.notice = self.dialog, None
            try:
                actions.popleft()()
            except AnnotatorError as error:
                self.say(str(error), "bad")
            self.view.acted()
            if dialog and dialog.done:
                self.dialog = None if self.dialog is dialog else self.dialog
                actions.extendleft(partial(self._press, key) for key in reversed(dialog.held))
        self.redraw()

    def _press(self, key: str) -> None:
        if self.dialog and key in ("escape", "ctrl+c", "ctrl+q"):
            self.dialog = None
        elif self.dialog:
            self.dialog.press(key)
        elif command := next((each for each in self.commands if key in each.keys), None):
            self.last_key = key
            command.run(self.view)

    def redraw(self) -> None:
        """Bring the screen up to date, once for a whole burst of keys."""
        if not self._redraw_due:
            self._redraw_due = self.call_later(self._redraw)

    def _redraw(self) -> None:
        self._redraw_due = False
        if not self.views:
            return
        self._header.set_height(self._header_height)
        if self.dialog:
            lines = self.dialog.lines(self.size.width - 4, self.view_size()[1] - 2, self.styling)
            self.overlay.show(lines, one_line(self.dialog.title), self.dialog.hint)
        else:
            self.overlay.hide()
        self.view.changed()
        self._redraw_edges()

    def _redraw_edges(self) -> None:
        self._header.update()
        self._footer.update()

    def _footer_notice(self) -> Text | None:
        saver, notice = self.session.saver, self.notice
        if saver.error and saver.unsaved:
            notice = (
                f"Not saved, still trying: {saver.error.removeprefix(f'{self.session.db.path}: ')}",
                "bad",
            )
        if notice:
            return Text.assemble((one_line(notice[0], 400), getattr(self.styling, notice[1])))
        return self.view.status(self.styling)

    def _footer_lines(self, width: int, height: int) -> list[Text]:
        notice = self._footer_notice()
        if self.dialog and notice is None:
            # The view's keys do not apply just now; the dialog's border says which do.
            return []
        if notice is not None:
            return [chrome.footer_notice(notice, width, self.styling)]
        key = (type(self.view), width, self.theme)
        if key not in self._hints:
            self._hints[key] = chrome.footer(self.commands, width, self.styling)
        return [self._hints[key]]

    def _footer_clicked(self, column: int, row: int) -> None:
        if self.dialog or self._footer_notice() is not None:
            return
        for command, key, words in chrome.footer_hints(self.commands, self._footer.content_size.width):
            column -= len(key) + len(words) + 3
            if column < 0:
                self.perform(partial(self._press, command.keys[0]))
                return

    def _dialog_clicked(self, column: int, row: int) -> None:
        if self.dialog:
            self.perform(partial(self.dialog.click, row))

    def _dialog_scrolled(self, rows: int) -> None:
        if isinstance(self.dialog, Pager | Picker):
            self.perform(partial(self._press, "down" if rows > 0 else "up"))

    def help(self) -> None:
        self.ask(Pager("Keys", partial(chrome.help_lines, self.commands)))

    def palette(self) -> None:
        def run(command: Command) -> None:
            self.last_key = ""
            command.run(self.view)

        self.pick(
            "Commands", [Item(each.title, partial(run, each), each.key_names) for each in self.commands]
        )

    def switch_theme(self) -> None:
        self.theme = "annotator-light" if self.current_theme.dark else "annotator-dark"

    def copy(self) -> None:
        if text := self.screen.get_selected_text():
            self.copy_to_clipboard(text)
            self.say(f"Copied {counted(len(text), 'character')}")
        else:
            self.say("Nothing is selected to copy; q quits")

    def leave(self) -> None:
        saver = self.session.saver
        if saver.error and saver.unsaved:
            text = (
                f"{counted(len(saver.unsaved), 'edit')} could not be saved. {saver.error}\n"
                "If you quit, unsaved edits go to a rescue file, and are added when you next open the study."
            )
            answers = ("Quit, and write the rescue file", self._quit), ("Stay and keep trying", list)
            self.ask(Question("Quit before the study is saved?", text, *answers))
        else:
            self._quit()

    def _quit(self) -> None:
        self._leaving = True
        self.exit()
