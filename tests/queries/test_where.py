"""`--where` means the same traces on import, in a study, while labelling and for a judge."""

import json

import pytest

from annotator import Study
from annotator.model.errors import DataError
from annotator.model.traces.filters import TraceFilter
from annotator.queries.where import narrowed
from annotator.store.traces.listing import iter_traces
from annotator.workflows.labelling.starting import start_session
from tests.support import SAMPLES, store_review, store_trace
from tests.tui.driving import drive

FIELDS = [
    {"environment": "production", "seed": 1, "cached": True, "tags": ["a", "b"], "config": {"t": 0.5}},
    {"environment": "Evals", "seed": 2.0, "cached": False, "tags": ["b"], "config": {"t": 1}},
    {"environment": "evals", "seed": "3", "model": "small"},
]


@pytest.fixture
def chats(tmp_path):
    rows = (
        {"id": f"r{at}", **fields, "messages": [{"role": "user", "content": f"Question {at}"}]}
        for at, fields in enumerate(FIELDS)
    )
    path = tmp_path / "chats.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def names(db, *where, **options):
    return " ".join(each.name for each in iter_traces(db, narrowed(db, TraceFilter(), where, **options)))


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("environment=evals", "r1 r2"),
        ("environment!=evals", "r0"),
        ("environment=evals seed!=2", "r2"),
        ("seed=3.0", "r2"),
        ("cached=TRUE", "r0"),
        ("cached=false", "r1"),
        ("cached=", "r2"),
        ("tags=b", "r0 r1"),
        ("tags!=a", "r1 r2"),
        ("config.t=0.50", "r0"),
        ("model=small", "r2"),
        ("outcome=unknown collection=chats seed=1", "r0"),
    ],
)
def test_an_import_takes_the_traces_that_a_study_would_give(db, chats, where, expected):
    with Study(db.path) as study:
        summary = study.import_paths(chats, where=where.split())
        assert (names(db), summary.left_out) == (expected, 3 - len(expected.split()))
        assert study.import_paths(chats).unchanged == len(expected.split())
    assert names(db, *where.split()) == expected


def test_an_import_says_what_it_left_out_and_a_mistyped_key_imports_nothing(cli, chats):
    slip = cli("import", chats, "--where", "enviroment!=evals", code=1)
    assert "enviroment: no trace has that key" in slip.err
    assert "Added 0 traces" in slip.out
    assert "2 left out by --where" in cli("import", chats, "--where", "seed=1", "--dry-run").out
    assert cli("import", chats, "--where", "seed=1", "--format", "openai-chat", "--json").json["added"] == 1
    assert "taken whole" in cli("import", SAMPLES / "dump", "--where", "seed=1", code=1).err


@pytest.mark.parametrize("format", ["native", "opentelemetry", "tau-bench", "cooperbench-table", "chatdev"])
def test_every_kind_of_reader_is_filtered(cli, format):
    left = cli("import", SAMPLES / format, "--where", f"collection={format}x", "--json").json
    kept = cli("import", SAMPLES / format, "--where", f"collection!={format}x", "--json").json
    assert (left["added"], kept["formats"]) == (0, {format: left["left_out"]})


def test_attached_metadata_counts_and_a_key_of_other_traces_is_no_slip(db, cli, chats, tmp_path):
    cli("import", chats)
    (table := tmp_path / "more.csv").write_text("trace,team\nr1,blue\n")
    cli("import", table, "--attach")
    assert names(db, "team=blue") == "r1"
    store_trace(db, "other", collection="other")
    assert names(db, "collection=other", "team!=blue") == "other"
    with pytest.raises(DataError, match="no trace has that key"):
        names(db, "taem!=blue")


def test_a_judge_is_given_only_those_traces(cli, chats):
    cli("import", chats)
    assert cli("judge", "--model", "m", "--dry-run", "--where", "tags=b", "--json").json["traces"] == 2


def test_labelling_says_how_traces_were_chosen(db, cli, chats):
    def opened(where):
        with start_session(db, "ann", where=[where]) as session:
            review = session.open(session.resume()).editor.review
            return session.total, review.selection, bool(review.round)

    cli("import", chats)
    assert opened("tags=b") == (2, "filtered", False)
    cli("assign", "ann")
    assert opened("tags=b") == (2, "random", True)
    store_trace(db, "late", system="new")
    with pytest.raises(DataError, match="none of your traces in round"):
        opened("system=new")


def test_others_judged_outcomes_do_not_reach_someone_who_is_labelling(db):
    store_review(db, store_trace(db, "judged"), "bob", success="no")
    store_trace(db, "measured", success=False)
    assert names(db, "outcome=failure") == "judged measured"
    with start_session(db, "ann", where=["outcome=failure"]) as session:
        assert session.total == 1
    assert "1 match" in drive(db, "lfoutcome=failure<enter>")[0]


def test_the_list_takes_conditions_picked_or_typed(db, cli, chats):
    cli("import", chats)
    bursts = (
        "lfmetadata<enter>tags<escape>fmetadata<enter>model<enter><enter>",
        "xftags=b<enter>",
        "fseed!=1<enter>",
    )
    picked, one, two, slip, dropped, opened, cleared = drive(
        db, *bursts, "fsed=1<enter>", "ftags=b<enter>", "<enter>l", "x"
    )
    counts = [screen.split(" · ")[1][:7] for screen in (picked, one, two, slip, dropped, opened, cleared)]
    assert counts == ["1 match", "2 match", "1 match", "1 match", "2 match", "2 match", "3 match"]
    assert "model=small" in picked
    assert "no trace has that key" in slip
    assert "seed!=1" in opened
