"""The lines around every view: the header, the footer and the help page."""

from typing import Any

from rich.style import Style
from rich.text import Text

from annotator.model.text import one_line
from annotator.tui.toolkit.command import Command, Commands, by_section, key_name
from annotator.tui.toolkit.lines import bar, fitted, joined, spread
from annotator.tui.toolkit.theme import Theme
from annotator.workflows.labelling.session import Session

_BOLD = Style(bold=True)
_ROOMY = 110


def _save_state(session: Session, theme: Theme) -> Text:
    if not session.saver.unsaved:
        return Text("✓ saved", theme.dim)
    if session.saver.error:
        return Text(" NOT SAVED ", theme.bad + Style(reverse=True, bold=True))
    return Text("saving…", theme.warn)


def top_line(title: Text, session: Session, done: tuple[int, int, str], width: int, theme: Theme) -> Text:
    finished, total, word = done
    progress = Text(f"{finished:,}/{total:,} {word}")
    parts = [Text(one_line(session.annotator, 20), theme.accent), progress, _save_state(session, theme)]
    if width >= _ROOMY:
        parts[1] = Text.assemble(bar(finished, total, 12, theme.good, theme.dim), " ", progress)
        parts.insert(1, Text(one_line(session.queue.title, 30), theme.dim))
    return spread(title, joined(parts, theme.dim), width)


def footer_hints(commands: Commands[Any], width: int) -> list[tuple[Command[Any], str, str]]:
    """The hints that fit, each with its key and words. The last two, help and quit, always stay."""
    hints = [(each, each.shown or key_name(each.keys[0]), each.hint) for each in commands if each.hint]
    while len(hints) > 2 and sum(len(key) + len(words) + 3 for _, key, words in hints) > width + 2:
        del hints[-3]
    return hints


def footer_notice(notice: Text, width: int, theme: Theme) -> Text:
    return spread(notice, Text.assemble(("?", theme.accent + _BOLD), (" help", theme.dim)), width)


def footer(commands: Commands[Any], width: int, theme: Theme) -> Text:
    key_style = theme.accent + _BOLD
    hints = [
        Text.assemble((key, key_style), (f" {words}", theme.dim))
        for _, key, words in footer_hints(commands, width)
    ]
    return Text("  ").join(hints)


def help_lines(commands: Commands[Any], width: int, theme: Theme) -> list[Text]:
    """Every command by section, in as many columns as fit."""
    columns = max(width // 68, 1)
    blocks = []
    for section, members in by_section(commands).items():
        rows = [Text.assemble((f"  {each.key_names:<17}", theme.accent), each.title) for each in members]
        blocks.append([Text.assemble((section, _BOLD)), *rows, Text()])
    stacks: list[list[Text]] = [[] for _ in range(columns)]
    for block in blocks:
        min(stacks, key=len).extend(block)
    return [
        Text("").join(
            fitted(stack[row] if row < len(stack) else Text(), width // columns) for stack in stacks
        )
        for row in range(max(map(len, stacks)) - 1)
    ]
