"""Saying what was found: the words that show it, the step that caused it, and whether the run succeeded."""

from collections.abc import Iterator
from functools import partial

from annotator.model.reviews.review import SUCCESS_WORDS, JudgedSuccess, Label, Quote, RootCause
from annotator.model.text import one_line
from annotator.tui.commands.moving import ask_step
from annotator.tui.marks import mark_name
from annotator.tui.reading.choosing import SENTENCE, WORD, Chooser
from annotator.tui.toolkit.command import Command, Commands
from annotator.tui.toolkit.dialogs import Option
from annotator.tui.trace_view import Pending, TraceView


def _subjects(view: TraceView) -> list[Label | RootCause]:
    """What evidence could be for: the last mark, then those on this step, then the nearest."""
    review, step = view.editor.review, view.step
    marks: list[Label | RootCause] = [*review.labels, *filter(None, [review.root_cause])]

    def distance(mark: Label | RootCause) -> int:
        if view.last_mark == mark.key:
            return -1
        here = isinstance(mark, Label) and step in mark.steps
        return 0 if here else len(view.trace.steps) if mark.step is None else abs(mark.step - step)

    return sorted(marks, key=distance)


def _selected(view: TraceView) -> Iterator[tuple[int, int, int, int]]:
    """The step, part, start and end in the source's text, for each part that the selection touches."""
    found: dict[tuple[int, int], list[int]] = {}
    for step, passage, start, end in view.reader.selection:
        if stretch := passage.in_source(start, end):
            part = next(n for n, part in enumerate(view.trace.steps[step].parts) if part is passage.source)
            found.setdefault((step, part), []).extend(stretch)
    for (step, part), edges in found.items():
        start, text = min(edges), view.trace.steps[step].parts[part].text[min(edges) : max(edges)]
        if text.strip():
            yield step, part, start + len(text) - len(text.lstrip()), start + len(text.rstrip())


def _put_quotes(view: TraceView, mark: Label | RootCause) -> None:
    quotes = [view.editor.quote(mark, *place) for place in _selected(view)]
    view.cancel_pending()
    if quotes:
        view.last_mark = mark.key
        view.edited(f"Quoted for {mark_name(mark, view.catalog)}: “{one_line(quotes[0].text, 200)}”")
    else:
        view.shell.say("That is not the trace's own text, so it cannot be quoted", "warn")


def _remove_quotes(view: TraceView) -> None:
    held = [each for each in view.editor.review.links if isinstance(each, Quote) and each.step == view.step]

    def remove(quote: Quote) -> None:
        view.editor.unquote(quote)
        view.edited(f"Removed the quote “{one_line(quote.text, 200)}”")

    view.cancel_pending()
    if len(held) == 1:
        remove(held[0])
    elif held:
        view.shell.pick("Remove a quote", [Option(one_line(q.text), partial(remove, q)) for q in held])
    else:
        view.shell.say("This step has no quote of yours")


def _pending(view: TraceView) -> Pending:
    assert view.pending
    return view.pending


def _chooser(view: TraceView) -> Chooser:
    chooser = _pending(view).chooser
    assert chooser
    return chooser


def _next_mark(view: TraceView) -> None:
    marks = _pending(view).marks
    marks.append(marks.pop(0))


def _way(view: TraceView) -> int:
    """Whether the key that was pressed goes on or back."""
    return -1 if view.shell.last_key.removeprefix("shift+") in ("k", "K", "h", "H", "up", "left") else 1


QUOTING_COMMANDS: Commands[TraceView] = (
    Command(
        "quote.move",
        "j k down up",
        "Next or previous sentence",
        lambda view: _chooser(view).move(_way(view)),
        "move",
        "j k",
    ),
    Command(
        "quote.extend",
        "J K shift+down shift+up",
        "A sentence more or less",
        lambda view: _chooser(view).move_end(SENTENCE, _way(view)),
        "extend",
        "J K",
    ),
    Command("quote.other", "tab", "Quote for another mark", _next_mark, "other tag"),
    Command(
        "quote.end",
        "h l left right",
        "Move the end by a word",
        lambda view: _chooser(view).move_end(WORD, _way(view)),
        "end",
        "h l",
    ),
    Command(
        "quote.start",
        "H L shift+left shift+right",
        "Move the start by a word",
        lambda view: _chooser(view).move_start(_way(view)),
        "start",
        "H L",
    ),
    Command("quote.remove", "x", "Remove a quote from this step", _remove_quotes, "remove one"),
    Command(
        "quote.take",
        'enter "',
        "Quote what is selected",
        lambda view: _put_quotes(view, _pending(view).marks[0]),
        "quote",
    ),
    Command("quote.cancel", "escape", "Quote nothing", TraceView.cancel_pending, "cancel"),
)


def quote(view: TraceView) -> None:
    if not (marks := _subjects(view)):
        view.shell.say('A quote is evidence for a tag or the root cause. Add one, then press " again', "warn")
    elif view.reader.selection:
        _put_quotes(view, marks[0])
    elif (chooser := Chooser(view.reader)).has_text:
        view.pending = Pending("quote for", marks, QUOTING_COMMANDS, chooser)
    else:
        view.shell.say("This step has no text to quote", "warn")


def _put_cause(view: TraceView, label: Label | RootCause, step: int | None) -> None:
    assert isinstance(label, Label)
    view.editor.link_cause(label, step)
    view.cancel_pending()
    view.last_mark = label.key
    view.edited(
        f"{mark_name(label, view.catalog)} "
        + ("has no cause" if step is None else f"was caused by step {step}")
    )


def _take_cause(view: TraceView) -> None:
    label = _pending(view).marks[0]
    _put_cause(view, label, view.step)
    view.reader.go_to(view.step if label.step is None else label.step)


LINKING_COMMANDS: Commands[TraceView] = (
    Command(
        "cause.number",
        "0 1 2 3 4 5 6 7 8 9",
        "Give the step by number, or go to it with the usual keys",
        lambda view: ask_step(view, view.shell.last_key, partial(_take_cause, view)),
        "a step",
        "j k 0-9",
    ),
    Command("cause.other", "tab", "Link another tag", _next_mark, "other tag"),
    Command(
        "cause.remove",
        "x",
        "Take the link away",
        lambda view: _put_cause(view, _pending(view).marks[0], None),
        "unlink",
    ),
    Command("cause.take", "enter <", "This step is the cause", _take_cause, "link"),
    Command("cause.cancel", "escape", "Link nothing", TraceView.cancel_pending, "cancel"),
)


def link_cause(view: TraceView) -> None:
    """From an earlier step, that step is the cause. From anywhere else, it is still to be found."""
    labels = [mark for mark in _subjects(view) if isinstance(mark, Label)]
    if not labels:
        view.shell.say("A cause belongs to a tag. Add one, then press < again", "warn")
    elif labels[0].key == view.last_mark and view.step < (labels[0].step or 0):
        _put_cause(view, labels[0], view.step)
    else:
        view.pending = Pending("cause of", [*labels], LINKING_COMMANDS)


def judge_success(view: TraceView) -> None:
    def judge(answer: JudgedSuccess | None) -> None:
        view.editor.judge_success(answer)
        view.edited(f"Your judgement of the run: {SUCCESS_WORDS[answer] if answer else 'none'}")

    given = view.editor.review.success
    options = [
        Option(f"{answer}: {words}", partial(judge, answer), answer[0], on=answer == given)
        for answer, words in SUCCESS_WORDS.items()
    ]
    options += [Option("take my answer back", partial(judge, None), "x")] * bool(given)
    view.shell.choose("Did this run succeed?", options)
