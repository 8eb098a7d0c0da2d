"""The output options that every report takes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from annotator.cli.options import print_json, tell
from annotator.model.errors import UsageError

if TYPE_CHECKING:
    from annotator.reports.render.document import Document

CsvOption = Annotated[bool, typer.Option("--csv", help="Print the tables as CSV.")]
MarkdownOption = Annotated[bool, typer.Option("--markdown", help="Print Markdown.")]
LatexOption = Annotated[bool, typer.Option("--latex", help="Print the tables as LaTeX.")]
HtmlOption = Annotated[
    Path | None,
    typer.Option("--html", metavar="FILE", help="Also write one self-contained page with charts."),
]


@dataclass(frozen=True, slots=True)
class Output:
    json: bool = False
    csv: bool = False
    markdown: bool = False
    latex: bool = False
    html: Path | None = None

    def __post_init__(self) -> None:
        chosen = [f"--{form}" for form in ("json", "csv", "markdown", "latex") if getattr(self, form)]
        if len(chosen) > 1:
            raise UsageError(f"{' and '.join(chosen)} cannot share standard output; choose one")

    def emit(
        self,
        as_json: Callable[[], Any],
        document: Callable[[], "Document"],
        page: Callable[[], "Document"] | None = None,
    ) -> None:
        """Print the report in the chosen form. `page` is a fuller document for --html."""
        document = cache(document)
        if self.html is not None:
            from annotator.reports.render.html import write_page

            write_page((page or document)(), self.html)
            tell(f"Wrote {self.html}")
        if self.json:
            print_json(as_json())
        else:
            self._print(document())

    def _print(self, document: "Document") -> None:
        from annotator.reports.render import csv, latex, markdown, terminal

        if self.csv:
            print(*csv.document_csv(document), sep="\n")
        elif self.markdown:
            print(markdown.document_markdown(document))
        elif self.latex:
            print(latex.document_latex(document))
        else:
            terminal.print_document(document)
