"""A document as one HTML page that needs no script and no network."""

from importlib.resources import files
from itertools import count
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from annotator.model.text import printable
from annotator.reports.render.charts import Chart
from annotator.reports.render.document import Bar, Document, Excerpt, Table, cell_text
from annotator.reports.render.drawing import chart_svg
from annotator.store.writing import write_whole


def document_html(document: Document) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    numbers = count()

    def draw(chart: Chart) -> Markup:
        return Markup(chart_svg(chart, f"chart {next(numbers)}"))

    page = template.render(
        document=document,
        draw=draw,
        text=cell_text,
        isinstance=isinstance,
        Bar=Bar,
        Excerpt=Excerpt,
        Table=Table,
    )
    return printable(page) + "\n"


def _is_page(path: Path) -> bool:
    with path.open("rb") as existing:
        return path.suffix.lower() in (".html", ".htm") or existing.read(20).lower().startswith(
            b"<!doctype html"
        )


def write_page(page: str, path: Path) -> None:
    write_whole(path, page.encode(), "html", "report.html", "a web page", _is_page)
