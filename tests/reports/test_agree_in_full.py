import re

import krippendorff
import pytest

from annotator.model.reviews.review import Intervention, Label, RootCause
from annotator.model.taxonomies.taxonomy import bundled_taxonomy
from annotator.model.traces.step_ranges import ranges_of
from tests.reports.test_agree import package_alpha
from tests.support import store_review, store_trace
from tests.workflows.test_taxonomies import V1, V2


def words(result):
    return " ".join(result.out.split())


@pytest.fixture
def study(db):
    """Synthetic: on 12 of 16 traces c says 3.3 for 3.2, and on half of those tags 1.3 one step late."""
    with db.write():
        for number in range(16):
            trace, odd = store_trace(db, f"t{number}", 6), number < 12
            for name in "ab":
                store_review(db, trace, name, [(0, "3.2"), (2, "1.3")], root_cause=RootCause(2))
            late = 2 + (number < 12 and number % 2)
            store_review(
                db, trace, "c", [(0, "3.3" if odd else "3.2"), (late, "1.3")], root_cause=RootCause(late)
            )


def test_it_finds_who_and_what_differs(study, cli):
    report = cli("agree", "--json", "--within", 3).json
    assert report["confusions"]["step"] == [{"modes": ["3.2", "3.3"], "count": 24}]
    assert report["categories"]["step"]["3"]["alpha"] == 1
    assert report["by_annotator"]["step"]["c"] == {
        "marks": 32,
        "marked_alone": 18,
        "missed_alone": 18,
        "alpha_without": 1,
    }
    assert {k: each["matches"] for k, each in report["within"]["1.3"].items()} == {"0": 36, "1": 48, "3": 48}
    assert report["root_cause"]["step"]["within"] == pytest.approx({"0": 36 / 48, "1": 1, "3": 1})
    pair = report["pairs"]["step"][1]
    table = [pair["modes"]["3.2"][key] for key in ("both", "first_only", "second_only", "neither")]
    assert (pair["annotators"], table) == (["a", "c"], [4, 12, 0, 80])


def test_the_default_view_fits_and_says_what_to_do(study, cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    result = cli("agree")
    assert sum(line.startswith("──") for line in result.out.splitlines()) == 1
    assert "Mode Cases Alpha 95% interval Reading" in words(result)
    assert "annotator adjudicate --mode 3.3" in words(result)
    for sentence in (
        "c differs most",
        "confused: 3.2 No or Incomplete Verification and 3.3 Incorrect Verification",
        "the tag goes: 1.3 Step Repetition.",
    ):
        assert sentence in words(cli("agree", "--full"))


def test_the_page_has_charts_disputes_and_methods(study, cli, tmp_path):
    cli("agree", "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    for text in (
        "Agreement on each mode",
        "Modes confused",
        "Prevalence",
        "t1 says thing 3",
        "3 annotators (a, b, c)",
    ):
        assert text in page


def test_label_sets_from_stored_reviews(db, cli):
    """nltk gives 0.47605 for these."""
    trace = store_trace(db, steps=8)
    rows = {
        "a": ["1.3", "1.3 1.5", "", "3.2", "2.6 3.1", "", "1.1 2.3", None],
        "b": ["1.3", "1.3", "", "3.3", "2.6 3.2", "2.2", "1.1 2.3", "2.4"],
        "c": ["1.3", None, "", "3.2 3.3", None, "", "1.1", None],
    }
    for name, row in rows.items():
        looked = {step: modes.split() for step, modes in enumerate(row) if modes is not None}
        marks = [(step, mode) for step, modes in looked.items() for mode in modes]
        store_review(db, trace, name, marks, covered=ranges_of(looked), taxonomies=("mast@3",))
    assert cli("agree", "--json").json["label_sets"]["step"]["alpha"] == pytest.approx(0.47605, abs=1e-5)


def test_marking_every_mode_that_was_judged_is_still_a_label_set(db, cli):
    others = tuple(mode.code for mode in bundled_taxonomy("mast").modes if mode.code != "1.3")
    trace = store_trace(db)
    for name, steps in {"a": [0, 1], "b": [0]}.items():
        store_review(
            db, trace, name, [(step, "1.3") for step in steps], taxonomies=("mast@3",), unsure=others
        )
    report = cli("agree", "--json").json
    expected = package_alpha([[1, 1], [1, 0], [0, 0], [0, 0]])
    assert report["label_sets"]["step"]["alpha"] == report["categories"]["step"]["1"]["alpha"] == expected


def test_severity_keeps_the_order_of_its_scale(db, cli):
    trace, scale = store_trace(db, steps=5), ("low", "medium", "high")
    rows = [[2, 0, 1, 2, 0], [2, 1, 1, 1, 0]]
    for name, row in zip("ab", rows, strict=True):
        labels = [Label("1.3", "mast@3", step, severity=scale[rank]) for step, rank in enumerate(row)]
        store_review(db, trace, name, [*labels, Label("2.6", "mast@3", 0, severity="low")])
    expected = krippendorff.alpha(rows, level_of_measurement="ordinal")
    assert cli("agree", "--json").json["severity"]["alpha"] == pytest.approx(expected)


def test_a_review_counts_in_its_own_round(db, cli):
    trace = store_trace(db)
    for round_name, steps in {"pilot": (0, 1), "main": (1, 1)}.items():
        for name, step in zip("ab", steps, strict=True):
            store_review(db, trace, name, [(step, "1.3")], round=round_name)
    first = package_alpha([[1, 0], [0, 1], [0, 0], [0, 0]])
    report = cli("agree", "--json").json
    pilot, main = report["rounds"]
    assert (pilot["round"], pilot["step"]["1.3"]["alpha"], report["step"]["1.3"]["alpha"]) == (
        "pilot",
        first,
        1,
    )
    assert 1 - main["change"]["step"]["1.3"] == first
    assert cli("agree", "--json", "--round", "pilot").json["step"]["1.3"]["alpha"] == first
    assert "From round pilot to main, alpha rose for 1 mode" in words(cli("agree", "--full"))
    assert "are: main, pilot" in cli("agree", "--round", "third", code=1).err


def test_methods_name_both_versions_of_a_taxonomy_and_the_mapping(db, cli, tmp_path):
    trace = store_trace(db)
    for version, (text, mode) in enumerate([(V1, "team:stale"), (V2, "team:wasted")], 1):
        (tmp_path / "team.toml").write_text(text, encoding="utf-8")
        cli("taxonomy", "add", tmp_path / "team.toml")
        key = f"team@{version}"
        store_review(db, trace, f"ann{version}", [Label(mode, key, 1)], taxonomies=(key,))
    methods = words(cli("agree", "--full")).split("Methods")[1]
    for text in ("(version 1)", "(version 2)", "team:stale as team:wasted"):
        assert text in methods
    assert "team:stale" not in cli("agree", "--json").json["step"]


def test_methods_claim_no_blindness_for_imported_labels(db, cli):
    trace = store_trace(db)
    for name in "ab":
        store_review(db, trace, name, [(0, "1.3")], selection="imported", source="A paper")
    store_review(db, trace, "judge", kind="model")
    methods = words(cli("agree", "--full")).split("Methods")[1]
    assert "made blind" not in methods
    for text in (
        "All reviews were imported",
        "A paper",
        "MAST (version 3)",
        "1 review by a model",
        "No mode has an",
    ):
        assert text in methods


@pytest.mark.parametrize("option", ["--full", "--csv", "--markdown", "--latex", "--json"])
def test_clean_reviews_alone_give_no_nan(db, cli, option):
    trace = store_trace(db)
    for name in "abc":
        store_review(db, trace, name)
    assert "nan" not in cli("agree", option).out.lower().split()


def test_pooling_published_labels_is_said_with_a_way_out(db, cli):
    trace = store_trace(db)
    for name in ("a", "b c"):
        store_review(db, trace, name, [(1, "1.3")])
    store_review(db, store_trace(db, "apart"), "elsewhere", source="Another paper")
    assert "pool" not in cli("agree").out
    store_review(db, trace, "paper", [(2, "1.3")], source="A paper")
    way_out = "(published: paper). To leave them out, use: --annotator a --annotator 'b c'"
    assert way_out in words(cli("agree"))
    assert way_out in words(cli("agree", "--full"))
    assert way_out in cli("agree", "--json").err
    alone = cli("agree", "--json", "--annotator", "a", "--annotator", "b c")
    assert (alone.err, alone.json["step"]["1.3"]["alpha"]) == ("", 1)
    assert "a has nobody to be compared with" in words(
        cli("agree", "--annotator", "a", "--annotator", "paper")
    )


def test_a_row_without_alpha_has_a_reason(db, cli):
    trace = store_trace(db)
    for name in "ab":
        store_review(db, trace, name, [Intervention(1, "rollback", outcome="recovered")])
    assert "No alpha for intervention outcome (no variation: every rating is the same)" in words(
        cli("agree", "--full")
    )


def test_each_interval_stands_by_its_own_alpha(db, cli, monkeypatch):
    with db.write():
        for number in range(40):
            trace = store_trace(db, f"t{number}")
            store_review(db, trace, "a", [(1, "1.3")] * (number < 24))
            store_review(db, trace, "b", [(1 + number % 2, "1.3")] * (2 < number < 26))
    monkeypatch.setenv("COLUMNS", "80")
    report = cli("agree", "--json").json
    figures = (report[level]["1.3"] for level in ("step", "trace"))
    cells = ["{:.2f} {:.2f} to {:.2f}".format(each["alpha"], *each["interval"]) for each in figures]
    assert f"1.3 Step Repetition 26 {cells[0]} weak" in words(cli("agree"))
    monkeypatch.setenv("COLUMNS", "120")
    assert all(
        f"1.3 Step Repetition {each}" in re.sub(" [━╸]+", "", words(cli("agree", "--full"))) for each in cells
    )


def test_an_alpha_that_rests_on_a_lone_tag_is_explained(db, cli):
    for number in range(10):
        trace = store_trace(db, f"t{number}", 10)
        store_review(db, trace, "a", [(3, "1.3")] * (number == 0))
        store_review(db, trace, "b")
    text = words(cli("agree", "--full"))
    assert "the same answer on 99 of 100 steps. 1 step was marked" in text
    assert "beyond chance" in text


def test_an_unknown_round_or_breakdown_is_refused_in_plain_words(db, cli):
    trace = store_trace(db)
    store_review(db, trace, "a")
    assert cli("agree", "--round", 9, code=1).err.endswith("they were made without --round\n")
    store_review(db, trace, "a", round="1")
    assert cli("agree", "--round", 9, code=1).err.endswith("their rounds are: 1\n")
    assert cli("stats", "--by", "typo", code=2).err.startswith("error: --by typo: no trace has that key")
