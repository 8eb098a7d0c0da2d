"""The lines around every view: the header, the footer and the help page."""

from typing import Any

from rich.text import Text

from annotator.model.text import one_line
from annotator.tui.toolkit.command import Commands, by_section, key_name
from annotator.tui.toolkit.lines import bar, joined, side_by_side, spread
from annotator.tui.toolkit.theme import BOLD, REVERSE, Theme
from annotator.workflows.labelling.session import Session

_ROOMY = 110


def _save_state(session: Session, theme: Theme) -> Text:
    if not session.saver.unsaved:
        return Text("✓ saved", theme.dim)
    if session.saver.error:
        return Text(" NOT SAVED ", theme.bad + REVERSE + BOLD)
    return Text("saving…", theme.warn)


def top_line(title: Text, session: Session, done: tuple[int, int, str], width: int, theme: Theme) -> Text:
    finished, total, word = done
    progress = Text(f"{finished:,}/{total:,} {word}")
    parts = [Text(one_line(session.annotator, 20), theme.accent), progress, _save_state(session, theme)]
    if width >= _ROOMY:
        parts[1] = Text.assemble(bar(finished, total, 12, theme.good, theme.dim), " ", progress)
        parts.insert(1, Text(one_line(session.queue.title, 30), theme.dim))
    return spread(title, joined(parts, theme.dim), width)


def _hint(key: str, words: str, theme: Theme) -> Text:
    return Text.assemble((key, theme.accent + BOLD), (f" {words}", theme.dim))


def footer_hints(commands: Commands[Any], width: int, theme: Theme) -> dict[str, Text]:
    """The hints that fit, by the key that a click presses. The last two, help and quit, always stay."""
    hinted = [(each.keys[0], each) for each in commands if each.hint]
    hints = [(key, _hint(each.shown or key_name(key), each.hint, theme)) for key, each in hinted]
    while len(hints) > 2 and sum(len(hint) + 2 for _, hint in hints) > width + 2:
        del hints[-3]
    return dict(hints)


def footer_notice(notice: Text, width: int, theme: Theme) -> Text:
    return spread(notice, _hint("?", "help", theme), width)


def help_lines(commands: Commands[Any], width: int, theme: Theme) -> list[Text]:
    """Every command by section, in as many columns as fit."""
    columns: list[list[Text]] = [[] for _ in range(max(width // 68, 1))]
    for section, members in by_section(commands).items():
        rows = [Text.assemble((f"  {each.key_names:<17}", theme.accent), each.title) for each in members]
        min(columns, key=len).extend([Text.assemble((section, BOLD)), *rows, Text()])
    return side_by_side(columns, width // len(columns))[:-1]
