"""One's own notes, with like ones together, to turn into modes. Nobody else's are shown."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from rich.text import Text

from annotator.model.taxonomies.taxonomy import Mode
from annotator.model.text import counted, one_line
from annotator.model.traces.step_ranges import range_text
from annotator.model.traces.trace import TraceSummary
from annotator.queries.saturation import saturation
from annotator.tui.commands.tagging.new_mode import pick_or_make, picker_name
from annotator.tui.marks import chips, label_mark
from annotator.tui.shell import View
from annotator.tui.toolkit.command import Command, laid_over
from annotator.tui.toolkit.dialogs import Option, Question
from annotator.tui.toolkit.lines import joined, spread, tail_of, wrapped
from annotator.tui.toolkit.rows import ROW_COMMANDS, Rows
from annotator.tui.toolkit.theme import BOLD, Theme
from annotator.tui.trace_view import TraceView
from annotator.workflows.codebook.notes import Notebook, Remark
from annotator.workflows.codebook.recheck import RecheckQueue, recheck_queue
from annotator.workflows.labelling.editor import ReviewEditor


class _Row(NamedTuple):
    remark: Remark
    #: The notes that are like it, itself among them.
    group: list[Remark]


class NotesView(View):
    """It opens over a trace, and `go` puts another in that one's place."""

    rows: Rows[_Row]
    COMMANDS = laid_over(
        (
            Command("notes.choose", "space", "Choose this note", lambda view: view.choose(), "choose"),
            Command(
                "notes.group", "a", "Choose all that are like it", lambda view: view.choose_group(), "group"
            ),
            Command(
                "tag.notes",
                "t",
                "Tag their steps, with a new mode or any other",
                lambda view: view.pick(),
                "mode",
            ),
            Command(
                "notes.recheck",
                "r",
                "Recheck earlier reviews for new modes",
                lambda view: view.recheck(),
                "recheck",
            ),
            Command("review.undo", "u", "Take those tags off again", lambda view: view.undo(), "undo"),
            Command("notes.open", "enter", "Open this step", lambda view: view.open_step(), "open"),
            Command("notes.back", "escape B", "Back to the trace", lambda view: view.shell.close(), "back"),
            Command("move.page-down", "pagedown", "Next page", lambda view: view.rows.move(pages=1)),
        ),
        ROW_COMMANDS,
    )

    def __init__(
        self,
        under: TraceView,
        go: Callable[[TraceSummary], None],
        notebook: Notebook,
        groups: list[list[Remark]],
    ) -> None:
        """The `groups` stay as they are, so that nothing moves under the cursor."""
        shell, self._notebook = under.shell, notebook
        self._growth = saturation(shell.session.db)
        self.rows = Rows(shell, shell.view_size, self._line, self._detail)
        super().__init__(shell, self.rows)
        self._under, self._go = under, go
        self._chosen: set[Remark] = set()
        self._last_tags: list[ReviewEditor] = []
        self.rows.items = [_Row(each, group) for group in groups for each in group]
        self.rows.empty = "No notes yet. In a trace, m writes one on a step."

    def choose(self) -> None:
        if row := self.rows.current:
            self._chosen ^= {row.remark}
            self.rows.move(1)

    def choose_group(self) -> None:
        if row := self.rows.current:
            group = set(row.group)
            self._chosen = self._chosen - group if group <= self._chosen else self._chosen | group

    def pick(self) -> None:
        if not (row := self.rows.current):
            self.shell.stay("There is no note to tag")
            return
        remarks = [each.remark for each in self.rows.items if each.remark in self._chosen] or [row.remark]
        tag, keys = partial(self._tag, remarks), self.catalog.fast_keys.of_mode
        options = [
            Option(
                picker_name(mode, self.catalog), partial(tag, mode), keys.get(mode.code, ""), mode.definition
            )
            for mode in self.catalog.active_modes
        ]
        title, texts = f"Tag the steps of {counted(len(remarks), 'note')}", [each.text for each in remarks]
        pick_or_make(self.shell, title, options, partial(tag, made=True), texts)

    def _tag(self, remarks: list[Remark], mode: Mode, *, made: bool = False) -> None:
        self._last_tags, self._chosen = self._notebook.tag(remarks, mode.code), set()
        self.shell.say(f"Tagged {counted(len(self._last_tags), 'place')}: {mode.name}", "good")
        self.shell.then(self._reread)
        if made:
            self.shell.then(partial(self._offer_recheck, mode))

    def _reread(self) -> None:
        notice = self.shell.notice
        self._notebook.reread()
        self._growth, self.shell.notice = saturation(self.session.db), notice

    def _offer_recheck(self, mode: Mode) -> None:
        if waiting := self._notebook.unchecked:
            text = (
                f"It is on {counted(len(self._last_tags), 'place')}, but unknown everywhere else in your"
                f" {counted(waiting, 'completed review')}. The likeliest come first."
            )
            later = Option("Later, with r here", list)
            now = Option("Now", self.recheck)
            self.shell.ask(Question(f"Recheck for {mode.name}?", text, now, later, leaving_key="r"))

    def undo(self) -> None:
        undone, self._last_tags = [editor.undo() for editor in self._last_tags], []
        self.shell.say(f"Took off {counted(len(undone), 'tag')}" if undone else "Nothing to undo here")
        self.shell.then(self._reread)

    def undoes(self, review: str) -> bool:
        return any(editor.review.id == review for editor in self._last_tags)

    def recheck(self) -> None:
        self.shell.after(recheck_queue(self.session), self._follow)

    def _follow(self, queue: RecheckQueue) -> None:
        queue.origin = self.session.queue.origin or self._under.opened.summary
        with self.session.db.snapshot():
            self.session.follow(queue)
            self._go(next(queue.walk(None, 1)))
        self.shell.say(queue.greeting)
        self.shell.close()

    def open_step(self) -> None:
        if row := self.rows.current:
            self._go(self._notebook.trace_of(row.remark))
            self._under.reader.go_to(row.remark.step or 0)
            self.shell.close()

    def title_line(self, theme: Theme) -> Text:
        chosen = [Text(f"{len(self._chosen):,} chosen", theme.accent)] * bool(self._chosen)
        return joined([Text("Your notes", BOLD), Text(f"{len(self.rows.items):,}"), *chosen], theme.dim)

    def context_lines(self, width: int, height: int, theme: Theme) -> list[Text]:
        if not self._growth:
            return [Text("Like notes are bracketed. Choose some, and t makes them a mode.", theme.dim)]
        waiting = self._notebook.unchecked
        due = [Text(f"{counted(waiting, 'review')} to recheck (r)", theme.warn)] * bool(waiting)
        return [joined([Text(str(self._growth)), *due], theme.dim)]

    def changed(self) -> None:
        self.rows.refresh()

    def _line(self, row: _Row, width: int) -> Text:
        theme, (remark, group) = self.shell.styling, row
        bracket = " " if not group[1:] else "╭" if remark == group[0] else "╰" if remark == group[-1] else "│"
        tick = "✓" if remark in self._chosen else " "
        tags = chips([label_mark(each, self.catalog, theme) for each in self._notebook.labels_at(remark)])
        tags.truncate(width // 3, overflow="ellipsis")
        return spread(
            Text.assemble((bracket, theme.dim), (f"{tick} ", theme.good), one_line(remark.text)), tags, width
        )

    def _detail(self, row: _Row, width: int) -> list[Text]:
        theme, remark = self.shell.styling, row.remark
        name, agent, text = self._notebook.place_of(remark)
        where = [tail_of(name, width // 2), range_text(remark.step, remark.last_step), *filter(None, [agent])]
        # The row has the start of the note.
        rest = wrapped(one_line(remark.text, 1_000), width, theme.accent) * (
            len(remark.text) > width * 2 // 3
        )
        return [Text(one_line(" · ".join(where)), BOLD), *rest, *wrapped(one_line(text, 3_000), width)]
