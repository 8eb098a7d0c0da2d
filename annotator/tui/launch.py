"""Starting the interface, and making sure that everything is saved however it ends."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress

from annotator.model.errors import DataError, UsageError
from annotator.model.text import counted
from annotator.model.traces.trace import TraceSummary
from annotator.tui.shell import Shell
from annotator.tui.toolkit.view import View
from annotator.tui.views.label import LabelView
from annotator.workflows.labelling.saver import LOCK_SECONDS
from annotator.workflows.labelling.session import Session


def _require_terminal() -> None:
    if not sys.stdin.isatty() and sys.stderr.isatty():
        # Traces were piped in, so the keys have to come from the terminal itself.
        try:
            os.dup2(os.open("/dev/tty", os.O_RDONLY), 0)
        except OSError:
            raise UsageError("the interface needs a terminal; over SSH, use `ssh -t`") from None
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise UsageError("the interface needs a terminal; over SSH, use `ssh -t`")


class _Shell(Shell):
    """Hands an exception to the caller, which can tell a damaged study from a bug. Textual would print it."""

    crash: Exception | None = None

    def _handle_exception(self, error: Exception) -> None:
        self.crash = self.crash or error
        self.panic()


def run(session: Session, first_view: Callable[[Shell], View]) -> None:
    """Show the interface, and close the session when it ends."""
    with session:
        _require_terminal()
        session.db.wait_at_most(LOCK_SECONDS)
        shell = _Shell(session, first_view)
        try:
            shell.run()
        finally:
            _silence_closed_terminal()
            _leave(session, shell.views)
    if shell.crash:
        raise shell.crash
    if shell.return_code:
        sys.exit(shell.return_code)


def _silence_closed_terminal() -> None:
    """So that last words to a terminal that has gone are not errors of their own."""
    if not os.isatty(2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def _leave(session: Session, views: list[View]) -> None:
    saver = session.saver
    saver.on_change = lambda: None
    for view in views:
        view.leaving()
    if not saver.wait(0.5) and saver.unsaved:
        # The terminal may go meanwhile.
        with suppress(OSError):
            print(f"Saving {counted(len(saver.unsaved), 'edit')}...", file=sys.stderr, flush=True)


def label(
    session: Session, start: TraceSummary | None = None, greeting: str = "", *, assistant: str | None = None
) -> None:
    """Open the labelling view; with `assistant`, the name of a model, on its suggestions."""
    session.db.require_writable()
    first = start or session.resume()
    if first is None:
        raise DataError("there are no traces to label; give some files, or try `annotator demo`")
    if assistant is None:
        run(session, lambda shell: LabelView(shell, first, greeting))
        return
    from annotator.store.reviews.reviews import annotator_kinds
    from annotator.tui.views.assisted import AssistedView

    models = [name for name, kind in annotator_kinds(session.db).items() if kind == "model"]
    if assistant not in models:
        raise DataError(f"no model is called {assistant!r}; the study has: {', '.join(models) or 'none'}")
    run(session, lambda shell: AssistedView(shell, first, assistant))
