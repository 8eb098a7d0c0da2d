"""Routing every key the moment it arrives, in order, and never to a place that it was not meant for."""

import sys
import unicodedata
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

from textual import events
from textual.app import App

from annotator.model.errors import AnnotatorError, StudyBusyError
from annotator.tui.toolkit.command import key_name
from annotator.tui.toolkit.dialogs import Choice, Dialog, Option
from annotator.tui.toolkit.entry import NoteEntry, Offer, Picker
from annotator.tui.toolkit.layouts import latin

Tone = Literal["text", "good", "warn", "bad"]
Action = Callable[[], object]

# Keys typed before the terminal is set up arrive with Enter as a line feed.
_SAME_KEYS = {"ctrl+j": "enter", "ctrl+h": "backspace"}
# Some terminals report a modifier going down as a key of its own.
_MODIFIERS = ("left_", "right_", "iso_level", "caps_lock", "num_lock")
_CHORDS = ("ctrl+", "super+")
_RETRY_SECONDS = 0.1


class UnfinishedError(StudyBusyError):
    """An action is waiting for work on another thread. The message says what that is."""


def spelled(keys: Sequence[str]) -> str:
    return "".join(key if len(key) <= 1 else f"<{key}>" for key in keys)


def _key_of(event: events.Key) -> str | None:
    """The character that was typed, else the key's name. `is_printable` leaves out spaces and joiners."""
    typed = event.character or ""
    if len(typed) == 1 and unicodedata.category(typed) != "Cc" and not event.key.startswith(_CHORDS):
        return typed
    return None if event.key.startswith(_MODIFIERS) else _SAME_KEYS.get(event.key, event.key)


class Router(App[None]):
    """An action that finds the study busy is run again until it works, and later keys wait behind it.

    So an action must read the study before it changes anything. A read after a change goes in `then`.
    """

    def __init__(self) -> None:
        if sys.platform == "win32":
            super().__init__()
        else:
            from annotator.tui.toolkit.driver import TerminalDriver

            super().__init__(driver_class=TerminalDriver)
        self.dialog: Dialog | None = None
        self.notice: tuple[str, Tone] | None = None
        self.busy, self.waiting_for = False, ""
        #: What ended the application, for the caller, which can tell a damaged study from a bug.
        self.crash: Exception | None = None
        self._actions: deque[tuple[str, Action]] = deque()
        self._sequel: list[tuple[str, Action]] = []
        self._refusal = ""
        self._dropped: list[str] = []
        #: Whether the latest command is one that edits.
        self.editing = self._leaving = False

    def _handle_exception(self, error: Exception) -> None:
        if self.is_headless:
            super()._handle_exception(error)
        else:
            # Textual would print it.
            self.crash = self.crash or error
            self.panic()

    async def _shutdown(self) -> None:
        # Every ending comes this way: a closed terminal, a signal, a crash.
        try:
            if isinstance(self.dialog, NoteEntry):
                self.dialog.keep()
        finally:
            await super()._shutdown()

    def run_key(self, key: str) -> None:
        """Run the command that a key stands for, if `admits` allows."""

    def acted(self) -> None:
        """Called at once after each key or click."""

    def redraw(self) -> None:
        """Called after any run of keys or clicks."""

    def say(self, text: str, tone: Tone = "text") -> None:
        """Show a message in the footer until the next key."""
        self.notice = (text, tone)

    def stay(self, reason: str, tone: Tone = "text") -> None:
        """Say why a move did not happen. Edits typed before that is on screen were meant for elsewhere."""
        self._refusal = reason
        self.say(reason, tone)

    def arrive(self, text: str) -> None:
        """Say that the work is at its end. Only keys that had to wait can have expected to go further."""
        (self.stay if self.busy else self.say)(text, "good")

    def admits(self, key: str, *, edits: bool) -> bool:
        self.editing = edits
        if self._dropped or (edits and self._refusal):
            self._dropped.append(key)
            self.say(f"Not applied: {spelled(self._dropped)} · {self._refusal}", "bad")
        return not self._dropped

    def _refusal_seen(self) -> None:
        if not self.busy:
            self._refusal, self._dropped = "", []

    def ask(self, dialog: Dialog) -> None:
        self.dialog = dialog

    def _missed(self, reason: str) -> None:
        self.say(f"{reason}; nothing changed", "warn")

    def choose(self, title: str, options: Sequence[Option]) -> None:
        self.ask(Choice(title, options, lambda key: self._missed(f"{key_name(key)} is not a choice")))

    def pick(
        self, title: str, options: Sequence[Option], offer: Offer = lambda text: (), offered_after: int = 0
    ) -> None:
        self.ask(
            Picker(title, options, lambda text: self._missed(f"Nothing fits {text!r}"), offer, offered_after)
        )

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key):
            if key := _key_of(event):
                self.press(key)
        elif isinstance(event, events.Paste):
            # Pasted text is never run as keys.
            self.perform(lambda: self.dialog.paste(event.text) if self.dialog else None, event.text)
        elif not (self.busy and isinstance(event, events.MouseEvent)):
            await super().on_event(event)

    @property
    def unapplied(self) -> str:
        """The keys that are waiting for the study or for an answer, unless that is just one move."""
        keys = [*(self.dialog.held if self.dialog else ())]
        keys += [key for key, _ in self._actions if key and self.busy]
        return spelled(keys) if len(keys) > 1 or self.editing else ""

    def press(self, key: str) -> None:
        # Behind other keys, a q may be a letter of a note.
        if self.busy and (key == "ctrl+q" or (latin(key) == "q" and not self.unapplied)):
            self.quit_now()
        elif self.busy and key == "ctrl+c":
            self.say(f"Gave up waiting. Not applied: {self.unapplied or 'the move'}", "bad")
            self._actions.clear()
            self.busy, self.dialog = False, None
            self.redraw()
        else:
            self.perform(partial(self._press, key), key)

    def _press(self, key: str) -> None:
        if self.dialog and key in ("escape", "ctrl+c", "ctrl+q"):
            if self.dialog.held:
                self.say(f"Not applied: {spelled(self.dialog.held)}", "warn")
            self.dialog = None
            return
        if self.dialog:
            self.dialog.press(key if self.dialog.takes_text else latin(key))
        else:
            self.run_key(latin(key))
        if not (latin(key).isascii() or self._dropped or (self.dialog and self.dialog.takes_text)):
            self.say(f"{key!r} is not a key here; switch the keyboard to a Latin layout", "warn")

    def perform(self, action: Action, key: str = "") -> None:
        """Run what a key or click asks for, in its turn."""
        self._actions.append((key, action))
        if not self.busy:
            self._work()
        self.redraw()

    def then(self, action: Action) -> None:
        """Run this straight after the present action, before any other key."""
        self._sequel.append(("", action))

    def _work(self) -> None:
        while self._actions and not self._leaving:
            dialog, self.notice, self._sequel = self.dialog, None, []
            try:
                self._actions[0][1]()
            except StudyBusyError as error:
                self.waiting_for = str(error) if isinstance(error, UnfinishedError) else "The study is busy"
                if dialog:
                    dialog.done = False
                self.busy = True
                self.set_timer(_RETRY_SECONDS, self._retry)
                return
            except AnnotatorError as error:
                self.stay(str(error), "bad")
            self._actions.popleft()
            self.acted()
            if dialog and dialog.done:
                self.dialog = None if self.dialog is dialog else self.dialog
                self._sequel += [(key, partial(self._press, key)) for key in dialog.held]
            self._actions.extendleft(reversed(self._sequel))
        self.busy = self.busy and bool(self._actions)
        if self._refusal:
            self.call_after_refresh(self._refusal_seen)

    def _retry(self) -> None:
        self._work()
        self.redraw()

    def quit_now(self) -> None:
        self._leaving = True
        self.exit()
