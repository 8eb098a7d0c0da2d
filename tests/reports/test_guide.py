import pytest

from annotator.model.reviews.review import Label, Quote
from tests.support import adjudicate, store_review, store_trace


@pytest.fixture
def labelled(db):
    traces = {name: store_trace(db, name) for name in ("lone", "agreed", "tied", "ruled")}
    store_review(db, traces["lone"], "ann", [(1, "1.3")])
    label = Label("1.3", "mast@3", 2, note="the same again")
    store_review(db, traces["agreed"], "ann", [label, Quote(label.key, 2, "thing 2")])
    store_review(db, traces["agreed"], "bob", [(2, "1.3")])
    for name in ("tied", "ruled"):
        store_review(db, traces[name], "ann", [(3, "1.3")])
        store_review(db, traces[name], "bob")
    adjudicate(db, "lead", traces["ruled"], "ann")


def examples(cli):
    guide = cli("taxonomy", "guide", "mast", "--examples", "9", "--json").json
    [mode] = [each for each in guide["modes"] if each["examples"]]
    return [(each["trace_name"], each["step"], each["text"]) for each in mode["examples"]]


def test_examples_are_of_the_consensus_with_the_best_founded_first(labelled, cli):
    assert examples(cli) == [
        ("ruled", 3, "ruled says thing 3"),
        ("agreed", 2, "thing 2"),
        ("lone", 1, "lone says thing 1"),
    ]


def test_no_example_spoils_anyones_assignment(labelled, cli):
    cli("assign", "cy")
    assert "the same again" not in (printed := cli("taxonomy", "guide", "--markdown").out)
    assert "4 traces that someone is still labelling" in printed


def test_it_has_every_mode_in_force_with_its_definition(labelled, cli):
    cli("taxonomy", "new", "Wrong <depot>", "--definition", "Names *another* one.")
    printed = cli("taxonomy", "guide", "--markdown").out
    assert printed.count("\n## ") == sum(
        each["modes"] for each in cli("taxonomy", "list", "--json").json if each["status"] == "in force"
    )
    assert "Names \\*another\\* one." in printed
    assert "- ann: the same again" in printed


@pytest.mark.parametrize("form", ["--latex", "--csv"])
def test_a_paper_and_a_spreadsheet_get_the_definitions_too(labelled, cli, form):
    cli("taxonomy", "new", "Wrong depot", "--definition", "Names another one.")
    lines = [line for line in cli("taxonomy", "guide", form).out.splitlines() if not line.startswith("%")]
    assert all(any(words in line for line in lines) for words in ("Wrong depot", "Names another one."))


def test_whatever_shows_steps_to_be_passed_on_warns_of_addresses(db, cli):
    store_review(db, store_trace(db, "a", ["Mail o'neil@depot.org"]), "ann", [(0, "1.3")])
    for command in ("taxonomy guide", "show a --markdown", "labels list --text --csv"):
        assert "seems to hold 1 e-mail address" in cli(*command.split()).err
