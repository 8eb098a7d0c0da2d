import pytest

from annotator.model.reviews.review import MODES, ROOT_CAUSE, Label, Note, Quote, RootCause, Ruling
from annotator.model.rules.consensus import Consensus
from annotator.model.rules.practice import answer_key, compare
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.taxonomies.taxonomy import bundled_taxonomy, parse_taxonomy
from tests.support import make_review, make_trace

CATALOG = Catalog(map(bundled_taxonomy, ("mast", "silent")), ("mast", "silent"))
TRACE = make_trace(steps=10)


def said(name, marks=(), **fields):
    return make_review(TRACE, name, marks, **fields)


def key_of(*reviews, catalog=CATALOG):
    return answer_key(Consensus(reviews, catalog), 10)


def results(key, marks, catalog=CATALOG, **fields):
    return [(each.result, each.mode) for each in compare(said("new", marks, **fields), key, catalog)]


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        ([(2, "1.3")], ["found"]),
        ([(3, "1.3")], ["found"]),
        ([], ["missed"]),
        ([(8, "1.3")], ["elsewhere"]),
        ([(None, "1.3")], ["elsewhere"]),
        ([(2, "1.3"), (8, "1.3")], ["found", "added"]),
        ([(2, "1.3"), (5, "2.2")], ["found", "open"]),
        ([(2, "1.3"), (9, "2.2")], ["found", "added"]),
        ([(2, "1.3"), (9, "3.1")], ["found", "added"]),
    ],
)
def test_against_two_people_who_tie_on_one_mode(marks, expected):
    agreed = Label("1.3", "mast@3", 2, 3)
    key = key_of(said("a", [agreed, (5, "2.2")]), said("b", [agreed]))
    assert [result for result, _ in results(key, marks)] == expected


def test_tagging_every_step_does_not_find_everything_for_free():
    key = key_of(said("a", [(2, "1.3"), (6, "1.3")]))
    assert [result for result, _ in results(key, [Label("1.3", "mast@3", 0, 9)])].count("added") == 1


def test_a_mode_that_all_found_on_different_steps_is_found_on_either():
    key = key_of(said("a", [(2, "3.1")]), said("b", [(7, "3.1")]))
    assert [results(key, [(step, "3.1")])[0][0] for step in (2, 7, 4)] == ["found", "found", "elsewhere"]


def test_labels_of_the_whole_trace_are_found_on_any_step():
    key = key_of(said("published", [(None, "1.3")], covered=()))
    assert results(key, [(4, "1.3"), (5, "2.2")]) == [("found", "1.3"), ("added", "2.2")]


def test_the_root_cause():
    key = key_of(said("published", root_cause=RootCause(4, note="why"), covered=(), whole_trace=False))
    assert results(key, [(1, "1.3")], root_cause=RootCause(4)) == [("open", "1.3"), ("found", ROOT_CAUSE)]
    assert results(key, [], root_cause=RootCause(5)) == [("elsewhere", ROOT_CAUSE)]
    assert [each.reasons for each in compare(said("new"), key, CATALOG)] == [["why"]]
    tie = key_of(said("a", root_cause=RootCause(1)), said("b", root_cause=RootCause(8)))
    assert results(tie, []) == []
    assert results(tie, [], root_cause=RootCause(8)) == [("open", ROOT_CAUSE)]
    assert results(key_of(said("a")), [], root_cause=RootCause(8)) == [("added", ROOT_CAUSE)]


def test_unread_steps_excuse_no_miss():
    assert results(key_of(said("a", [(8, "1.3")])), [], covered=((0, 1),)) == [("missed", "1.3")]


def test_a_key_has_the_reasons_for_the_consensus_and_nothing_else():
    agreed = Label("1.3", "mast@3", 2, note="again")
    loser = Label("2.2", "mast@3", 6, note="outvoted")
    marks = [agreed, loser, Quote(agreed.key, 2, "says"), Note(2, "beside"), Note(9, "private")]
    ruling = Ruling(5, MODES, settled=True, side="bob", reason="it did ask")
    ruled = said("lead", [ruling], role="adjudication", covered=((5, 6),), whole_trace=False)
    key = key_of(said("alice", marks), said("bob", [(2, "1.3")]), ruled)
    [point] = compare(said("new"), key, CATALOG)
    assert point.reasons == ["again", "Step 2: “says”"]
    assert {*key.remarks} == {(5, "Ruling: it did ask"), (6, "Ruling: it did ask"), (2, "beside")}
    assert key.basis == "2 reviews and a ruling"
    assert not any(word in repr(key) for word in ("alice", "bob", "lead'", "outvoted", "private"))


def test_a_key_is_read_through_later_versions_of_the_taxonomy():
    def version(number, codes, head=""):
        modes = ", ".join(f'{{code = "{code}", name = "{code}", definition = "d"}}' for code in codes)
        group = f'[[groups]]\ncode = "g"\nname = "G"\nmodes = [{modes}]'
        return parse_taxonomy(f'name = "my"\nversion = {number}\n{head}\n{group}')

    first = version(1, "abc")
    second = version(2, "zn", 'previous = 1\nmapping = {a = "z", b = "z"}\nretired = ["c"]')
    old = [Label(f"my:{code}", "my@1", step) for code, step in zip("abc", (1, 1, 5), strict=True)]
    key = key_of(said("a", old, taxonomies=("my@1",)), catalog=Catalog([first], ["my"]))
    marks = [Label("my:z", "my@2", 1), Label("my:n", "my@2", 3), Label("my:z", "my@2", 7)]
    found = results(key, marks, Catalog([first, second], ["my"]), taxonomies=("my@2",))
    assert found == [("found", "my:z"), ("open", "my:n"), ("added", "my:z")]
