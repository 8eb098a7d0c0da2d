import io
import random
import tempfile
from pathlib import Path

import krippendorff
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console
from scipy.special import stdtrit

from annotator.model.reviews.review import Intervention, Label, RootCause
from annotator.model.traces.step_ranges import ranges_of
from annotator.reports.registry import report as measured
from annotator.reports.render.document import Bar, Document, Interval, Number, Section, Table
from annotator.reports.render.terminal import print_document
from annotator.store.database import Database
from tests.support import store_review, store_trace

MODES = ("1.3", "2.6", "silent:fabricated-result")
PEOPLE = ("a", "b", "c")


def package_alpha(units):
    """`units` has a row per unit and a column per rater."""
    paired = np.array([unit for unit in units if np.isfinite(unit).sum() > 1], float)
    if len(np.unique(paired[np.isfinite(paired)])) < 2:
        return None
    return pytest.approx(krippendorff.alpha(paired.T, level_of_measurement="nominal"), abs=1e-9)


def store_random_review(db, chance, trace, name):
    """Returns what it should count as: a rating by (mode, step), where the step None is the trace."""
    steps = range(len(trace.steps))
    covered = [step for step in steps if chance.random() < 0.8]
    whole, silent = chance.random() < 0.7, chance.random() < 0.7
    labels, truth = [], {}
    for mode in MODES if silent else MODES[:2]:
        truth |= {(mode, step): 0 for step in covered + [None] * whole}
        if chance.random() < 0.15:
            labels.append(Label(mode, "mast@3"))
            truth |= {(mode, step): np.nan for step in steps} | {(mode, None): 1}
        for _ in range(chance.randrange(3)):
            first, last = sorted(chance.choices(steps, k=2))
            labels.append(Label(mode, "mast@3", first, last))
            truth |= {(mode, step): 1 for step in [*range(first, last + 1), None]}
    fields = {
        "covered": ranges_of(covered),
        "whole_trace": whole,
        "taxonomies": ("mast@3", "silent@1") if silent else ("mast@3",),
    }
    spoiler = chance.choice(
        [{}] * 8 + [{"status": "draft"}, {"kind": "model"}, {"revealed": True}, {"role": "adjudication"}]
    )
    store_review(db, trace, name, labels, **fields, **spoiler)
    if not spoiler and chance.random() < 0.3:
        store_review(db, trace, name, [(0, "2.6")], revealed=True)
    return {} if spoiler else truth


@settings(max_examples=25)
@given(st.integers(0, 10_000))
def test_a_stored_study_gives_what_the_package_gives(seed):
    chance = random.Random(seed)
    units = {(level, mode): [] for level in ("step", "trace") for mode in MODES}
    with tempfile.TemporaryDirectory() as folder, Database(Path(folder, "s.db"), create=True) as db:
        with db.write():
            for number in range(chance.randint(1, 8)):
                trace = store_trace(db, f"t{number}", chance.randint(1, 6))
                truths = [
                    store_random_review(db, chance, trace, name) if chance.random() < 0.85 else {}
                    for name in PEOPLE
                ]
                for mode in MODES:
                    for step in [*range(len(trace.steps)), None]:
                        unit = [truth.get((mode, step), np.nan) for truth in truths]
                        units["trace" if step is None else "step", mode].append(unit)
        report = measured("agree", db).as_json()
    for (level, mode), rated in units.items():
        assert report[level][mode]["alpha"] == package_alpha(rated)
        assert report[level][mode]["units"] == sum(np.isfinite(unit).sum() > 1 for unit in rated)


def test_runs_of_one_task_are_left_out_together(db, cli):
    chance, tasks = random.Random(1), [[] for _ in range(12)]
    with db.write():
        for number in range(24):
            trace = store_trace(db, f"t{number}", 3, task_id=f"task-{number % 12}")
            marked = [0, int(chance.random() < 0.3)]
            for name, step in zip("ab", marked, strict=True):
                store_review(db, trace, name, [(step, "1.3")])
            tasks[number % 12] += [[float(step == each) for each in marked] for step in range(3)]

    def without(task):
        units = [unit for number, rated in enumerate(tasks) if number != task for unit in rated]
        return krippendorff.alpha(np.transpose(units), level_of_measurement="nominal")

    left_out = np.array([without(task) for task in range(12)])
    margin = stdtrit(11, 0.975) * np.sqrt(11 / 12 * ((left_out - left_out.mean()) ** 2).sum())
    figure = cli("agree", "--json").json["step"]["1.3"]
    assert figure["interval"] == pytest.approx([without(None) - margin, min(without(None) + margin, 1)])
    assert (figure["traces"], figure["cases"], figure["rough"]) == (24, 12, True)
    assert "~" in cli("agree", "--full").out.split("Pos. is")[0]


def test_root_causes_pair_with_a_published_review(db, cli):
    published = {"covered": (), "whole_trace": False, "taxonomies": (), "source": "a paper"}
    for number, (ours, theirs, agent) in enumerate([(0, 0, "Planner"), (1, 3, "coder"), (2, 1, "coder")]):
        trace = store_trace(db, f"t{number}")
        store_review(db, trace, "a", root_cause=RootCause(ours))
        store_review(db, trace, "paper", root_cause=RootCause(theirs, agent), **published)
    trace = store_trace(db, "no root cause from a")
    store_review(db, trace, "a")
    store_review(db, trace, "other paper", root_cause=RootCause(0), **published)
    report = cli("agree", "--json").json
    assert report["annotators"] == ["a", "paper"]
    assert report["root_cause"]["step"]["alpha"] == package_alpha([[0, 0], [1, 3], [2, 1]])
    assert report["root_cause"]["agent"]["alpha"] == package_alpha([[0, 0], [1, 1], [0, 1]])
    assert report["step"]["1.3"]["units"] == 0
    assert "Nothing to compare yet for: other paper." in cli("agree").out


def test_outcomes_count_only_where_two_people_judged_one(db, cli):
    trace = store_trace(db, steps=5)
    for name, outcomes in {
        "a": ["recovered", "disrupted", "disrupted", "recovered"],
        "b": ["recovered", "disrupted", "unclear", None],
    }.items():
        marks = [Intervention(step, "append", outcome) for step, outcome in enumerate(outcomes)]
        store_review(db, trace, name, [*marks, Intervention(4, "append", proposed=True)])
    figure = cli("agree", "--json").json["intervention"]["outcome"]
    assert (figure["units"], figure["alpha"]) == (3, package_alpha([[0, 0], [1, 1], [1, 2]]))


def test_it_counts_what_it_left_out(db, cli):
    trace = store_trace(db)
    store_review(db, trace, "a", [(0, "1.3")])
    store_review(db, trace, "a", [(1, "1.3")], round="second")
    store_review(db, trace, "b", [(1, "1.3")])
    store_review(db, trace, "c", status="draft")
    store_review(db, trace, "d", status="skipped")
    store_review(db, trace, "e", status="draft")
    store_review(db, trace, "e", revealed=True)
    store_review(db, trace, "judge", kind="model")
    store_review(db, trace, "lead", role="adjudication")
    report = cli("agree", "--json").json
    assert (report["annotators"], report["step"]["1.3"]["alpha"]) == (["a", "b"], 1)
    causes = ["drafts", "skipped", "models", "not_blind", "superseded"]
    assert report["left_out"] == dict.fromkeys(causes, 1)


@pytest.mark.parametrize("reviewed", [False, True])
def test_nothing_to_compare_is_not_an_error(db, cli, reviewed):
    if reviewed:
        store_review(db, store_trace(db), "a", [(0, "1.3")])
    report = cli("agree", "--json").json
    assert (report["annotators"], report["models"], len(report["step"])) == ([], {}, 17)
    for figure in [*report["step"].values(), *report["trace"].values(), *report["root_cause"].values()]:
        assert (figure["alpha"], figure["units"], figure["reason"]) == (None, 0, "no unit was rated twice")
    assert "needs two people" in cli("agree").out


def test_choosing_annotators_and_a_collection(db, cli):
    for collection in ("first", "second"):
        trace = store_trace(db, collection, collection=collection)
        for name, step in zip(PEOPLE, (0, 0, 1), strict=True):
            store_review(db, trace, name, [(step, "1.3")])
    report = cli("agree", "--json", "--annotator", "a", "--annotator", "b", "--collection", "first").json
    assert (report["step"]["1.3"]["alpha"], report["step"]["1.3"]["units"]) == (1, 4)
    assert "a, b, c" in cli("agree", "--annotator", "z", code=1).err
    assert "first, second" in cli("agree", "--collection", "third", code=1).err


def test_agree_creates_no_study(cli, study_path):
    assert "no such study" in cli("agree", code=1).err
    assert not study_path.exists()


@pytest.mark.parametrize("width", [60, 80, 140])
def test_the_terminal_keeps_text_and_numbers_whole(width):
    hostile = "[bold]:smile:\x1b[2J"
    row = [hostile, "long name " * 5, Number(-0.001), Bar(0.5), Interval((-0.123, 0.9), rough=True), 1234567]
    table = Table(["Group", "[/x]", "Alpha", "", "Interval", "Units"], [row], grouped=True)
    screen = io.StringIO()
    print_document(Document(hostile, [Section([hostile, table], hostile)]), Console(file=screen, width=width))
    shown = screen.getvalue()
    assert shown.count("[bold]:smile:␛[2J") == 4
    assert all(text in shown for text in ("[/x]", " 0.00", "~-0.12 to 0.90", "1,234,567"))
    assert ("━━━━━" in shown) == (width >= 80)
    assert max(map(len, shown.splitlines())) <= width


def test_the_report_says_why_a_mode_has_no_row(db, cli):
    trace = store_trace(db)
    store_review(db, trace, "a", [(None, "1.3")], taxonomies=("mast@3",))
    store_review(db, trace, "b", [(2, "1.3")])
    text = " ".join(cli("agree", "--full").out.split())
    assert "second rating: 1.3 Step Repetition by step." in text
    assert "no alpha: 1.1 Disobey Task Specification, 1.2 Disobey Role Specification, 1.4" in text
    assert "rated twice for Error inside a success" in text
