import csv
import html
import io
import re
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from annotator.reports.render.charts import Estimate, Guide, HeatMap, IntervalChart
from annotator.reports.render.csv import document_csv
from annotator.reports.render.document import Bar, Document, Excerpt, Interval, Number, Section, Table
from annotator.reports.render.html import document_html
from annotator.reports.render.latex import document_latex
from annotator.reports.render.markdown import document_markdown
from annotator.reports.render.terminal import print_document

TEXTS = [
    "=1+1",
    "[red]<script>x</script> &amp; a|b",
    r"$\frac{$ 100% #_^~ \input{x}",
    "*é* 中文 🙂 ą α --json",
    "1. `one`",
    "- _two_",
]
TABLE = Table(
    ["Group", "Name", "Value", "", "95% interval", "Units"],
    [[text, text, Number(-1 / 3), Bar(0.5), Interval((0.1, 2 / 3), rough=True), 1200] for text in TEXTS],
    grouped=True,
    note=TEXTS[2],
)
ESTIMATES = [Estimate(text, 0.5, (-0.2, 0.7), series) for text in TEXTS for series in TEXTS[1:3]]
CHARTS = [
    IntervalChart(TEXTS[1], TEXTS[2], [*ESTIMATES, Estimate("none", None)], [Guide(0.8, TEXTS[2])]),
    HeatMap(TEXTS[1], TEXTS, TEXTS, [range(6)] * 6),
    HeatMap("Nothing", [], [], []),
]
OTHER = Table(["Name", "Value", "Value"], [["line\nbreak\x1b", Number(None), Number(2)]])
EXCERPT = Excerpt(TEXTS[1], f"```\n{TEXTS[1]}\x1b[2J", [("ann1", TEXTS[1])])
DOCUMENT = Document(
    TEXTS[1],
    [Section([*TEXTS, TABLE, *CHARTS], "First"), Section([OTHER, Table(["No rows"], []), EXCERPT], "Second")],
)


@pytest.mark.parametrize("width", [30, 60, 140])
def test_the_terminal_shows_text_as_text(width):
    console = Console(file=io.StringIO(), width=width)
    print_document(DOCUMENT, console)
    out = console.file.getvalue()
    assert "ann1: [red]<script>" in " ".join(out.split())
    assert not re.search(" \n|\x1b|…", out)
    assert ("━━━━━" in out) == (width == 140)


def test_csv_is_one_table_with_full_numbers_and_no_formulas():
    rows = list(csv.DictReader(io.StringIO("\n".join(document_csv(DOCUMENT)))))
    assert rows[0] == {
        "Table": "First",
        "Group": "'=1+1",
        "Name": "'=1+1",
        "Value": str(-1 / 3),
        "95% interval low": "0.1",
        "95% interval high": str(2 / 3),
        "Units": "1200",
        "Value 2": "",
    }
    assert [rows[-1][key] for key in ("Table", "Name", "Value", "Value 2")] == [
        "Second",
        "line\nbreak␛",
        "",
        "2.0",
    ]


def test_markdown_reads_back_as_the_same_text():
    page = MarkdownIt("commonmark").enable("table").render(document_markdown(DOCUMENT))
    for text in map(html.escape, TEXTS):
        assert f"<p>{text}</p>" in page
        assert f"<td>{text}</td>" in page
    assert "<script" not in page


def test_latex_is_escaped():
    source = document_latex(DOCUMENT)
    assert r"\$\textbackslash{}frac\{\$ 100\% \#\_" in source
    assert r"$-$0.33 & $\sim$0.10 to 0.67 & 1,200 \\" in source


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_and_fits_the_page(tmp_path):
    letters = Table(["Letter"], [[chr(code)] for code in range(1, 0x180)])
    body = document_latex(Document("All", [*DOCUMENT.sections, Section([letters])]))
    source = (
        f"\\documentclass{{article}}\\usepackage{{booktabs}}\\begin{{document}}\n{body}\n\\end{{document}}"
    )
    (tmp_path / "paper.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout[-800:]
    assert "Float too large" not in done.stdout


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_page_is_escaped_self_contained_and_always_the_same():
    page = document_html(DOCUMENT)
    assert page == document_html(DOCUMENT)
    assert not re.search('<script|https?:|src=|href="[^#]|\x1b', page)
    charts = re.findall("<svg.*?</svg>", page, re.DOTALL)
    assert [f">{TEXTS[2]}</text>" in chart for chart in charts] == [True, True]
    ids = re.findall(' id="([^"]*)"', page)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:href="|url\()#([\w-]+)', page)) <= set(ids)


def test_two_forms_on_standard_output_are_a_wrong_call(db, cli):
    assert "--json and --csv" in cli("stats", "--json", "--csv", code=2).err


def test_the_page_combines_with_any_form(db, cli, tmp_path):
    page = tmp_path / "new" / "page.html"
    assert cli("stats", "--json", "--html", page).json["traces"] == 0
    assert "<h1>What went wrong</h1>" in page.read_text(encoding="utf-8")
    assert list(page.parent.iterdir()) == [page]


def test_the_page_never_replaces_a_study(db, cli, study_path, tmp_path):
    link = tmp_path / "link.html"
    link.symlink_to(study_path)
    for target in (study_path, link, f"{study_path}-wal", tmp_path):
        assert cli("stats", "--html", target, code=2).out == ""
    assert "cannot write a web page" in cli("stats", "--html", study_path / "page.html", code=1).err
    assert cli("stats", "--json").json["traces"] == 0
