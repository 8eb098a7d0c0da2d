from annotator.model.reviews.review import Cause, Label, Quote
from annotator.store.reviews.reviews import load_reviews
from annotator.workflows.labelling.session import Session
from annotator.workflows.labelling.suggestions import Suggestions
from tests.support import store_review, store_trace

LABEL = Label("1.3", "mast@3", 2, 3)
LINKS = [Quote(LABEL.key, 1, "says", 0, 6, 10), Cause(LABEL.key, 0)]


def test_quotes_and_causes_go_where_their_label_goes(db):
    store_trace(db)
    with Session(db, "ann") as session:
        editor = session.review("run-1")
        editor.put("tag", LABEL, *LINKS)
        assert editor.clear(1) is None
        editor.untag("1.3", 2)
        assert [link.of for link in editor.review.links] == ["label 1.3 3 3"] * 2
        editor.clear(3)
        assert editor.review.marks == {}
        editor.undo()
        editor.undo()
    assert set(load_reviews(db)[0].marks.values()) == {LABEL, *LINKS}


def test_an_accepted_suggestion_brings_its_quotes_and_no_round_stays_blind(db):
    trace = store_trace(db)
    store_review(db, trace, "bot", [LABEL, *LINKS], kind="model")
    store_review(db, trace, "ann", status="draft", round="other")
    store_review(db, trace, "ann")
    with Session(db, "ann") as session:
        suggestions = Suggestions(session, session.review("run-1"), "bot")
        suggestions.accept(*suggestions.pending, "it")
    own = {review.round: review for review in load_reviews(db, annotator="ann")}
    assert (own[""].assisted_by, set(own[""].links)) == ("bot", set(LINKS))
    assert own[""].revealed
    assert own["other"].revealed
