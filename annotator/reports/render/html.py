"""A document as one HTML page that needs no script and no network."""

import os
import shutil
from importlib.resources import files
from itertools import count
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from annotator.model.errors import DataError, UsageError, arg
from annotator.model.text import printable
from annotator.reports.render.charts import Chart
from annotator.reports.render.document import Bar, Document, Excerpt, Table, cell_text
from annotator.reports.render.drawing import chart_svg

_SQLITE_HEADER = b"SQLite format 3\0"
_SQLITE_COMPANIONS = ("-wal", "-shm", "-journal")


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


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER


def _replace(path: Path, content: bytes) -> None:
    draft = path.with_name(f".annotator-{os.getpid()}.tmp")
    try:
        draft.write_bytes(content)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_page(document: Document, path: Path) -> None:
    """Write the page whole or not at all, and never over anything but another page."""
    try:
        target = path.resolve()
        if any(_is_database(Path(str(target).removesuffix(suffix))) for suffix in _SQLITE_COMPANIONS):
            raise UsageError(f"{arg('html')} {path}: that is a study, or a part of one; name another file")
        if path.is_dir():
            raise UsageError(
                f"{arg('html')} {path}: that is a folder; name a file, such as {path / 'report.html'}"
            )
        if path.is_file() and path.stat().st_size and path.suffix.lower() not in (".html", ".htm"):
            with path.open("rb") as existing:
                if not existing.read(20).lower().startswith(b"<!doctype html"):
                    raise UsageError(f"{arg('html')} {path}: that file is not a web page; name another")
        content = document_html(document).encode()
        if path.exists() and not path.is_file():
            # A pipe or a device cannot be replaced.
            path.write_bytes(content)
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            _replace(target, content)
    except OSError as error:
        raise DataError(f"{path}: cannot write the page: {error.strerror}") from error
