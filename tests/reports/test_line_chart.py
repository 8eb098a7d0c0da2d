from annotator.reports.render.charts import Axis, Guide, Line, LineChart, Mark, is_empty
from annotator.reports.render.drawing import chart_svg


def test_a_line_chart_names_its_parts_as_plain_text():
    chart = LineChart(
        "Calibration",
        Axis("Score", limits=(0, 1), guides=[Guide(0.6, "Trigger")]),
        Axis("Failed", percent=True, limits=(0, 1)),
        [Line("<b>$raw$", [(0.1, 0.2), (0.9, 0.7)], dots=True), Line("_scaled", [(0, 0), (1, 1)])],
        [Mark("Bins", 0.1, 0.2, y_interval=(0.1, 0.3)), Mark("Bins", 0.9, 0.7, x_interval=(0.8, 1))],
        diagonal="Perfect",
    )
    svg = chart_svg(chart, "one")
    for text in ("Score", "Trigger", "100%", "&lt;b&gt;$raw$", "_scaled", "Bins", "Perfect"):
        assert svg.count(f">{text}</text>") == 1
    assert not is_empty(chart)
    assert is_empty(LineChart("Nothing", chart.x, chart.y, [Line("a", [])]))
