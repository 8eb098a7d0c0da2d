"""A document's charts as files, to put in a paper."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from annotator.model.text import first_few
from annotator.reports.render.charts import Chart
from annotator.reports.render.document import Document
from annotator.reports.render.drawing import chart_file
from annotator.store.writing import write_whole

_LONGEST_NAME = 60


def write_charts(
    document: Document, report: str, folder: Path, format: str, warn: Callable[[str], None]
) -> list[Path]:
    """Each file is named after the report and the chart's title, which is left for a caption to give."""
    paths, names, missing = [], Counter[str](), set[str]()
    for chart in (
        each for section in document.sections for each in section.blocks if isinstance(each, Chart)
    ):
        name = "-".join(re.findall(r"\w+", f"{report} {chart.title}".lower()))[:_LONGEST_NAME]
        names[name] += 1
        paths.append(folder / f"{name}{f'-{names[name]}' * (names[name] > 1)}.{format}")
        content, lacking = chart_file(chart, format)
        write_whole(paths[-1], content, "charts", paths[-1].name, "a chart", lambda _: True)
        missing |= lacking
    if missing:
        warn(
            f"the charts' font lacks {first_few(sorted(missing), 8)}, so boxes stand in their place;"
            " SVG keeps text as text, for any font"
        )
    if not paths:
        warn("this report has no chart to write")
    return paths
