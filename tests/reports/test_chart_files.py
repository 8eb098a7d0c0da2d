import re

import pytest
from PIL import Image

from annotator import Study, UsageError
from annotator.reports.render.chart_files import write_charts
from annotator.reports.render.charts import Estimate, IntervalChart
from annotator.reports.render.document import Document, Section
from tests.support import store_review, store_trace

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def written(folder, format, label, copies=1):
    said, chart = [], IntervalChart("../Shares: a/b", "Share", [Estimate(label, 0.5, (0.2, 0.7))])
    return write_charts(Document("", [Section([chart] * copies)]), "stats", folder, format, said.append), said


@pytest.mark.parametrize("format", ["pdf", "svg", "png"])
def test_a_file_is_the_same_whenever_it_is_made(tmp_path, monkeypatch, format):
    contents = set()
    for time in ("0", "1000000000"):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", time)
        [path], said = written(tmp_path, format, r"$\frac{$ costs $5")
        contents.add(path.read_bytes())
    assert (len(contents), path, said) == (1, tmp_path / f"stats-shares-a-b.{format}", [])


def test_files_are_ready_to_print(tmp_path):
    [pdf], [svg], [png] = (written(tmp_path, format, "$a_b$")[0] for format in ("pdf", "svg", "png"))
    assert b"/FontFile2" in pdf.read_bytes()
    assert b"/Type3" not in pdf.read_bytes()
    assert ">$a_b$</text>" in svg.read_text(encoding="utf-8")
    with Image.open(png) as image:
        assert image.getpixel((0, 0)) == (255, 255, 255, 255)
        assert (round(image.info["dpi"][0]), image.width / 300 < 4.5) == (300, True)


def test_missing_glyphs_give_one_warning_and_no_name_is_used_twice(tmp_path):
    paths, [warning] = written(tmp_path, "pdf", "中文 é", copies=2)
    assert [path.name for path in paths] == ["stats-shares-a-b.pdf", "stats-shares-a-b-2.pdf"]
    assert re.findall(r"[^ -~]", warning) == ["中", "文"]
    assert written(tmp_path, "svg", "中文")[1] == []


def test_the_command_and_python_write_the_same_files(db, cli, tmp_path):
    assert "no chart" in cli("stats", "--charts", tmp_path / "none").err
    for system in "AB":
        store_review(db, store_trace(db, system, system=system), "ann", [(1, "1.3")])
    cli("stats", "--by", "system", "--csv", "--charts", tmp_path / "a", "--chart-format", "svg")
    with Study(db.path) as study:
        paths = study.charts("stats", tmp_path / "b", format="svg", by="system")
        with pytest.raises(UsageError):
            study.charts("stats", tmp_path / "b", format="gif")
    assert "stats-modes-by-system.svg" in [path.name for path in paths]
    assert {path.name: path.read_bytes() for path in paths} == {
        path.name: path.read_bytes() for path in (tmp_path / "a").iterdir()
    }
    cli("stats", "--chart-format", "svg", code=2)
    assert "cannot write a chart" in cli("stats", "--charts", db.path, code=1).err
