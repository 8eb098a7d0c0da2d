import re
from itertools import permutations

import pytest

from annotator.model.reviews.history import replay
from annotator.model.reviews.review import Label
from annotator.model.rules.verdicts import Verdicts
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.taxonomies.schema import taxonomy_schema
from annotator.model.taxonomies.taxonomy import bundled_names, parse_taxonomy
from annotator.store.records import load_history
from annotator.store.reviews.reviews import find_review
from annotator.store.taxonomies import load_catalog
from tests.support import ROOT, make_review, make_trace, store_review, store_trace
from tests.tui.driving import drive

V1, V2 = re.findall(r"```toml\n(.*?)```", (ROOT / "docs" / "taxonomies.md").read_text("utf-8"), re.DOTALL)


def toml(version, *groups, top="", name="team"):
    text = f'name = "{name}"\nversion = {version}\n{top}\n'
    for number, codes in enumerate(groups):
        text += f'[[groups]]\ncode = "g{number}"\nname = "Group {number}"\n'
        for code in codes:
            text += f'[[groups.modes]]\ncode = "{code}"\nname = "Mode {code}"\ndefinition = "d"\n'
    return text


def old(code, step, **details):
    return Label(f"team:{code}", "team@1", step, **details)


@pytest.fixture
def add(cli, tmp_path):
    def run(text, *more, code=0, encoding="utf-8", command="add"):
        (tmp_path / "own.toml").write_bytes(text.encode(encoding))
        return cli("taxonomy", command, tmp_path / "own.toml", *more, code=code)

    return run


def test_the_schema_file_is_current():
    assert (ROOT / "schemas" / "taxonomy.schema.json").read_text("utf-8") == taxonomy_schema() + "\n"


def test_bundled_taxonomies_pass_and_reading_creates_no_study(cli, study_path):
    for name in bundled_names():
        assert cli("taxonomy", "check", name, "--json").json == {"ok": True, "faults": []}
    assert [row["name"] for row in cli("taxonomy", "list", "--json").json][:2] == ["mast", "silent"]
    assert cli("taxonomy", "show", "step repetition", "--json").json["keys"] == "1 3"
    assert not study_path.exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_files_as_windows_saves_them(add, cli, encoding):
    add(V1.replace("Stale read", "Périmé").replace("\n", "\r\n"), encoding=encoding)
    assert cli("taxonomy", "show", "team:stale", "--json").json["name"] == "Périmé"


@pytest.mark.parametrize(
    ("before", "after", "fault"),
    [
        ('"retry"', '"re try"', "group 1 (tools), mode 2 (re try), code: 're try' must be"),
        ('"retry"', '"Stale"', "mode 2 (Stale), code: clashes with group 1 (tools), mode 1 (stale)"),
        ('"retry"', '"none"', "means clean"),
        ('"retry"', '"retry"\nkey = "s"', "mode 2 (retry), key: clashes"),
        ('key = "7"', 'key = "4"', "4 already opens 'Silent failures'"),
        ('key = "7"', 'key = "j"', "one digit from 1 to 9"),
        ('key = "s"', 'keys = "s"', "keys: is not a known key"),
        ('differs."1.3"', 'differs."9.9"', "differs: there is no mode '9.9'"),
        ('differs."1.3"', "differs.1.3", "needs quotes"),
        ('version = "1"', "version = 1.10", "version: must be text"),
        ('version = "1"', "version = ", "line 2"),
    ],
)
def test_faults_name_file_place_and_cause(add, study_path, before, after, fault):
    error = add(V1.replace(before, after), code=1).err
    assert "own.toml: " in error
    assert fault in error
    assert not study_path.exists()


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (V2.replace('retired = ["slow"]', ""), "team:slow (Slow tool) of team@1 is gone"),
        (V1.replace('"1"', '"2"\nprevious = "1"').replace("Slow tool", "Other"), "but 'Other' in team@2"),
        (V2.replace('["slow"]', '["slow", "typo"]'), "team@1 has no mode team:typo"),
        (V2.replace('retry = "wasted"', 'retry = "typo"'), "no mode 'typo'"),
        (V1.replace('"1"', '"2"'), 'write previous = "1"'),
        (V1.replace("A call", "Any call"), "a different team@1"),
    ],
)
def test_a_version_must_account_for_the_last(add, text, fault):
    add(V1)
    assert fault in add(text, code=1).err
    assert add(V1, "--json").json["added"] is False


def test_versions_chain_in_any_order():
    texts = [
        toml(9, "abcd"),
        toml(5, "abcdn", top="previous = 9"),
        toml(1, "mxc", top='previous = 5\nretired = ["c"]\n[mapping]\na = "m"\nb = "m"\nd = "x"\nn = "x"'),
    ]
    labels = [Label(f"team:{code}", "team@9", step) for step, code in enumerate("acd")]
    review = make_review(make_trace(), "a", labels, taxonomies=("team@9",))
    unsure = make_review(make_trace(), "b", taxonomies=("team@9",), unsure=("team:b",))
    for order in permutations(map(parse_taxonomy, texts)):
        catalog = Catalog(order, ["team"])
        for form in (review, catalog.current(review, keep_retired=True)):
            verdicts = Verdicts(form, catalog)
            assert {code: [verdicts.step(f"team:{code}", at) for at in range(3)] for code in "mxc"} == {
                "m": [True, False, False],
                "x": [None, None, True],
                "c": [None, None, None],
            }
            assert [verdicts.faulty(at) for at in range(4)] == [True, False, True, False]
        assert Verdicts(unsure, catalog).trace("team:m") is None
        [note] = catalog.mapping_notes([review, unsure])
        assert note.startswith("2 reviews used team@9. Its labels are read as team@1: team:a as team:m")


def test_agreement_spans_versions(add, cli, db):
    add(V1)
    add(V2)
    trace = store_trace(db)
    store_review(db, trace, "a", [old("stale", 1)], taxonomies=("team@1",))
    store_review(db, trace, "b", [Label("team:wasted", "team@2", 1)], taxonomies=("team@2",))
    figures = cli("agree", "--json").json["step"]["team:wasted"]
    assert (figures["alpha"], figures["units"]) == (1, 4)
    assert {row["mode"] for row in cli("labels", "list", "--json").json} == {"team:stale", "team:wasted"}


def test_keys_stay_when_others_come_and_go(add, cli, db):
    add(toml(1, "ab"))
    cli("taxonomy", "disable", "mast")
    add(toml(1, "z", name="aaa"))
    keys = load_catalog(db).fast_keys.of_mode
    assert [keys[code] for code in ("silent:error-misread", "team:b", "aaa:z")] == ["4 2", "5 2", "1 1"]
    assert "aaa:z are now 6 1" in cli("taxonomy", "enable", "mast").err
    assert load_catalog(db).fast_keys.of_mode["1.3"] == "1 3"


def test_many_groups_and_modes_have_keys(add, db):
    add(toml(1, [f"m{number}" for number in range(30)], *"abcdefg"))
    trace = store_trace(db)
    screen, _ = drive(db, "5", "t" + "021", size=(80, 24))
    assert "Mode m29" in screen
    assert {label.mode for label in find_review(db, trace.id, "ann").labels} == {"team:m29", "team:f"}


def test_editing_a_review_from_an_older_version(add, cli, db, tmp_path):
    add(V1)
    trace = store_trace(db)
    labels = [old("stale", 0, note="x", severity="high"), old("retry", 0, note="y"), old("slow", 1)]
    review = store_review(db, trace, "ann", labels, taxonomies=("team@1",))
    add(V2.replace('"unsafe"', '"slow"'))

    def now():
        return find_review(db, trace.id, "ann")

    assert "wasted" in drive(db, "uu")[0]
    assert set(now().labels) == set(labels)
    drive(db, "gjj71")
    history = load_history(db, review.id)
    assert [record.action.split()[0] for record in history] == ["import", "translate", "tag"]
    assert replay(history).marks == now().marks
    assert {(each.mode, each.step, each.note, each.severity) for each in now().labels} == {
        ("team:wasted", 0, "y; x", "high"),
        ("team:slow@1", 1, None, None),
        ("team:wasted", 2, None, None),
    }
    assert Verdicts(now(), load_catalog(db)).step("team:slow", 1) is None
    drive(db, "c")
    assert Verdicts(now(), load_catalog(db)).step("team:slow", 1) is False
    before = {(label.key, label.taxonomy) for label in now().labels}
    (tmp_path / "out.csv").write_text(cli("labels", "list", "--csv").out, "utf-8")
    cli("labels", "import", tmp_path / "out.csv")
    assert {(label.key, label.taxonomy) for label in now().labels} == before


def test_completing_keeps_a_taxonomy_that_labels_use(add, cli, db):
    add(V1)
    trace = store_trace(db)
    drive(db, "7s")
    cli("taxonomy", "disable", "team")
    drive(db, "c")
    assert find_review(db, trace.id, "ann").taxonomies == ("mast@3", "silent@1", "team@1")
