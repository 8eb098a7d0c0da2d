"""A document as Markdown, with GitHub's tables."""

import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape

from annotator.model.text import printable
from annotator.reports.render.document import Bar, Block, Document, Excerpt, Table, cell_text

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#]")
_LIST_OR_RULE = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=]))")


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(" ".join(text.split())))


def _paragraph(text: str) -> str:
    return _LIST_OR_RULE.sub(r"\1\\", _escaped(text))


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _table(table: Table) -> str:
    shown = [column for column in range(len(table.columns)) if not table.holds(column, Bar)]
    lines = [
        _row(_escaped(table.columns[column]) for column in shown),
        _row("---:" if table.is_numeric(column) else "---" for column in shown),
        *(_row(_escaped(cell_text(row[column])) for column in shown) for row in table.rows),
    ]
    return "\n".join(lines)


def _verbatim(pieces: Sequence[tuple[str, bool]]) -> str:
    if any(marked for _, marked in pieces):
        # A fence can highlight nothing. Where <mark> is stripped, as on GitHub, bold remains.
        shown = (f"<mark><b>{escape(text)}</b></mark>" if marked else escape(text) for text, marked in pieces)
        return f"<pre>{printable(''.join(shown))}</pre>"
    text = "".join(text for text, _ in pieces)
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{printable(text)}\n{fence}"


def _pieces(block: Block) -> Iterator[str]:
    if isinstance(block, str):
        yield _paragraph(block)
    elif isinstance(block, Table):
        yield _table(block)
        yield _paragraph(block.note)
    elif isinstance(block, Excerpt):
        yield f"### {_escaped(block.heading)}"
        yield _verbatim(block.pieces)
        yield "\n".join(f"- {_paragraph(f'{who}: {what}' if what else who)}" for who, what in block.remarks)


def document_markdown(document: Document) -> str:
    pieces = [f"# {_escaped(document.title)}"]
    for section in document.sections:
        body = [piece for block in section.blocks for piece in _pieces(block) if piece]
        if body and section.heading:
            pieces.append(f"## {_escaped(section.heading)}")
        pieces += body
    return "\n\n".join(pieces)
