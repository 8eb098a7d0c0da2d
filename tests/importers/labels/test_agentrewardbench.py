import csv
import json
from collections import Counter, defaultdict

import pytest

from annotator.store.reviews.reviews import load_reviews
from tests.support import SAMPLES

SAMPLE = SAMPLES / "labels" / "agentrewardbench.csv"
# Units, alpha and positive agreement, computed with the krippendorff package from the published file.
EXPECTED = {
    "success": (105, 0.75641, 0.846154),
    "side-effect": (106, 0.648333, 0.666667),
    "looping": (106, 0.771262, 0.849315),
}
OPTIMALITY = [[18, 5, 0, 0], [15, 11, 4, 0], [1, 4, 6, 6], [0, 2, 4, 29]]


@pytest.fixture
def published(corpus):
    return corpus / "labels" / "agentrewardbench_annotations.csv"


def figures(result):
    return result["units"], result["alpha"], result["positive_agreement"]


def test_the_published_file_gives_the_reference_figures(cli, published):
    assert cli("labels", "import", published, "--json").json["added"] == 1408
    result = cli("agree", "--json").json
    assert "H" in result["annotators"], "the file writes it with a space"
    for mode, expected in EXPECTED.items():
        assert figures(result["trace"][f"agentrewardbench:{mode}"]) == pytest.approx(expected, abs=1e-6)


def test_optimality_keeps_all_four_levels(cli, db, published):
    cli("labels", "import", published)
    levels = defaultdict(list)
    for review in load_reviews(db):
        if "agentrewardbench:suboptimal" not in review.unsure:
            severity = [label.severity for label in review.labels if label.mode.endswith("suboptimal")]
            levels[review.trace].append([["high"], ["medium"], ["low"], []].index(severity))
    expected = Counter()
    for a, row in enumerate(OPTIMALITY):
        for b, count in enumerate(row):
            expected[min(a, b), max(a, b)] += count
    assert Counter(tuple(sorted(pair)) for pair in levels.values() if len(pair) == 2) == expected


def test_the_same_items_as_a_plain_label_file(cli, published, tmp_path):
    rows = list(csv.DictReader(published.read_text().splitlines()))
    names = [f"{row['benchmark']} {row['model_name']} {row['task_id']}" for row in rows]
    stubs = [{"name": name, "steps": [{"agent": "a", "content": name}]} for name in sorted(set(names))]
    (tmp_path / "stubs.jsonl").write_text("\n".join(map(json.dumps, stubs)))
    lines = [
        f"{row['annotator_name']},{name},{'1.3' if row['trajectory_looping'] == 'Yes' else 'none'}"
        for row, name in zip(rows, names, strict=True)
    ]
    (tmp_path / "labels.csv").write_text("\n".join(["annotator,trace,mode", *lines]))
    cli("import", tmp_path / "stubs.jsonl")
    cli("labels", "import", tmp_path / "labels.csv")
    assert figures(cli("agree", "--json").json["trace"]["1.3"]) == pytest.approx(
        EXPECTED["looping"], abs=1e-6
    )


def test_placeholders_are_neither_exported_nor_assigned(cli, tmp_path):
    assert "2 placeholders" in cli("labels", "import", SAMPLE).err
    assert cli("labels", "import", SAMPLE, "--json").json["unchanged"] == 3
    assert [trace["success"] for trace in cli("traces", "--json").json] == [None, None]
    assert "nothing to export" in cli("export", "step-critic", "--out", tmp_path / "out", code=1).err
    assert "no traces to assign" in cli("assign", "a", "b", code=1).err


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("ann1,synthetic,shop.1,small,x,Successful,No,2. Suboptimal,No", "an earlier row"),
        ("ann3,synthetic,shop.1,small,x,Maybe,No,2. Suboptimal,No", "'Maybe'"),
        ("ann3,synthetic,,small,x,Successful,No,2. Suboptimal,No", "task_id is missing"),
    ],
)
def test_a_bad_row_stops_the_file(cli, db, tmp_path, row, message):
    (tmp_path / "bad.csv").write_text(SAMPLE.read_text() + row)
    assert message in cli("labels", "import", tmp_path / "bad.csv", code=1).err
    assert cli("traces", "--json").json == []


def test_optimality_has_its_ordinal_alpha(cli, published):
    cli("labels", "import", published)
    figure = cli("agree", "--json").json["grades"]["agentrewardbench:suboptimal"]
    assert (figure["units"], figure["alpha"]) == (105, pytest.approx(0.825888, abs=1e-5))
