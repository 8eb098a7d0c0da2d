"""A document's tables and excerpts as LaTeX, to \\input into a paper. Its paragraphs become comments."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator
from dataclasses import replace

from annotator.model.text import printable
from annotator.reports.render.document import Cell, Document, Excerpt, Interval, Number, Table, cell_text

#: A float cannot break across pages, so a long table is cut into several of this many lines.
_MOST_LINES = 36
#: About how many small characters fit across a one-column page.
_PAGE_WIDTH = 75
#: The share of a line that a character of wrapped text is given.
_CHARACTER = 0.012
_LEAST_WIDTH = 12
_LONGEST_WORD = 20

_SPELLINGS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    # Braces keep these from being read as an argument of the line break before them.
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "|": r"\textbar{}",
    "~": r"$\sim$",
    "<": "$<$",
    ">": "$>$",
    "–": "--{}",
    "—": "---{}",
    "…": r"\ldots{}",
    "‘": "`{}",
    "’": "'{}",
    "“": "``",
    "”": "''",
    "−": "$-$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "→": r"$\rightarrow$",
    "α": r"$\alpha$",
    "κ": r"$\kappa$",
}
# Every LaTeX sets these letters, and these accents on a plain letter, with no further package.
_LETTERS = "ßæÆœŒøØłŁı"
_ACCENTED = re.compile("[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")
_LATIN_END = "\u017f"


def _spelled(character: str) -> str:
    if character in _SPELLINGS:
        return _SPELLINGS[character]
    accented = character <= _LATIN_END and _ACCENTED.fullmatch(unicodedata.normalize("NFD", character))
    if character.isascii() or character in _LETTERS or accented:
        return character
    # XeTeX and LuaTeX can set any character; pdfTeX would stop, so it gets the code point.
    return rf"\ifdefined\Umathchar {character}\else{{[U+{ord(character):04X}]}}\allowbreak\fi{{}}"


def escaped(text: str) -> str:
    line = unicodedata.normalize("NFC", printable(" ".join(text.split())))
    return "".join(map(_spelled, re.sub("-(?=-)", "-\0", line))).replace("\0", "{}")


def _cell(cell: Cell) -> str:
    text = cell_text(cell)
    return escaped(text.replace("-", "−") if isinstance(cell, Number | Interval) else text)


def _comment(text: str) -> list[str]:
    return [f"% {line}" for line in textwrap.wrap(printable(text), 100, break_long_words=False)]


def _word_width(table: Table, shown: list[int]) -> int:
    """The width at which words must wrap for the table to fit the page."""
    widths = {
        column: max(len(table.columns[column]), *(len(cell_text(row[column])) for row in table.rows))
        for column in shown
    }
    for limit in range(_PAGE_WIDTH, _LEAST_WIDTH, -1):
        needed = sum(
            2 + (min(width, limit) if table.holds(at, str) else width) for at, width in widths.items()
        )
        if needed <= _PAGE_WIDTH:
            return limit
    return _LEAST_WIDTH


def _alignment(table: Table, column: int, limit: int) -> str:
    if table.is_numeric(column):
        return "r"
    wraps = any(len(cell_text(row[column])) > limit for row in table.rows)
    return rf"p{{{limit * _CHARACTER:.2f}\linewidth}}" if wraps else "l"


def _float(table: Table, caption: str, shown: list[int], layout: str) -> Iterator[str]:
    yield from (r"\begin{table}[htbp]", r"\centering\small", r"\setlength{\tabcolsep}{4pt}")
    yield rf"\caption{{{escaped(caption)}}}"
    yield rf"\begin{{tabular}}{{{layout}}}"
    yield r"\toprule"
    yield " & ".join(escaped(table.columns[column]) for column in shown) + r" \\"
    for heading, rows in table.groups():
        yield r"\midrule"
        if heading:
            yield rf"\multicolumn{{{len(shown)}}}{{l}}{{\textit{{{escaped(heading)}}}}} \\"
        for row in rows:
            yield " & ".join(_cell(row[column]) for column in shown) + r" \\"
    yield from (r"\bottomrule", r"\end{tabular}", r"\end{table}")


def _parts(table: Table, limit: int) -> Iterator[Table]:
    start, lines = 0, 0.0
    for at, row in enumerate(table.rows):
        height = 1 + max((len(cell) - 1) // limit if cell and isinstance(cell, str) else 0 for cell in row)
        opens_group = table.grouped and (at == start or row[0] != table.rows[at - 1][0])
        lines += height + 1.5 * opens_group
        if lines > _MOST_LINES and at > start:
            yield replace(table, rows=table.rows[start:at])
            start, lines = at, height
    yield replace(table, rows=table.rows[start:])


def _floats(table: Table, title: str) -> Iterator[str]:
    shown = table.shown_columns(bars=False)
    limit = _word_width(table, shown)
    layout = "".join(_alignment(table, column, limit) for column in shown)
    for number, part in enumerate(_parts(table, limit)):
        yield ""
        yield from _float(
            part, f"{title} (continued)." if number else f"{title}. {table.note}", shown, layout
        )


def _flowed(text: str) -> str:
    """Running text that keeps its lines and indents. A long word may break, and no source line is long."""

    def set_out(match: re.Match[str]) -> str:
        if match["word"]:
            return escaped(match[0]) + "\\allowbreak%\n" * (len(match[0]) == _LONGEST_WORD)
        if "\n" not in match[0]:
            return "\n"
        indent = min(len(match[0].rpartition("\n")[2].expandtabs(4)), _LONGEST_WORD)
        return "\\par\n" + rf"\hspace*{{{indent / 2}em}}" * bool(indent)

    # A line that held only a space would end the paragraph.
    return re.sub(rf"(?P<word>\S{{1,{_LONGEST_WORD}}})|\s+", set_out, text).replace("%\n\n", "{}\n")


def _excerpt(excerpt: Excerpt) -> Iterator[str]:
    text = "".join(
        rf"\tracequote{{{_flowed(each)}}}" if marked else _flowed(each) for each, marked in excerpt.pieces
    )
    yield from ("", r"\providecommand{\tracequote}[1]{{\bfseries #1}}")
    yield rf"\noindent\textbf{{{escaped(excerpt.heading)}}}\nopagebreak"
    yield rf"\begin{{quote}}\small\raggedright\setlength{{\parskip}}{{0pt}}\mbox{{}}{text}"
    for who, what in excerpt.remarks:
        yield rf"\par\smallskip$\triangleright$ \textit{{{escaped(who)}{':' * bool(what)}}} {_flowed(what)}"
    yield r"\end{quote}"


def document_latex(document: Document) -> str:
    lines = [*_comment(document.title), r"% Needs \usepackage{booktabs}."]
    for section in document.sections:
        if document.prose and section.heading:
            lines += ["", rf"\paragraph{{{escaped(section.heading)}}}"]
        for block in section.blocks:
            if isinstance(block, str):
                lines += ["", *([escaped(block)] if document.prose else _comment(block))]
            elif isinstance(block, Table):
                lines += _floats(block, section.heading or document.title)
            elif isinstance(block, Excerpt):
                lines += _excerpt(block)
    return "\n".join(lines)
