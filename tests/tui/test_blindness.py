from annotator.store.reviews.reviews import find_review, load_reviews
from tests.support import store_review, store_trace
from tests.tui.driving import drive


def test_revealing_is_deliberate_and_the_blind_version_still_counts(cli, db):
    trace = store_trace(db)
    store_review(db, trace, "other", [(1, "2.4")])
    declined = drive(db, "13c", "R", "n")
    assert all("2.4" not in screen for screen in declined)
    assert not find_review(db, trace.id, "ann").revealed
    before = cli("agree", "--json").json

    shown, hidden = drive(db, "Ry13j24", "R")
    assert "other: Information Withholding" in shown
    assert "not blind" in shown
    assert "other" not in hidden.replace("Others", "")
    assert [label.mode for label in find_review(db, trace.id, "ann").labels] == ["2.4"]
    assert cli("agree", "--json").json["step"] == before["step"]


def test_a_review_completed_after_revealing_never_counts(cli, db):
    store_review(db, store_trace(db), "other", [(1, "2.4")])
    drive(db, "Ryuj24c")
    report = cli("agree", "--json").json
    assert report["step"]["2.4"]["units"] == 0
    assert report["left_out"]["not_blind"] == 1


def test_the_dashboard_while_labelling_keeps_others_labels_back(db):
    store_review(db, store_trace(db), "other", [(1, "2.4")])
    progress, own, *rest = drive(db, "13cD", "<tab>", "f", "<escape><enter>", "<escape><tab><enter>")
    assert "other" in progress
    assert "Step Repetition" in own
    assert "Agreement" not in own
    assert "1 hit in 1 trace" in rest[1]
    assert "Withholding" not in own
    assert not any("Withholding" in line and "100" in line for line in "\n".join(rest).splitlines())
    assert not any(review.revealed for review in load_reviews(db))
