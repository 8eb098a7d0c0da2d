"""What each report prints by default fits a screen, and calls modes by name."""

import random
import re

import pytest

from annotator.model.reviews.review import Label
from annotator.store.taxonomies import load_catalog
from tests.support import store_review, store_trace

SILENT = ["silent:fabricated-result", "silent:error-misread", "silent:error-inside-success"]
MODES = [*SILENT, *(f"{group}.{number}" for group in (1, 2, 3) for number in (1, 2, 3)), "1.4", "1.5", "2.4"]
BRIEFS = [
    "agree",
    "agree --include-models",
    "agree --annotator p0 --annotator gpt",
    "stats",
    "stats --include-models",
    "stats --by collection",
    "stats --by agent --by outcome",
    "stats --judge gpt",
    "stats --judge gpt --assume-random",
    "status",
]
LISTINGS = [
    "adjudicate --list",
    "labels list",
    "taxonomy list",
    "taxonomy show silent",
    "taxonomy show error-misread",
]


def fill(db, people, traces):
    chance = random.Random(16)
    for number in range(traces):
        trace = store_trace(db, f"run-{number}", collection=f"system-{number % 7}")
        truth = [(1, SILENT[0]), *((chance.randrange(4), mode) for mode in chance.sample(MODES, 3))]
        for name in [*(f"p{at}" for at in range(people)), "gpt"]:
            marks = {mark for mark in truth if chance.random() < 0.7}
            store_review(db, trace, name, sorted(marks), kind="model" if name == "gpt" else "human")


def shown(cli, command):
    result = cli(*command.split())
    lines = (result.out + result.err).splitlines()
    said = "\n".join(line for line in lines if not line.startswith("    annotator "))
    assert not re.search(r"silent:\w", said), command
    return lines


def words(result):
    return " ".join(result.out.split())


@pytest.mark.parametrize(("people", "traces"), [(0, 0), (1, 1), (2, 14), (30, 6)])
def test_briefs_fit_a_screen_and_show_no_prefixed_code(cli, db, monkeypatch, people, traces):
    monkeypatch.setenv("COLUMNS", "80")
    fill(db, people, traces)
    commands = [each for each in BRIEFS if people or "gpt" not in each]
    if people > 1:
        cli("assign", *(f"new{at}" for at in range(people)), "--practice", "--round", "warm-up")
        commands += ["agree --round warm-up", "agree --round warm-up --annotator new0"]
    for command in commands:
        lines = shown(cli, command)
        assert len(lines) <= 24, "\n".join(lines)
        assert max(map(len, lines)) <= 80, command
        if people < 30:
            shown(cli, f"{command} --full")
            captions = re.findall(r"\\caption.*", cli(*command.split(), "--latex").out)
            assert not [each for each in captions if re.search(r"-\{\}-\w|--[a-z]", each)]
    for command in LISTINGS:
        shown(cli, command)


def test_stats_names_the_commonest_mode_and_counts_those_not_found(cli, db):
    for number in range(6):
        marks = [(1, "1.3")] * (number < 2) + [(2, "silent:error-misread")] * (number < 4)
        store_review(db, store_trace(db, f"run-{number}"), "ann", marks)
    said = words(cli("stats"))
    assert "What goes wrong most is Error misread, in 4 of 6 traces." in said
    assert said.index("67% (4/6)") < said.index("1.3 Step Repetition 33% (2/6)")
    assert "15 other modes were not found." in said


def test_two_cases_make_no_verdict(cli, db):
    for number in range(2):
        trace = store_trace(db, f"run-{number}")
        for name in ("ann", "bob"):
            store_review(db, trace, name, [(1, "1.3")])
    assert "No failure mode stands out yet" in words(cli("stats"))
    assert "too few cases to judge agreement" in (said := words(cli("agree")))
    assert "1.3 Step Repetition 2 ~1.00" in said


def test_a_brief_keeps_every_warning(cli, db):
    fill(db, 2, 14)
    store_review(db, store_trace(db, "part"), "p0", [(1, "1.3")], whole_trace=False)
    warnings, said = cli("stats", "--json").json["warnings"], words(cli("stats"))
    assert len(warnings) > 1
    assert all(warning.partition(":")[0] in said for warning in warnings)


def test_agree_names_a_marked_mode_that_nobody_rated_twice(cli, db):
    shared = store_trace(db, "shared")
    for name in ("ann", "bob"):
        store_review(db, shared, name, [(1, "1.3")])
    store_review(db, store_trace(db, "alone"), "ann", [(2, "silent:error-misread")])
    assert "so not compared: Error misread." in words(cli("agree"))


def answer(cli, *command):
    return " ".join(cli(*command).out.split())


def marked_by(db, traces, *marks, **fields):
    """Each of `marks` is one person's, on every trace."""
    for trace in traces:
        for number, own in enumerate(marks):
            store_review(db, trace, f"p{number}", own, **fields)


def fresh_traces(db, count, name="t"):
    return [store_trace(db, f"{name}{number}") for number in range(count)]


def test_a_mode_disputed_on_whole_traces_is_in_the_headline_of_agree(db, cli):
    for number, trace in enumerate(fresh_traces(db, 30)):
        shared = [(1, "2.2")] * (number % 3 > 0)
        marks = [[*shared, (None, "1.3")], shared]
        marked_by(db, [trace], *marks[:: 1 if number % 2 else -1])
    assert "reliable overall" not in (said := answer(cli, "agree"))
    assert "by trace, between" in said


def test_failures_that_everyone_names_differently_are_not_called_absent(db, cli):
    marked_by(db, fresh_traces(db, 4), [(1, "1.3")], [(1, "1.1")], [(1, "2.4")])
    assert "No failure mode has a majority" in (said := answer(cli, "stats"))
    assert "annotator adjudicate" in said


def test_the_headline_counts_no_tie_as_a_case(db, cli):
    marked_by(db, fresh_traces(db, 6), [(1, "1.3")], [])
    assert "agreed in 0 of 6 traces, and tied in 6 more" in (said := answer(cli, "stats"))
    assert "--agreed" not in said


def test_the_commonest_mode_goes_by_its_own_denominator(db, cli):
    marked_by(db, fresh_traces(db, 6), [(1, "1.3")], taxonomies=("mast@3",))
    marked_by(db, fresh_traces(db, 4, "u"), [(1, "silent:error-misread")])
    # A share of four tasks is rough, so it counts as 4 of 10.
    assert "most is 1.3 Step Repetition, in 6 of 10 traces" in answer(cli, "stats")
    marked_by(db, fresh_traces(db, 1, "v"), [(1, "silent:error-misread")])
    assert "most is Error misread, in 5 of 5 traces" in answer(cli, "stats")


def test_a_mode_that_awaits_its_recheck_does_not_lead_on_its_share(db, cli):
    marked_by(db, fresh_traces(db, 6), [(1, "1.3")])
    cli("taxonomy", "new", "Wrong price", "--definition", "It quotes a wrong price.")
    catalog = load_catalog(db)
    made = catalog.modes["ours:wrong-price"]
    keys = tuple(each.key for each in catalog.active)
    marked_by(db, fresh_traces(db, 5, "u"), [Label(made.code, made.taxonomy, 1)], taxonomies=keys)
    assert cli("stats", "--json").json["modes"][made.code]["prevalence"] == 1
    assert "most is 1.3 Step Repetition, in 6 of 11 traces" in answer(cli, "stats")
