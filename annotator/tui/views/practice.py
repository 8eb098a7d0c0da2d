"""A practice round: its welcome, the feedback after each trace, and the score."""

from collections.abc import Callable, Iterator
from functools import partial

from rich.style import Style
from rich.text import Text

from annotator.model.reviews.review import ROOT_CAUSE
from annotator.model.rules.practice import Place, Point
from annotator.model.text import counted, one_line
from annotator.model.traces.step_ranges import range_text, ranges_of
from annotator.reports.registry import report
from annotator.tui.commands.looking import LOOKING_COMMANDS
from annotator.tui.commands.moving import MOVING_COMMANDS
from annotator.tui.marks import Marks, chip_text
from annotator.tui.shell import Shell, View
from annotator.tui.text.passage import StepMark
from annotator.tui.toolkit.command import Command, Commands
from annotator.tui.toolkit.dialogs import Refusal
from annotator.tui.toolkit.lines import wrapped
from annotator.tui.toolkit.page import Page, Source
from annotator.tui.toolkit.theme import BOLD, REVERSE, Theme
from annotator.tui.trace_view import TraceView
from annotator.workflows.labelling.jobs import Job
from annotator.workflows.labelling.practice import Feedback
from annotator.workflows.labelling.reading import OpenTrace

_WORDS = {
    "found": ("✓", "Found"),
    "elsewhere": ("≈", "Other step"),
    "missed": ("✗", "Missed"),
    "added": ("+", "Added"),
    "open": ("?", "Not scored"),
}
_LONGEST_REASON, _LONGEST_DETAIL = 1200, 300
FEEDBACK_COMMANDS: Commands["FeedbackView"] = (
    Command(
        "feedback.point", "tab", "Look at the next step concerned", lambda view: view.look(), "next step"
    ),
    Command("feedback.read", "R", "Read the feedback again", lambda view: view.read(), "feedback"),
    Command("feedback.done", "c ]", "Go on", lambda view: view.go_on(), "go on"),
)


class Welcome(Refusal):
    hint = "any key begins"

    def press(self, key: str) -> None:
        self.done, self.held = True, [] if key in (" ", "enter") else [key]


def welcome(view: View) -> None:
    groups = [group for taxonomy in view.catalog.active[:1] for group in taxonomy.groups[:5]]
    lines = [
        "Read each trace, and tag the steps that went wrong. Some traces are clean.",
        *(f"  {group.name}: {counted(len(group.modes), 'mode')}" for group in groups),
        "t lists the modes and their definitions. r marks a failed run's root cause.",
        "c completes the trace, and shows the answers with their reasons.",
        "Only your first try is scored, and only if it had no pointers from a critic.",
    ]
    view.shell.ask(Welcome(f"Practice on {counted(view.session.total, 'trace')}", "\n".join(lines)))


def _where(place: Place | None) -> str:
    return ", ".join(range_text(*each) for each in ranges_of(place or ())) or "the whole trace"


def _colour(point: Point, theme: Theme) -> Style:
    return {"found": theme.good, "missed": theme.bad, "open": theme.dim}.get(point.result, theme.warn)


class FeedbackView(TraceView):
    """The trace with the answers on it. Nothing can be tagged here."""

    COMMANDS = (*FEEDBACK_COMMANDS, *MOVING_COMMANDS, *LOOKING_COMMANDS)

    def __init__(self, shell: Shell, opened: OpenTrace, feedback: Feedback, then: Callable[[], None]) -> None:
        super().__init__(shell)
        self._feedback, self._then, self._looked = feedback, then, 0
        self.show(opened)
        self.read()

    def _subject(self, point: Point) -> str:
        return "the root cause" if point.mode == ROOT_CAUSE else self.catalog.title(point.mode)

    def _headline(self, point: Point) -> str:
        where = _where(point.own if point.agreed is None else point.agreed)
        chosen = f"; you chose {_where(point.own)}" * (point.result == "elsewhere")
        return f"{' '.join(_WORDS[point.result])}: {self._subject(point)}, on {where}{chosen}"

    def _guidance(self, point: Point) -> str:
        """From the taxonomy: what tells two confused modes apart, else what the mode is or where it goes."""
        if point.result == "open":
            return "The consensus is tied or silent here, so this is neither right nor wrong."
        if (mode := self.catalog.modes.get(point.mode)) is None or point.result == "found":
            return ""
        if point.result == "elsewhere":
            return mode.tag_at and f"Where to tag it: {mode.tag_at}"
        for other in self._feedback.points if point.result == "added" else ():
            back = self.catalog.modes[other.mode].differs if other.mode in self.catalog.modes else {}
            question = mode.differs.get(other.mode) or back.get(mode.code)
            if question and (other.result == "missed" or {*(other.agreed or ())} & {*point.steps}):
                return f"To tell it from {other.mode}: {question}"
        return f"Definition: {mode.definition}"

    def _lines(self, width: int, theme: Theme) -> list[Text]:
        key, points, scored = self._feedback
        remarks = list(key.remarks)

        def reasons(steps: list[int | None], own: list[str]) -> Iterator[Text]:
            here = [text for step, text in remarks if step in steps]
            remarks[:] = [each for each in remarks if each[1] not in here]
            for text in dict.fromkeys([*own, *here]):
                for row, line in enumerate(wrapped(one_line(text, _LONGEST_REASON), width - 4)):
                    yield Text.assemble("    " if row else "  · ", line)

        lines = [] if scored else wrapped("This trace is not scored, as you had help.", width, theme.warn)
        for point in points:
            lines += wrapped(self._headline(point), width, _colour(point, theme) + BOLD)
            lines += reasons([*point.steps], [*point.reasons])
            if guidance := self._guidance(point):
                lines += [Text.assemble("  ", line) for line in wrapped(guidance, width - 2, theme.dim)]
        if not any(each.answers for each in key.modes):
            lines += wrapped(f"{'' if points else '✓ '}The consensus finds nothing wrong here.", width, BOLD)
        return [*lines, *reasons([None], [])]

    def read(self) -> None:
        self.shell.read(f"Feedback, against {self._feedback.key.basis}", self._lines)

    def status(self, theme: Theme) -> Text | None:
        return Text("tab shows each step concerned · c goes on", theme.accent) if self.shell.dialog else None

    def review_state(self, theme: Theme) -> Text:
        return Text("answers", theme.accent)

    def gather_marks(self, theme: Theme) -> Marks:
        for point in self._feedback.points:
            code = "★root" if point.mode == ROOT_CAUSE else chip_text(point.mode, self.catalog)
            sign, words = _WORDS[point.result]
            name = self._subject(point).removeprefix(f"{code} ")
            detail = one_line(" · ".join([f"{words}: {name}", *point.reasons[:1]]), _LONGEST_DETAIL)
            mark = StepMark(sign + code, _colour(point, theme) + REVERSE, detail)
            steps: list[int | None] = [*(point.agreed or point.steps)]
            yield from ((step, mark) for step in steps or [None])
            if point.result == "elsewhere":
                yours = StepMark(f"you:{code}", theme.chip, f"it belongs on {_where(point.agreed)}")
                yield from ((step, yours) for step in point.own or ())

    def look(self) -> None:
        places = (place for point in self._feedback.points for place in (point.agreed, point.own) if place)
        if steps := sorted({place[0] for place in places}):
            self.reader.go_to(steps[self._looked % len(steps)])
            self._looked += 1
        else:
            self.shell.say("The feedback names no step; c goes on")

    def go_on(self) -> None:
        self.shell.close()
        self.shell.then(self._then)


class ScoreView(View):
    page: Page
    COMMANDS = (
        Command("score.done", "enter escape", "Go on", lambda view: view.go_on(), "go on"),
        Command("move.down", "j down space", "Scroll down", lambda view: view.page.move(1)),
        Command("move.up", "k up", "Scroll up", lambda view: view.page.move(-1)),
    )

    def __init__(self, shell: Shell, then: Callable[[], None], score: Source) -> None:
        self._then, self.page = then, Page()
        super().__init__(shell, self.page)
        self.page.show(score)

    def title_line(self, theme: Theme) -> Text:
        return Text("Practice is over", BOLD)

    def context_lines(self, width: int, height: int, theme: Theme) -> list[Text]:
        if sequel := self.session.home.sequel:
            return [Text(f"enter goes on to {counted(len(sequel), 'more trace')}, to label without answers")]
        return [Text("enter goes back to the traces, where R shows the feedback again")]

    def go_on(self) -> None:
        self.shell.close()
        self.shell.then(self._then)


def show_score(shell: Shell, then: Callable[[], None]) -> None:
    # It is slow to load, and every `c` loads this module.
    from annotator.reports.render.terminal import renderables

    round, names = shell.session.queue.round, [shell.session.annotator]
    scoring = Job(shell.session, "Scoring", lambda db: report("practice", db, round, names).document())
    shell.after(scoring, lambda score: shell.open(ScoreView(shell, then, partial(renderables, score))))
