"""Starting the interface, and making sure that everything is saved however it ends."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from annotator.model.errors import DataError, UsageError
from annotator.model.progress import leave_terminal
from annotator.model.text import counted, printable
from annotator.model.traces.trace import TraceSummary
from annotator.queries.finding.hits import Sought
from annotator.tui.shell import Shell, View
from annotator.tui.views.label import HitView, LabelView
from annotator.workflows.labelling.session import Session
from annotator.workflows.labelling.suggestions import require_model

if TYPE_CHECKING:
    from annotator.workflows.labelling.pointers import Pointing


def _require_terminal() -> None:
    if not sys.stdin.isatty() and sys.stderr.isatty():
        # Traces were piped in, so the keys have to come from the terminal itself.
        with suppress(OSError):
            os.dup2(os.open("/dev/tty", os.O_RDONLY), 0)
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise UsageError("the interface needs a terminal; over SSH, use `ssh -t`")


def run(session: Session, first_view: Callable[[Shell], View]) -> None:
    """Show the interface, and close the session when it ends."""
    with session:
        _require_terminal()
        shell = Shell(session, first_view)
        leave_terminal()
        try:
            shell.run()
        finally:
            _silence_closed_terminal()
            _leave(shell)
    if shell.crash:
        raise shell.crash
    if shell.return_code:
        sys.exit(shell.return_code)


def _silence_closed_terminal() -> None:
    """So that last words to a terminal that has gone are not errors of their own."""
    if not os.isatty(2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def _leave(shell: Shell) -> None:
    saver = shell.session.saver
    saver.on_change = lambda: None
    for view in shell.views:
        view.leaving()
    if not saver.wait(0.5) and saver.unsaved:
        # The terminal may go meanwhile.
        with suppress(OSError):
            print(f"Saving {counted(len(saver.unsaved), 'edit')}...", file=sys.stderr, flush=True)
    if keys := printable(shell.unapplied):
        shell.session.close(f"the interface ended before these keys could be applied: {keys}")


def open_dashboard(shell: Shell, collection: str | None = None, where: Sequence[str] = ()) -> View:
    # The reports would add to the wait for a trace.
    from annotator.tui.views.dashboard import DashboardView
    from annotator.tui.views.results import Finder

    return DashboardView(Finder(shell, HitView), blind=False, collection=collection, where=where)


def found(session: Session, sought: Sought) -> None:
    """Open on the steps that `find` would print, which may be those of others' labels."""
    from annotator.tui.views.results import Finder, ResultsView
    from annotator.workflows.labelling.searching import Search

    with session:
        session.db.require_writable()
        results = Search(session, sought, own_only=False).result()
        if not results.hits:
            raise DataError("nothing was found, so there is nothing to label")
        run(session, lambda shell: ResultsView(Finder(shell, HitView), sought, results))


def label(
    session: Session,
    start: TraceSummary | None = None,
    greeting: str = "",
    *,
    assistant: str | None = None,
    pointing: "Pointing | None" = None,
) -> None:
    """Open the labelling view; with `assistant`, the name of a model, on its suggestions."""
    session.db.require_writable()
    first = start or session.resume()
    if first is None:
        raise DataError("there are no traces to label; give some files, or try `annotator demo`")
    if pointing:
        from annotator.tui.views.pointed import PointedView

        with closing(pointing):
            run(session, lambda shell: PointedView(shell, first, greeting, pointing))
    elif assistant is None:
        run(session, lambda shell: LabelView(shell, first, greeting))
    else:
        from annotator.tui.views.assisted import AssistedView

        require_model(session, assistant)
        run(session, lambda shell: AssistedView(shell, first, assistant))
