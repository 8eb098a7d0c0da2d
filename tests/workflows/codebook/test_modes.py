import shutil
from itertools import permutations

import pytest

from annotator import DataError, Study
from annotator.model.rules.verdicts import Verdicts
from annotator.store.database import Database
from annotator.store.reviews.reviews import load_reviews
from annotator.store.taxonomies import load_catalog
from tests.support import store_trace

DEPOT, PLACE = "ours:wrong-depot", "ours:wrong-place"


@pytest.fixture
def study(db):
    for name in "abcd":
        store_trace(db, name)
    with Study(db.path, actor="ann") as opened:
        yield opened


def complete(study, trace, *modes, who="ann"):
    with study.session(who) as session:
        review = session.review(trace)
        for mode in modes:
            review.tag(mode, 1)
        review.complete()


def verdicts(study, mode):
    """By trace name and annotator: marked, clean or unknown."""
    with Database(study.path) as db:
        catalog = load_catalog(db)
        return {
            f"{study.find_trace(each.trace).name} {each.annotator}": Verdicts(each, catalog).trace(mode)
            for each in load_reviews(db)
        }


def copy_for(study, who, tmp_path):
    return Study(shutil.copy(study.path, tmp_path / f"{who}.db"), actor=who)


def made(study):
    return {mode.code: mode.name for mode in study.catalog().made_modes}


def test_a_new_mode_is_unknown_in_earlier_reviews_until_they_are_completed_again(study):
    complete(study, "a")
    study.new_mode("Wrong depot")
    complete(study, "b")
    complete(study, "c", "Wrong depot")
    study.new_mode("Wrong place")
    assert verdicts(study, DEPOT) == {"a ann": None, "b ann": False, "c ann": True}
    assert set(verdicts(study, PLACE).values()) == {None}
    complete(study, "a")
    assert verdicts(study, PLACE) == {"a ann": False, "b ann": None, "c ann": None}
    assert not study.check().faults


def test_a_new_name_keeps_the_code_and_the_verdicts(study):
    study.new_mode("Wrong depot")
    complete(study, "a", DEPOT)
    complete(study, "b")
    study.rename_mode("wrong depot", "Misrouted", definition="It goes elsewhere.")
    assert made(study) == {DEPOT: "Misrouted"}
    assert verdicts(study, DEPOT) == {"a ann": True, "b ann": False}


def test_a_merged_mode_is_clean_only_where_all_its_parts_were_looked_for(study):
    study.new_mode("Wrong depot")
    complete(study, "a")
    study.new_mode("Wrong place")
    complete(study, "b")
    complete(study, "c", PLACE)
    study.merge_modes([PLACE], into=DEPOT)
    complete(study, "d")
    study.new_mode("Later still")
    assert verdicts(study, DEPOT) == {"a ann": None, "b ann": False, "c ann": True, "d ann": False}


@pytest.mark.parametrize(
    "withdraw", [lambda s: s.retire_mode(PLACE), lambda s: s.merge_modes(PLACE, into=DEPOT)]
)
def test_making_a_mode_again_brings_back_its_labels_and_definition(study, withdraw):
    study.new_mode("Wrong depot")
    study.new_mode("Wrong place", definition="Anywhere else.")
    complete(study, "a", PLACE)
    withdraw(study)
    complete(study, "b")
    assert PLACE not in made(study)
    assert study.new_mode("wrong place").as_json()["definition"] == "Anywhere else."
    assert verdicts(study, PLACE) == {"a ann": True, "b ann": None}


def test_the_only_mode_can_be_retired(study, cli):
    study.new_mode("Wrong depot")
    complete(study, "a", DEPOT)
    study.retire_mode(DEPOT)
    complete(study, "b")
    assert made(study) == {}
    assert DEPOT not in cli("stats", "--json").out
    assert not study.check().faults


def test_a_key_is_not_handed_on(study):
    keys = [study.new_mode(name).as_json()["keys"] for name in ("First thing", "Second thing")]
    study.retire_mode("First thing")
    assert [*keys, study.new_mode("Third thing").as_json()["keys"]] == ["5 1", "5 2", "5 3"]
    assert study.catalog().fast_keys.of_mode["ours:second-thing"] == "5 2"


@pytest.mark.parametrize("order", list(permutations(["ann", "bob", "cy"])))
def test_modes_made_in_separate_files_survive_a_merge_in_any_order(study, tmp_path, order):
    names = {"ann": "Wrong depot", "bob": "Wrong place", "cy": "库存不足"}
    for who, name in names.items():
        with copy_for(study, who, tmp_path) as copy:
            copy.new_mode(name)
            complete(copy, "a", name, who=who)
            complete(copy, "b", who=who)
    for who in (*order, order[0]):
        study.merge(tmp_path / f"{who}.db")
    assert sorted(made(study).values()) == sorted(names.values())
    known = {whose: answer for whose, answer in verdicts(study, PLACE).items() if answer is not None}
    assert known == {"a bob": True, "b bob": False}
    study.merge_modes("Wrong place", into="Wrong depot")
    study.rename_mode("Wrong depot", "Misrouted")
    assert [whose for whose, answer in sorted(verdicts(study, DEPOT).items()) if answer] == ["a ann", "a bob"]
    assert not study.check().faults


def test_a_merge_says_what_was_made_apart_and_which_definition_gave_way(study, tmp_path):
    with copy_for(study, "bob", tmp_path) as copy:
        study.new_mode("Wrong depot", definition="Ann's.")
        study.new_mode("Late answer")
        copy.new_mode("Wrong depot", definition="Bob's.")
        copy.new_mode("Wrong place")
    summary = study.merge(tmp_path / "bob.db")
    [conflict], [warning, twice] = summary.conflicts, summary.warnings
    assert "Ann's." in str(conflict.lost)
    assert "Late answer, Wrong place" in warning
    assert "Wrong depot was made separately" in twice
    assert study.catalog().modes[DEPOT].definition == "Bob's."


def test_of_two_opposite_merges_the_later_stands(study, tmp_path):
    study.new_mode("Wrong depot")
    study.new_mode("Wrong place")
    complete(study, "a", DEPOT)
    complete(study, "b", PLACE)
    with copy_for(study, "bob", tmp_path) as copy:
        study.merge_modes(PLACE, into=DEPOT)
        copy.merge_modes(DEPOT, into=PLACE)
    study.merge(tmp_path / "bob.db")
    assert made(study) == {PLACE: "Wrong place"}
    assert verdicts(study, PLACE) == {"a ann": True, "b ann": True}


def test_a_handout_and_a_dump_carry_the_modes(study, cli, tmp_path):
    study.new_mode("Wrong depot")
    study.assign("bob", out=tmp_path / "out")
    with Study(tmp_path / "out" / "bob.db", actor="bob") as handout:
        handout.new_mode("Wrong place")
        complete(handout, "a", DEPOT, PLACE, who="bob")
    study.merge(tmp_path / "out" / "bob.db")
    cli("export", "dump", "--out", tmp_path / "dump")
    with Study(tmp_path / "again.db", create=True) as again:
        again.import_traces(tmp_path / "dump")
        assert made(again) == made(study) == {DEPOT: "Wrong depot", PLACE: "Wrong place"}
        assert verdicts(again, PLACE) == {"a bob": True}


def test_the_modes_go_on_growing_in_another_study(study, cli, tmp_path):
    study.new_mode("Wrong depot", definition='Says "north"\\south.')
    study.new_mode("Wrong place")
    study.merge_modes(PLACE, into=DEPOT)
    (file := tmp_path / "ours.toml").write_text(cli("taxonomy", "show", "ours", "--toml").out)
    with Study(tmp_path / "next.db", create=True, actor="ann") as following:
        following.new_mode("Late answer")
        following.add_taxonomy(file)
        following.new_mode("One more")
        assert list(made(following).values()) == ["Late answer", "Wrong depot", "One more"]
        assert following.catalog().modes[DEPOT].definition == 'Says "north"\\south.'


def test_a_file_called_ours_is_left_alone(study, tmp_path):
    modes = 'modes = [{ code = "a", name = "Mine", definition = "d" }]'
    (file := tmp_path / "t.toml").write_text(
        f'name = "ours"\nversion = 1\n[[groups]]\ncode = "g"\nname = "G"\n{modes}'
    )
    study.add_taxonomy(file)
    assert study.new_mode("Wrong depot").as_json()["code"] == "ours2:wrong-depot"
    assert "ours:a" in study.catalog().modes


def test_a_name_that_was_given_up_makes_a_different_mode(study):
    first = study.new_mode("库存不足").as_json()["code"]
    study.rename_mode(first, "Out of stock")
    assert study.new_mode("库存不足").as_json()["code"] != first
    assert list(made(study).values()) == ["Out of stock", "库存不足"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("step repetition", "already stands for 1.3"),
        ("FM-1.3", "already stands for 1.3"),
        ("1.9", "cannot be a mode's name"),
        ("None", "cannot be a mode's name"),
        ("word " * 20, "at most 60"),
    ],
)
def test_a_name_that_would_mislead_is_refused(study, name, cause):
    with pytest.raises(DataError, match=cause):
        study.new_mode(name)
    assert made(study) == {}


def test_a_mode_from_a_file_cannot_be_changed(study):
    study.new_mode("Wrong depot")
    with pytest.raises(DataError, match="comes from mast@3"):
        study.merge_modes(DEPOT, into="1.3")


def test_traces_are_counted_from_the_last_mode_that_stayed(study):
    complete(study, "a")
    study.new_mode("Wrong depot")
    complete(study, "b")
    study.new_mode("Wrong place")
    complete(study, "c")
    complete(study, "a")
    complete(study, "b", who="bob")
    assert study.status().as_json()["codebook"] == {"modes": 2, "newest": PLACE, "traces_since": 1}
    study.merge_modes(PLACE, into=DEPOT)
    assert study.status().as_json()["codebook"] == {"modes": 1, "newest": DEPOT, "traces_since": 2}


def test_names_for_one_thing_keep_each_others_clean_traces(study, tmp_path):
    with copy_for(study, "bob", tmp_path) as copy:
        for own, who, name in ((study, "ann", "Wrong depot"), (copy, "bob", "Wrong place")):
            own.new_mode(name)
            complete(own, "a", *[name] * (who == "ann"), who=who)
    study.merge(tmp_path / "bob.db")
    study.merge_modes("Wrong place", into=DEPOT)
    assert verdicts(study, DEPOT) == {"a ann": True, "a bob": None}
    study.merge_modes("Wrong place", into=DEPOT, same=True)
    assert verdicts(study, DEPOT) == {"a ann": True, "a bob": False}
    study.new_mode("Late answer")
    study.merge_modes(DEPOT, into="Late answer")
    assert verdicts(study, "ours:late-answer") == {"a ann": True, "a bob": None}
    assert not study.check().faults


def test_others_labels_of_a_new_mode_are_held_back_until_the_recheck(study, cli):
    complete(study, "a")
    study.new_mode("Wrong depot")
    complete(study, "a", DEPOT, "1.3", who="bob")

    def shown():
        guide = cli("taxonomy", "guide", "ours", "--json", "--as", "cy").json["modes"][0]["examples"]
        found = cli("find", "--mode", DEPOT, "--json").json
        return [bool(each) for each in (guide, found, cli("labels", "list", "--wide", "--json").json)]

    assert shown() == [False, False, False]
    assert len(cli("find", "--mode", "1.3", "--json").json) == 1
    assert cli("labels", "list", "--wide", "--json", "--as", "cy").json[1]["ann"] is None
    complete(study, "a", DEPOT)
    assert shown() == [True, True, True]


def test_a_label_file_from_a_study_whose_modes_grew_changes_nothing_in_it(study, cli, tmp_path):
    for name in ("Wrong depot", "Wrong place"):
        study.new_mode(name)
        complete(study, "a", name)
    (file := tmp_path / "labels.csv").write_text(cli("labels", "list", "--csv").out)
    assert cli("labels", "import", file, "--json").json["unchanged"] == 1
