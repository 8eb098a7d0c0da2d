"""The application, and the views that it holds one over another."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import wait
from functools import partial
from typing import ClassVar, Self, TypeVar

from rich.console import RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget

from annotator.model.reviews.history import FINAL, POINT, HistoryRecord
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.text import counted, one_line
from annotator.tui import chrome
from annotator.tui.toolkit.command import Command, Commands, laid_over
from annotator.tui.toolkit.dialogs import Option, Pager, Question
from annotator.tui.toolkit.entry import Picker
from annotator.tui.toolkit.lines import Lines
from annotator.tui.toolkit.page import Page
from annotator.tui.toolkit.router import Router, UnfinishedError
from annotator.tui.toolkit.theme import TEXTUAL_THEMES, Theme, theme_for
from annotator.workflows.labelling.jobs import Job
from annotator.workflows.labelling.session import Session

_Result = TypeVar("_Result")
_TALL = 34
_AT_ONCE_SECONDS = 0.05
_CONFIRMATION_SECONDS = 8


class View(Widget):
    """A whole screen's worth of content. Its state must be right at once: it is mounted and drawn later."""

    # Textual would otherwise paint each container under its children.
    DEFAULT_CSS = "View { height: 1fr; visibility: hidden; } View Canvas, View Page { visibility: visible; }"
    COMMANDS: ClassVar[Commands[Self]] = ()
    #: Over a list, its keys matter more than word of an edit that was made elsewhere.
    SHOWS_TRACE = False

    def __init__(self, shell: "Shell", *children: Widget) -> None:
        super().__init__(*children)
        self.shell, self.session = shell, shell.session

    @property
    def catalog(self) -> Catalog:
        return self.session.catalog

    @property
    def commands(self) -> Commands[Self]:
        """Those that apply at present."""
        return self.COMMANDS

    def title_line(self, theme: Theme) -> Text:
        """What is on show, for the top line."""
        raise NotImplementedError

    def context_lines(self, width: int, height: int, theme: Theme) -> list[Text]:
        """What stays in view under the top line."""
        return []

    def progress(self) -> tuple[int, int, str]:
        """How many are done, of how many, and the word for it."""
        return (
            len(self.session.finished),
            self.session.total,
            "practised" if self.session.queue.practice else "done",
        )

    def status(self, theme: Theme) -> Text | None:
        """A state that the next key depends on, shown in the footer in place of the hints."""
        return None

    def undoes(self, review: str) -> bool:
        """Whether the key for undo reaches this review."""
        return False

    def acted(self) -> None:
        """Called at once after each key or click."""

    def resized(self) -> None:
        """Called when the terminal's size has changed."""

    def changed(self) -> None:
        """Called once after any run of keys or clicks, to redraw."""

    def resumed(self) -> None:
        """Called when a view that was opened over this one has closed."""

    def leaving(self) -> None:
        """Called when the view closes or the program ends."""


SHELL_COMMANDS: Commands[View] = (
    Command(
        "anywhere.commands", ": ctrl+p", "Find any command", lambda view: view.shell.palette(), "commands"
    ),
    Command("anywhere.theme", "ctrl+t", "Switch between dark and light", lambda view: view.shell.recolour()),
    Command(
        "anywhere.copy", "ctrl+c", "Copy the text selected with the mouse", lambda view: view.shell.copy()
    ),
    Command("anywhere.help", "? f1", "Show the keys", lambda view: view.shell.help(), "help"),
    Command(
        "anywhere.quit", "q ctrl+q", "Quit; there is no need to save", lambda view: view.shell.leave(), "quit"
    ),
)


class Shell(Router):
    TITLE = "annotator"
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    Screen { overflow: hidden; layers: views dialog; }
    Container { visibility: hidden; }
    .edge { height: 1; padding: 0 1; background: $panel; }
    Lines.dialog { padding: 0 1; }
    .dialog {
        display: none; layer: dialog; dock: bottom; height: auto; margin-bottom: 1;
        background: $surface; border: round $primary;
        border-title-style: bold; border-subtitle-color: $text-muted;
    }
    """

    def __init__(self, session: Session, first_view: Callable[["Shell"], View]) -> None:
        super().__init__()
        for theme in TEXTUAL_THEMES:
            self.register_theme(theme)
        self.theme = "annotator-light" if os.environ.get("ANNOTATOR_THEME") == "light" else "annotator-dark"
        self.session = session
        self.views: list[View] = []
        #: The key that started the running command; empty if it came from the palette.
        self.last_key = ""
        self._first_view = first_view
        self._redraw_due = False
        self._last_edit = session.last_edit
        self._confirmed: tuple[HistoryRecord, str] | None = None
        self._drawn_at: Size | None = None
        self._header = Lines(self._header_lines, classes="edge")
        self._footer = Lines(self._footer_lines, classes="edge")
        self._stage = Container()
        self._dialog_lines: list[Text] = []
        self.overlay = Lines(lambda width, height: self._dialog_lines, classes="dialog")
        self._page = Page(classes="dialog")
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
    def commands(self) -> Commands[View]:
        return laid_over(self.view.commands, SHELL_COMMANDS)

    @property
    def _header_height(self) -> int:
        return 3 if self.size.height >= _TALL else 2

    def view_size(self) -> tuple[int, int]:
        """The room that a view has, known before it is laid out."""
        return self.size.width, self.size.height - self._header_height - 1

    def compose(self) -> ComposeResult:
        self.views.append(self._first_view(self))
        self._header.styles.height, self._drawn_at = self._header_height, self.size
        yield self._header
        with self._stage:
            yield self.view
        yield from (self._footer, self.overlay, self._page)

    def on_mount(self) -> None:
        # Only now: before the first view has opened, there is no screen on which to say that we are waiting.
        self.session.be_impatient()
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

    def result_of(self, job: Job[_Result]) -> _Result:
        """Until there is one, the present action is tried again, and the footer says what is being done."""
        if not wait([job], 0 if self.busy else _AT_ONCE_SECONDS).done:
            raise UnfinishedError(job.doing)
        return job.result()

    def after(self, job: Job[_Result], use: Callable[[_Result], object]) -> None:
        """Later keys wait for what `use` will show, for which they were meant."""
        self.then(lambda: use(self.result_of(job)))

    def read(self, title: str, source: Callable[[int, Theme], Iterable[RenderableType]]) -> None:
        """Show a page over the view. `source` is given the width."""
        self._page.show(lambda width: source(width, self.styling))
        self._page.border_title = Content(one_line(title))
        self._page.border_subtitle = "j k space scroll · esc close"
        self.ask(Pager(title, self._page))

    def run_key(self, key: str) -> None:
        command = next((each for each in self.commands if key in each.keys), None)
        if self.admits(key, edits=bool(command and command.edits)) and command:
            self.last_key = key
            command.run(self.view)

    def acted(self) -> None:
        self.view.acted()
        if (edit := self.session.last_edit) and edit is not self._last_edit:
            self._last_edit = edit
            self._confirm(edit)

    def _confirm(self, edit: HistoryRecord) -> None:
        """Keep what an edit said past the next keys, which may have been typed before it could be read."""
        if self.editing and self.notice and edit.action not in (*FINAL, POINT, "undo", "reveal"):
            # After a semicolon comes advice that holds only until the next key.
            self._confirmed = (edit, self.notice[0].partition("; ")[0])
            self.set_timer(_CONFIRMATION_SECONDS, partial(self._expire, edit))
        elif self.editing and self._confirmed and self._confirmed[0].subject == edit.subject:
            self._confirmed = None

    def _expire(self, edit: HistoryRecord) -> None:
        if self._confirmed and self._confirmed[0] is edit:
            self._confirmed = None
            self._footer.refresh()

    def _confirmation(self) -> Text | None:
        if self.dialog or not self._confirmed:
            return None
        edit, said = self._confirmed
        if not (self.view.SHOWS_TRACE or self.view.undoes(edit.subject)):
            return None
        tail = " · u undoes" if self.view.undoes(edit.subject) else " · in the trace you left"
        return Text.assemble(
            (one_line(said, max(self.size.width - len(tail) - 9, 9)), self.styling.good), tail
        )

    def redraw(self) -> None:
        """Bring the screen up to date, once for a whole burst of keys."""
        if not self._redraw_due:
            self._redraw_due = self.call_later(self._redraw)

    def _redraw(self) -> None:
        self._redraw_due = False
        if not self.views:
            return
        (width, height), dialog = self.view_size(), self.dialog
        if self._drawn_at != self.size:
            self._header.styles.height = self._header_height
            for view in self.views:
                view.resized()
        self._drawn_at = self.size
        self._dialog_lines = dialog.lines(width - 4, height - 2, self.styling) if dialog else []
        self.overlay.display = bool(self._dialog_lines)
        self._page.display = isinstance(dialog, Pager)
        if dialog:
            self._page.styles.max_height = height
            self.overlay.styles.height = len(self._dialog_lines) + 2
            self.overlay.entitle(one_line(dialog.title), dialog.hint)
            self.overlay.refresh()
        self.view.changed()
        self._redraw_edges()

    def _redraw_edges(self) -> None:
        self._header.refresh()
        self._footer.refresh()

    def _header_lines(self, width: int, height: int) -> list[Text]:
        view, theme = self.view, self.styling
        top = chrome.top_line(view.title_line(theme), self.session, view.progress(), width, theme)
        return [top, *view.context_lines(width, height - 1, theme)]

    def _footer_notice(self) -> Text | None:
        saver, notice = self.session.saver, self.notice
        if self.busy:
            waiting = self.unapplied and f" · waiting: {self.unapplied}"
            notice = (f"{self.waiting_for}; ctrl+c gives up, ctrl+q quits{waiting}", "warn")
        elif saver.error and saver.unsaved and not (notice and notice[1] == "bad"):
            cause = saver.error.removeprefix(f"{self.session.db.path}: ")
            notice = (f"Not saved, still trying: {cause}", "bad")
        if notice:
            return Text.assemble((one_line(notice[0], 400), getattr(self.styling, notice[1])))
        return self.view.status(self.styling) or self._confirmation()

    def _footer_lines(self, width: int, height: int) -> list[Text]:
        if (notice := self._footer_notice()) is not None:
            return [chrome.footer_notice(notice, width, self.styling)]
        # The view's keys do not apply in a dialog; its border says which do.
        hints = {} if self.dialog else chrome.footer_hints(self.commands, width, self.styling)
        return [Text("  ").join(hints.values())]

    def _footer_clicked(self, column: int, row: int) -> None:
        if self.dialog or self._footer_notice() is not None:
            return
        for key, hint in chrome.footer_hints(self.commands, self._footer.size.width, self.styling).items():
            column -= len(hint) + 2
            if column < 0:
                self.press(key)
                return

    def _dialog_clicked(self, column: int, row: int) -> None:
        if self.dialog:
            self.perform(partial(self.dialog.click, row))

    def _dialog_scrolled(self, rows: int) -> None:
        if isinstance(self.dialog, Picker):
            self.press("down" if rows > 0 else "up")

    def help(self) -> None:
        self.read("Keys", partial(chrome.help_lines, self.commands))

    def palette(self) -> None:
        def run(command: Command[View]) -> None:
            self.last_key = ""
            if self.admits(f":{command.title}", edits=command.edits):
                command.run(self.view)

        options = [Option(each.title, partial(run, each), each.key_names) for each in self.commands]
        self.pick("Commands", options)

    def recolour(self) -> None:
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
            rescue = Option("Quit, and write the rescue file", self.quit_now)
            self.ask(
                Question(
                    "Quit before the study is saved?", text, rescue, Option("Stay and keep trying", list)
                )
            )
        else:
            self.quit_now()
