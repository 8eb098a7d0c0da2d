from collections import Counter
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotator.model.reviews.history import SETTINGS
from annotator.model.reviews.review import Note
from annotator.model.taxonomies.catalog import Catalog
from annotator.queries.rounds import owner_of
from annotator.reports.status.measure import shared_by_pair
from annotator.store.database import Database
from annotator.store.records import load_history
from annotator.store.reviews.names import RENAMED
from annotator.store.reviews.reviews import load_reviews
from annotator.store.settings import change_settings, settings_under
from annotator.store.taxonomies import load_catalog, save_in_force
from annotator.workflows.labelling.queues import queue_for
from annotator.workflows.team.assign_plan import split
from tests.support import make_trace, store_review, store_trace


@pytest.fixture
def traces(db):
    with db.write():
        made = [store_trace(db, f"run-{n}", success=n < 10, metadata={"level": n % 2}) for n in range(30)]
    return {trace.id: trace for trace in made}


def plain(count):
    return {f"t{number}": "" for number in range(count)}


def spread(values):
    values = list(values)
    return max(values) - min(values)


@given(st.integers(2, 9), st.integers(2, 5), st.integers(1, 90), st.floats(0, 1), st.integers(0, 99))
def test_loads_and_pairs_are_even(people, raters, size, share, seed):
    names, raters, shared = list("abcdefghi"[:people]), min(raters, people), int(size * share)
    queues = split(plain(100), names, size=size, shared=shared, raters=raters, seed=seed)
    times = Counter(trace for queue in queues.values() for trace in set(queue))
    assert Counter(times.values()) == Counter({1: size - shared, raters: shared})
    assert spread(map(len, queues.values())) <= 1
    pairs = shared_by_pair(queues)
    assert spread(pairs[pair] for pair in combinations(names, 2)) <= (1 if raters == 2 else 3)


def test_a_stratified_sample_is_proportional_and_gives_every_trace_the_same_chance():
    strata = {f"t{number}": "rare" if number < 3 else "common" for number in range(20)}
    chosen = Counter()
    for seed in range(600):
        [queue] = split(strata, ["a"], size=5, shared=0, raters=2, seed=seed).values()
        assert sum(strata[trace] == "rare" for trace in queue) in (0, 1)
        chosen.update(queue)
    # Binomial(600, 1/4) has mean 150 and standard deviation 10.6.
    assert all(110 < chosen[trace] < 190 for trace in strata)


def test_shared_traces_come_early_but_mixed_with_the_rest():
    queues = split(plain(300), ["a", "b", "c"], size=300, shared=60, raters=2, seed=0)
    places = [at for at, trace in enumerate(queues["a"]) if trace in queues["b"] + queues["c"]]
    assert len(places) == 40
    assert 55 < max(places) < 100, "of 120"


def test_the_order_of_import_and_of_names_makes_no_difference(cli, traces, tmp_path):
    with Database(tmp_path / "other.db", create=True) as other, other.write():
        for trace in reversed(traces.values()):
            store_trace(other, trace.name, success=trace.success)
    options = ("--stratify", "outcome", "--sample", 12, "--json")
    queues = cli("assign", "a", "b", "c", *options).json["queues"]
    assert cli("assign", "c", "a", "b", *options, "--db", other.path).json["queues"] == queues
    assert sum(traces[trace].success for trace in {t for queue in queues.values() for t in queue}) == 4
    assert (
        cli("assign", "a", "b", "c", *options, "--seed", 1, "--round", 2, "--again", 1).json["queues"]
        != queues
    )


def test_a_sample_is_stratified_by_a_nested_key_as_where_names_it(cli, db):
    for number in range(20):
        store_trace(db, f"t{number}", metadata={"config": {"size": "large" if number < 5 else "small"}})
    large = {each["id"] for each in cli("traces", "--where", "config.size=large", "--json").json}
    queue = cli("assign", "a", "--sample", 8, "--stratify", "config.size", "--json").json["queues"]["a"]
    assert (len(large), len(large.intersection(queue))) == (5, 2)


def test_rounds(cli, db, traces):
    def taken(*options):
        queues = cli("assign", "a", "b", *options, "--json").json["queues"]
        return {*queues["a"], *queues["b"]}

    first = taken("--sample", 10, "--overlap", "0.2", "--stratify", "level")
    history = load_history(db, SETTINGS)
    assert taken("--sample", 10, "--overlap", "20%", "--stratify", "level") == first
    assert "--sample 10" in cli("assign", "a", "b", code=1).err
    assert load_history(db, SETTINGS) == history
    assert taken("--round", "main") == traces.keys() - first
    assert "--again" in cli("assign", "a", "b", "--round", "third", code=1).err
    assert taken("--round", "third", "--again", "1") == first


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("", 2, "name the people"),
        ("a A", 2, "named twice"),
        ("a,b", 2, "comma"),
        ("a b --overlap 1", 2, "100%"),
        ("a b --overlap 1.5", 2, "should be a share"),
        ("a b --overlap 31", 1, "more than"),
        ("a b --sample 31", 1, "more than"),
        ("a b --raters 3", 2, "needs 3 people"),
        ("a b --stratify colour", 1, "colour"),
        ("a b --collection other", 1, "no collection"),
        ("a b --again pilot", 1, "no round"),
        ("a x/b --out files", 2, "name of a file"),
    ],
)
def test_a_bad_plan_leaves_nothing(cli, db, traces, arguments, code, message):
    assert message in cli("assign", *arguments.split(), code=code).err
    assert load_history(db, SETTINGS) == []


def test_the_queue_follows_rounds_and_earlier_work_counts_once(cli, db, traces):
    assert queue_for(db, "a") is None
    ids = cli("assign", "a", "--sample", 2, "--json").json["queues"]["a"]
    cli("assign", "a", "--round", "redo", "--again", "1")
    store_review(db, traces[ids[0]], "a")
    queue = queue_for(db, "a")
    assert (queue.round, queue.selection, queue.progress("a")[0]) == ("1", "random", {ids[0]})
    assert [(one.id, queue.round_for(one.id, [])) for one in queue.walk(None, 1)] == [
        (ids[0], ""),
        (ids[1], "1"),
    ]
    store_review(db, traces[ids[1]], "a", round="1", status="skipped")
    assert (queue_for(db, "a").round, queue_for(db, "a").progress("a")[0]) == ("redo", set())
    assert queue_for(db, "a", "1").round == "1"
    assert queue_for(db, "b") is None
    change_settings(db, {RENAMED + "a": "b"}, actor="lead", action="rename")
    assert len(queue_for(db, "b")) == 2


def test_a_handout_holds_nothing_of_others(cli, db, traces, tmp_path):
    with db.write():
        for trace in traces.values():
            store_review(db, trace, "a", [Note(0, "my own remark")])
            store_review(db, trace, "a", [Note(0, "secret ruling")], role="adjudication")
            store_review(db, trace, "b", [Note(0, "secret remark")])
            store_review(db, trace, "secret-publisher", [(1, "1.3")], source="secret source")
    queues = cli("assign", "a", "b", "--json").json["queues"]
    cli("assign", "--out", tmp_path / "out")
    path = tmp_path / "out" / "a.db"
    content = path.read_bytes()
    assert b"secret" not in content
    assert {trace for trace in traces if trace.encode() in content} == set(queues["a"])
    with Database(path) as own:
        assert (owner_of(own), owner_of(db)) == ("a", None)
        assert [one.id for one in queue_for(own, "a").walk(None, 1)] == queues["a"]
        assert {(one.trace, one.notes[0].text) for one in load_reviews(own)} == {
            (trace, "my own remark") for trace in queues["a"]
        }
    assert "handout" in cli("assign", "c", "--round", "2", "--db", path, code=1).err


def test_handouts_merge_back_without_changing_settings(cli, db, traces, tmp_path):
    files = cli("assign", "a", "b", "--out", tmp_path / "out", "--json").json["files"].values()
    history = load_history(db, SETTINGS)
    cli("merge", *files)
    assert load_history(db, SETTINGS) == history
    cli("merge", *files, "--db", tmp_path / "new.db")
    with Database(tmp_path / "new.db") as new:
        assert settings_under(new, "") == settings_under(db, "")
        assert owner_of(new) is owner_of(db) is None


def test_a_handout_has_the_taxonomies_in_force(cli, db, traces, tmp_path):
    save_in_force(db, Catalog(load_catalog(db).by_key.values(), ["silent"]), actor="lead", action="taxonomy")
    cli("assign", "a", "--out", tmp_path)
    with Database(tmp_path / "a.db") as own:
        assert load_catalog(own).active_keys == ("silent@1",)


def test_no_file_is_overwritten(cli, db, traces, tmp_path):
    (tmp_path / "b.db").write_text("precious")
    assert "never overwritten" in cli("assign", "a", "b", "--out", tmp_path, code=1).err
    assert (tmp_path / "b.db").read_text() == "precious"
    assert not (tmp_path / "a.db").exists()
    assert queue_for(db, "a") is None
    out = tmp_path / "out"
    cli("assign", "a", "b", "--out", out)
    with Database(out / "a.db") as own:
        store_review(own, traces[next(queue_for(own, "a").walk(None, 1)).id], "a", round="1")
    before = (out / "a.db").read_bytes()
    assert "kept" in cli("assign", "a", "b", "--out", out).out
    cli("assign", "a", "b", "--round", "2", "--again", "1", "--out", out, code=1)
    assert (out / "a.db").read_bytes() == before


def test_status(cli, db, traces):
    ids = cli("assign", "a", "b", "--sample", 6, "--overlap", "100%", "--json").json["queues"]["a"]
    own = [traces[trace] for trace in ids]
    store_review(db, own[0], "a", [(1, "1.3"), Note(0, "secret")], round="1", seconds=30)
    store_review(db, own[1], "a", round="1", seconds=90)
    store_review(db, own[2], "a")
    store_review(db, own[3], "a", round="1", status="draft", seconds=999)
    store_review(db, own[4], "a", round="1", status="skipped", skip_reason="cut off")
    store_review(db, own[0], "b", round="1")
    store_review(db, own[1], "b", round="1", revealed=True)
    result = cli("status", "--json").json
    [round] = result.pop("rounds")
    assert result == {"traces": 30, "unassigned": 24, "complete": 3, "overlap": 1, "codebook": None}
    expected = {"assigned": 6, "complete": 3, "draft": 1, "skipped": 1, "left": 2, "median_seconds": 60}
    assert (
        round["people"][0].items()
        >= (expected | {"seconds_left": 120, "skip_reasons": {"cut off": 1}}).items()
    )
    assert round["people"][1]["seconds_left"] is None
    assert round["overlap"] == [{"annotators": ["a", "b"], "planned": 6, "achieved": 1}]
    shown = cli("status", "--full").out
    assert "cut off" in shown
    assert "1.3" not in shown
    assert "secret" not in shown


def test_status_without_assignments(cli, db, traces):
    assert "annotator assign" in cli("status").out
    store_review(db, make_trace("run-0", success=True), "a", seconds=10)
    [round] = cli("status", "--json").json["rounds"]
    assert round["round"] is None
    assert round["people"][0].items() >= {"assigned": None, "complete": 1, "seconds_left": 290}.items()


def test_labels_import_into_a_round(cli, db, traces, tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("annotator,trace,step,mode\na,run-0,1,1.3\n")
    for name in ("pilot", "main"):
        assert cli("labels", "import", path, "--round", name, "--json").json["added"] == 1
    assert [review.round for review in load_reviews(db)] == ["main", "pilot"]
    path.write_text("annotator,trace,step,mode,round\na,run-0,1,1.3,pilot\n")
    assert "round column" in cli("labels", "import", path, "--round", "main", code=1).err
