"""Walking through disagreements, with each person's labels side by side."""

from functools import partial
from itertools import chain

from rich.text import Text
from textual.app import ComposeResult

from annotator.model.reviews.history import HistoryRecord
from annotator.model.reviews.review import MODES
from annotator.model.rules.verdicts import Verdicts
from annotator.model.taxonomies.naming import with_names
from annotator.model.text import counted, one_line
from annotator.queries.disagreements import DisputeCase, position
from annotator.tui.commands.looking import LOOKING_COMMANDS
from annotator.tui.commands.moving import MOVING_COMMANDS
from annotator.tui.commands.tagging import TAGGING_COMMANDS
from annotator.tui.shell import Shell
from annotator.tui.toolkit.command import Command, Commands, laid_over
from annotator.tui.toolkit.dialogs import Option
from annotator.tui.toolkit.entry import NoteEntry
from annotator.tui.toolkit.lines import Lines, fitted, joined, side_by_side, spread, wrapped
from annotator.tui.toolkit.theme import BOLD, REVERSE, Theme
from annotator.tui.trace_view import TraceView
from annotator.workflows.labelling.adjudication import Adjudication, open_case
from annotator.workflows.labelling.jobs import Job
from annotator.workflows.labelling.majorities import acceptable, record_majorities
from annotator.workflows.labelling.positions import LETTERS, Camp, camps_of, letters_of

_NARROWEST_COLUMN = 16
DECIDING_COMMANDS: Commands["AdjudicateView"] = (
    Command("decide.majority", "y", "Accept the majority, and go on", lambda view: view.accept(), "majority"),
    Command(
        "decide.all",
        "Y",
        "Accept all majorities, or undo that",
        lambda view: view.ask_all(),
        "all",
    ),
    Command(
        "decide.side",
        " ".join(LETTERS),
        "Take that side, and go on",
        lambda view: view.take_side(view.shell.last_key),
        "take a side",
        "a-f",
    ),
    Command(
        "decide.none", "x", "Reject all that is disputed, and go on", lambda view: view.settle(), "neither"
    ),
    Command("go.positions", "tab", "Show other positions, if there are over six", lambda view: view.more()),
    Command("look.modes", "D", "Read the disputed modes' definitions in full", lambda view: view.define()),
    Command("decide.reason", "m", "Give a reason", lambda view: view.ask_reason(), "reason"),
    Command("decide.flag", "F", "Flag that the guideline needs work", lambda view: view.flag(), "flag"),
    Command("go.next", "]", "Next disagreement", lambda view: view.turn(1), "next"),
    Command("go.previous", "[", "Previous disagreement", lambda view: view.turn(-1)),
    Command("go.open", ".", "Next open disagreement", lambda view: view.to_next_open()),
    Command("go.back", "escape l", "Back to the dashboard, if you came from it", lambda view: view.back()),
    Command("decide.undo", "u", "Undo", lambda view: view.undo(), "undo"),
    Command("decide.redo", "U ctrl+r", "Redo", lambda view: view.redo()),
)


def settled(cases: list[DisputeCase]) -> list[bool]:
    """It is slow the first time, if many majorities have been accepted."""
    return [case.settled_by is not None for case in cases]


class AdjudicateView(TraceView):
    DEFAULT_CSS = """
    AdjudicateView > Lines { border: round $warning; border-title-color: $warning; padding: 0 1; }
    """
    COMMANDS = laid_over(
        DECIDING_COMMANDS, (*TAGGING_COMMANDS, *MOVING_COMMANDS, *LOOKING_COMMANDS), but=["tag.propose"]
    )
    adjudication: Adjudication
    letters: dict[str, str]

    def __init__(self, shell: Shell, cases: list[DisputeCase]) -> None:
        super().__init__(shell)
        self.cases = cases
        self.settled = settled(cases)
        #: The session's last edit when majorities were accepted in bulk. Until the next, undo is about them.
        self._bulk_at: list[HistoryRecord | None] = []
        self._sides = Lines(self._side_lines)
        self.panes.size_hint = lambda: (shell.view_size()[0], shell.view_size()[1] - self._sides_height)
        self._open(self.settled.index(False) if False in self.settled else 0)
        self.changed()

    def compose(self) -> ComposeResult:
        yield self.panes
        yield self._sides

    @property
    def _sides_height(self) -> int:
        width, height = self.shell.view_size()
        most = min(max(height // 3, 7), 11) - 2 + len(self._foot(width - 4))
        return len(self._side_lines(width - 4, most)) + 2

    @property
    def case(self) -> DisputeCase:
        return self.cases[self.place]

    def _open(self, place: int) -> None:
        opened, self.adjudication = open_case(self.session, self.cases[place])
        self.place, self.way_back = place, None
        self._camps = camps_of(self.case, self.catalog)
        self._show_camps(0)
        self.show(opened)

    def _show_camps(self, first: int) -> None:
        self._first, self._shown = first, self._camps[first : first + len(LETTERS)]
        self.letters = letters_of(self.case, self._shown)
        # The outline has room for only the first few chips.
        reviews = (each.review for each in self.case.people)
        self.others = sorted(reviews, key=lambda review: review.id not in self.letters)

    def more(self) -> None:
        following = self._first + len(LETTERS)
        self._show_camps(following if following < len(self._camps) else 0)
        self.forget_marks()

    def edited(self, message: str) -> None:
        review = self.editor.review
        for place, case in enumerate(self.cases):
            if case.summary.id == review.trace:
                self.cases[place] = case = case.after(review, self.catalog)
                self.settled[place] = case.settled_by is not None
        super().edited(message)

    def turn(self, direction: int) -> None:
        if 0 <= self.place + direction < len(self.cases):
            self._open(self.place + direction)
        else:
            self.shell.stay(f"This is the {'last' if direction > 0 else 'first'} disagreement")

    def to_next_open(self, decided: str = "") -> None:
        """`decided` describes the ruling just made, if that is why."""
        here = self.place
        places = chain(range(here + 1, len(self.cases)), range(here + 1))
        if (following := next((place for place in places if not self.settled[place]), None)) is None:
            self.shell.arrive("Every disagreement is settled. q quits")
            return
        self._open(following)
        if decided:
            self.way_back = partial(self._open, here)
            self.shell.say(f"Decided: {decided}; u takes it back", "good")

    def take_side(self, key: str) -> None:
        side = next((each for each in self.case.people if self.letters.get(each.review.id) == key), None)
        if side is None:
            self.shell.say("Press the letter beside a person's name", "warn")
        elif not position(self.case.disagreement, side):
            self.shell.say(f"{side.review.annotator} took no position on this", "warn")
        else:
            self.settle(side)

    def settle(self, side: Verdicts | None = None) -> None:
        self._decided(self.adjudication.settle(side))

    def _decided(self, action: str) -> None:
        self.edited(action)
        self.shell.then(partial(self.to_next_open, action))

    def accept(self) -> None:
        if says := self.case.majority.says:
            self._decided(self.adjudication.accept(says))
        else:
            self.shell.stay(f"No clear majority: {self._named(self.case.majority.refusal)}")

    def ask_all(self) -> None:
        counting = Job(self.session, "Counting the majorities", lambda db: len(acceptable(self.cases)))
        self.shell.after(counting, self._offer_all)

    def _offer_all(self, count: int) -> None:
        accept = Option(f"Accept {count:,}", self._in_bulk, "y", "recorded as not looked at")
        back = Option("Take back", partial(self._in_bulk, undo=True), "u", "all that you accepted in bulk")
        title = f"{count:,} of the {self.settled.count(False):,} open have a clear majority"
        self.shell.choose(title, [accept, back] if count else [back])

    def _in_bulk(self, *, undo: bool = False) -> None:
        count = record_majorities(self.session, self.cases, undo=undo)

        def go_on(now: list[bool]) -> None:
            self._open(now.index(False) if False in now else self.place)
            self.settled, self._bulk_at = now, [] if undo else [self.session.last_edit]
            done = f"{count:,}, leaving {now.count(False):,} open"
            self.shell.say(f"Took back {done}" if undo else f"Accepted {done}; u takes them back", "good")

        def count_open() -> None:
            self.shell.after(
                Job(self.session, "Counting what is open", lambda db: settled(self.cases)), go_on
            )

        # Undo must reach them even if that wait is given up.
        self._bulk_at = [] if undo else [self.session.last_edit]
        self.shell.then(count_open)

    def undo(self) -> None:
        if self.session.last_edit in self._bulk_at:
            self._in_bulk(undo=True)
        else:
            super().undo()

    def _named(self, text: str) -> str:
        return one_line(with_names(text, self.catalog.names), len(text) + 200)

    def _guidance(self) -> list[tuple[str, str]]:
        """What tells the disputed modes apart, then what each is."""
        known = self.catalog.modes
        modes = {code: known[code] for code in self.case.disagreement.modes if code in known}
        pairs = {
            " or ".join(sorted((code, other))) + "?": question
            for code, mode in modes.items()
            for other, question in mode.differs.items()
            if other in modes
        }
        return [
            *pairs.items(),
            *((self.catalog.title(code), mode.definition) for code, mode in modes.items()),
        ]

    def define(self) -> None:
        def lines(width: int, theme: Theme) -> list[Text]:
            parts = ([Text(lead, BOLD), *wrapped(text, width), Text()] for lead, text in self._guidance())
            return [*chain.from_iterable(parts)] or [Text("This disagreement is about no mode.")]

        self.shell.read("The disputed modes", lines)

    def _foot(self, width: int) -> list[Text]:
        """Below the positions: the majority, who is not on show, and the guidance that there is room for."""
        theme, (says, refusal) = self.shell.styling, self.case.majority
        majority = Text(
            f"No clear majority: {self._named(refusal)}" * (not self.settled[self.place]), theme.dim
        )
        if says:
            majority = Text.assemble(
                (" y ", theme.accent + REVERSE), (" Majority: ", BOLD), self._named(says)
            )
        placed = {each.review.id for camp in self._camps for each in camp.people}
        silent = ", ".join(each.review.annotator for each in self.case.people if each.review.id not in placed)
        more = len(self._camps) - len(self._shown)
        notes = [
            Text(f"tab shows {counted(more, 'other position')}" if more else "", theme.warn),
            Text(silent and f"No position: {silent}", theme.dim),
        ]
        rows = [fitted(row, width) for row in (majority, joined(notes, theme.dim)) if row]
        # Many positions take a row each, and the trace must stay in sight.
        guidance, room = (
            self._guidance(),
            max(self.shell.view_size()[1] // 5, 4) - 2 * max(len(self._shown) - 4, 0),
        )
        for place, (lead, text) in enumerate(guidance[:room]):
            lines = wrapped(one_line(f"{lead} {text}"), width, theme.dim)
            lines[0].stylize(theme.accent, 0, len(lead))
            # Each keeps a row for those that follow it.
            kept = max(room - len(guidance[place + 1 :]), 1)
            if lines[kept:] or (room == 1 and guidance[place + 1 :]):
                lines[kept - 1 :] = [
                    spread(Text(" ").join(lines[kept - 1 :]), Text("D more", theme.accent), width)
                ]
            rows, room = rows + lines, room - len(lines)
        return rows

    def ask_reason(self) -> None:
        reason = self.case.disagreement.ruling_in(self.editor.review).reason or ""

        def give(text: str) -> None:
            self.adjudication.give_reason(text)
            self.edited("Reason noted" if text else "No reason")

        self.shell.ask(NoteEntry(f"Your reason on {self.case.disagreement.title}", give, reason))

    def flag(self) -> None:
        self.edited(self.adjudication.toggle_guideline_flag().capitalize())

    def back(self) -> None:
        if self.escape_cancels:
            self.cancel()
        elif len(self.shell.views) > 1:
            self.shell.close()

    def progress(self) -> tuple[int, int, str]:
        return sum(self.settled), len(self.cases), "settled"

    def review_state(self, theme: Theme) -> Text:
        return Text("settled", theme.good) if self.settled[self.place] else Text("open", theme.warn)

    def changed(self) -> None:
        dispute = self.case.disagreement
        about = dispute.title
        if len(dispute.modes) == 1:
            about = about.replace(dispute.modes[0], self.catalog.title(dispute.modes[0]), 1)
        if dispute.question == MODES and len(dispute.steps) > 1:
            about += f" ({counted(len(dispute.steps), 'step')} together)"
        self._sides.styles.height = self._sides_height
        self._sides.entitle(self._named(f"{self.place + 1} of {len(self.cases)} · {about}"))
        self._sides.refresh()

    def _ruling(self) -> tuple[str, list[str]]:
        review = self.case.settled_by or self.editor.review
        dispute = self.case.disagreement
        decision = dispute.ruling_in(review)
        lines = ["Take a side, or tag it yourself."]
        if decision.majority:
            how = "Accepted in bulk" if decision.in_bulk else "Accepted"
            lines = [
                f"{how}: {decision.majority}" + ", which no longer holds" * (not self.settled[self.place])
            ]
        elif self.settled[self.place]:
            lines = position(dispute, Verdicts(review, self.catalog)) or ["none"]
        lines += filter(None, [decision.reason, "⚑ the guideline needs work" if decision.guideline else None])
        if self.case.unheard and review is self.case.settled_by:
            lines.append(f"⚑ made before the reviews of {', '.join(self.case.unheard)}")
        own = review.annotator == self.session.annotator
        who = "Your decision" if own else f"Decided by {review.annotator}"
        return who + (f": as {decision.side}" if decision.settled and decision.side else ""), lines

    def _heading(self, camp: Camp, theme: Theme) -> Text:
        letters = dict.fromkeys(self.letters[each.review.id] for each in camp.people)
        keys = Text(" ").join(Text(f" {letter} ", theme.accent + REVERSE) for letter in letters)
        count = f" {len(camp.people)}:" if len(camp.people) > 2 else ""
        return Text.assemble(
            keys, count, " ", (", ".join(each.review.annotator for each in camp.people), BOLD)
        )

    def _side_lines(self, width: int, height: int) -> list[Text]:
        theme = self.shell.styling
        columns = [(self._heading(camp, theme), camp.lines) for camp in self._shown]
        title, ruling = self._ruling()
        columns.append((Text(title, theme.warn + BOLD), ruling))
        columns = [
            (head, [with_names(line, self.catalog.names) for line in lines]) for head, lines in columns
        ]
        foot = self._foot(width)
        height -= len(foot)
        room = (width + 3) // len(columns) - 3
        if room < _NARROWEST_COLUMN:
            rows = [Text.assemble(fitted(head, width // 3), " ", "; ".join(lines)) for head, lines in columns]
            return [fitted(row, width) for row in rows] + foot
        cells = []
        for heading, lines in columns:
            cell = [heading, *(row for line in lines for row in wrapped(line, room))]
            if len(cell) > height:
                cell[height - 1 :] = [Text("… more above, at the step", theme.dim)]
            cells.append(cell)
        return side_by_side(cells, room, Text.assemble((" │ ", theme.dim))) + foot
