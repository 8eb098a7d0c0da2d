"""A ruling that decides the figures stays in view, whatever people do after it."""

import pytest

from annotator.workflows.labelling.adjudication import cases_for, open_adjudication
from annotator.workflows.labelling.session import Session
from tests.support import adjudicate, store_review, store_trace


@pytest.fixture(params=[1, None], ids=["step", "whole trace"])
def ruled(db, request):
    trace = store_trace(db)
    store_review(db, trace, "ann1", [(request.param, "1.1")])
    store_review(db, trace, "ann2")
    adjudicate(db, "lead", trace, "ann1")
    return trace


def late_warnings(cli):
    return [each for each in cli("stats", "--json").json["warnings"] if "completed after it" in each]


def test_a_ruling_on_the_reviews_as_they_are_gets_no_remark(cli, db, ruled):
    store_review(db, ruled, "ann3", [(3, "2.2")], covered=((3, 3),), whole_trace=False)
    assert [each["unheard"] for each in cli("adjudicate", "--list", "--json").json] == [[], []]
    assert late_warnings(cli) == []


def test_a_ruling_against_everyone_is_listed_and_can_be_changed(cli, db, ruled):
    store_review(db, ruled, "ann1", round="again")
    [listed] = cli("adjudicate", "--list", "--mode", "1.1", "--json").json
    assert (listed["settled_by"], listed["unheard"]) == ("lead", ["ann1"])
    assert cli("stats", "--json").json["modes"]["1.1"]["count"] == len(late_warnings(cli)) == 1
    session = Session(db, "lead")
    [case], _ = cases_for(session)
    open_adjudication(session, ruled, case).settle(case.people[0])
    session.saver.close()
    assert cli("stats", "--json").json["modes"]["1.1"]["count"] == len(late_warnings(cli)) == 0


def test_a_ruling_names_those_who_came_after_it(cli, db, ruled):
    store_review(db, ruled, "ann3", [(1, "2.4")])
    assert "before the reviews of ann3" in " ".join(cli("adjudicate", "--list", "--csv").out.split())


def test_the_list_of_labels_marks_those_that_no_longer_count(cli, db, ruled):
    store_review(db, ruled, "ann1", [(2, "3.1")], round="again")
    store_review(db, ruled, "ann2", round="again")
    rows = cli("labels", "list", "--json").json
    assert {(row["annotator"], row["mode"], row["superseded"]) for row in rows} == {
        ("ann1", "1.1", True),
        ("ann1", "3.1", False),
        ("lead", "1.1", True),
    }
    assert cli("labels", "list").out.count("superseded") == 2


def test_people_who_say_the_same_are_listed_together_but_not_in_csv(cli, db):
    trace = store_trace(db)
    for number in range(7):
        store_review(db, trace, f"p{number}", [(1, "1.1")] * bool(number))
    assert "| p1, p2, p3, p4 and 2 more: 1.1" in cli("adjudicate", "--markdown").out
    assert cli("adjudicate", "--csv").out.count(": 1.1") == 6
