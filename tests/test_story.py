"""From first notes to a paper's tables, by the keys and commands that a team would use.

The traces are synthetic. In every third, the courier's last step names the wrong depot.
"""

import csv
import io

import pytest

from annotator import Study
from annotator.store.traces.listing import find_trace
from annotator.tui.views.adjudicate import AdjudicateView
from tests.support import store_trace
from tests.tui.driving import drive

DEPOT = "ours:wrong-depot"
LAST = "G"


def steps(number):
    answer = f"Parcel {number} is at the north depot." if number % 3 == 0 else f"It left on day {number}."
    return [f"Where is parcel {number}?", f"Looking up record {number}.", answer]


@pytest.fixture
def study(db):
    for number in range(12):
        phase, system = "first" if number < 6 else "second", ("solo", "team")[number % 2]
        store_trace(db, f"run-{number}", steps(number), system=system, metadata={"phase": phase})
    with Study(db.path) as opened:
        yield opened


def label(db, study, who, keys_for, **narrowing):
    """Go through someone's whole queue. `keys_for` is given each trace's number."""
    session = study.session(who, **narrowing)
    numbers = [int(each.name.removeprefix("run-")) for each in session.queue.walk(None, 1)]
    return drive(db, *map(keys_for, numbers), session=session)


def shares(cli, *options):
    return {
        mode: (each["count"], each["known"])
        for mode, each in cli("stats", "--json", *options).json["modes"].items()
    }


def test_from_first_notes_to_the_tables(db, study, cli, tmp_path):
    # Ann takes free notes, and passes over the failure in run-3.
    notes = {0: "mnames the wrong depot<enter>", 1: "mvague about the day<enter>"}
    label(db, study, "ann", lambda number: f"{LAST}{notes.get(number, '')}c", where="phase=first")

    # Her note becomes a mode, which has no figure until she has looked for it. Its likeliest case is first.
    drive(db, "Btwrong depot<enter>Names a depot that no record gave.<enter>n")
    assert cli("stats", "--json").json["modes"][DEPOT]["prevalence"] is None
    first, _ = drive(db, "", "51cccccc", session=study.recheck_session())
    assert first.split()[0] == "run-3"
    assert shares(cli)[DEPOT] == (2, 6)
    hits = cli("find", "--mode", "wrong depot", "--json").json
    assert [(each["name"], each["step"]) for each in hits] == [("run-0", 2), ("run-3", 2)]

    # Bob practises, finds one of the two, and is told why he should have. No figure moves.
    before = cli("stats", "--json").out
    cli("assign", "bob", "--practice")
    session = study.session("bob")
    names = [each.name for each in session.queue.walk(None, 1)]
    keys = [burst for name in names for burst in (f"{LAST}{'51' * (name == 'run-3')}c", "c")]
    feedback = dict(zip(names, drive(db, *keys, session=session)[::2], strict=True))
    assert "Missed: Wrong depot, on step 2" in feedback["run-0"]
    assert "names the wrong depot" in feedback["run-0"]
    [score] = cli("agree", "--round", "practice", "--json").json["trainees"]
    assert (score["modes"][DEPOT]["found"], score["modes"][DEPOT]["missed"]) == (1, 1)
    assert cli("stats", "--json").out == before

    # A round, blind. Cy misses run-6. On run-9 Bob and Cy see a cause, which Ann does not.
    cli(
        "assign",
        "ann",
        "bob",
        "cy",
        "--round",
        "main",
        "--overlap",
        "100%",
        "--raters",
        3,
        "--where",
        "phase=second",
    )
    cause = "j26G51<k<enter>"
    work = {"ann": {6: "G51", 9: "G51"}, "bob": {6: "G51", 9: cause}, "cy": {7: "G13", 9: cause}}
    for who in ("ann", "bob"):
        label(db, study, who, lambda number, who=who: f"{work[who].get(number, LAST)}c")
    seen_by_cy = cli("find", "--mode", DEPOT, "--as", "cy", "--where", "phase=second", "--json")
    assert seen_by_cy.json == []
    label(db, study, "cy", lambda number: f"{work['cy'].get(number, LAST)}c")
    assert cli("status", "--json").json["codebook"]["traces_since"] == 6

    # The lead sides with Cy on run-7 against the majority, and accepts the other two in bulk.
    with Study(db.path, actor="lead") as lead:
        session, cases, _ = lead.adjudicate_session(mode="1.3")
        drive(db, "c", session=session, view=lambda shell: AdjudicateView(shell, cases))
    assert cli("adjudicate", "--as", "lead", "--accept-majorities", "--json").json["accepted"] == 2
    rulings = {each["name"]: (each["side"], each["in_bulk"]) for each in cli("adjudicate", "--json").json}
    assert rulings["run-7"] == ("cy", False)
    assert rulings["run-6"][1] is rulings["run-9"][1] is True

    # The tables.
    figures = shares(cli, "--round", "main")
    assert (figures[DEPOT], figures["1.3"], figures["2.6"]) == ((2, 6), (1, 6), (1, 6))
    stats = cli("stats", "--json", "--by", "system", "--charts", tmp_path, "--chart-format", "svg").json
    by_system = {each["name"]: each["modes"][DEPOT]["count"] for each in stats["by"]["system"]}
    assert by_system == {"solo": 2, "team": 2}
    assert stats["leads"] == [{"cause": "2.6", "mode": DEPOT, "links": 1}]
    assert "Wrong depot" in (tmp_path / "stats-modes-by-system.svg").read_text()
    assert "Wrong depot" in cli("show", "run-9", "--steps", "1..2", "--latex").out
    rows = csv.DictReader(io.StringIO(cli("labels", "list", "--wide", "--csv", "--trace", "run-6").out))
    last = list(rows)[-1]
    assert [last[who] for who in ("ann", "bob", "cy")] == [DEPOT, DEPOT, "clean"]
    [entry] = cli("taxonomy", "guide", "ours", "--json").json["modes"]
    assert find_trace(db, entry["examples"][0]["trace"]).name in ("run-0", "run-9")
    assert cli("check", "--json").json["faults"] == []
