"""A practice round's answer keys, and the reviews that are scored against them."""

from annotator.model.reviews.review import Review
from annotator.model.rules.practice import Answer, Key, ModeKey
from annotator.store.database import Database
from annotator.store.reviews.blindness import Blindness
from annotator.store.reviews.reviews import load_reviews
from annotator.store.reviews.rounds import ANSWERS
from annotator.store.settings import setting


def load_keys(db: Database, round: str) -> dict[str, Key]:
    """By trace, as they were frozen when the round was made."""
    keys = {}
    for trace, key in (setting(db, ANSWERS + round) or {}).items():
        modes = [each | {"answers": [Answer(**one) for one in each["answers"]]} for each in key["modes"]]
        keys[trace] = Key(key["basis"], [ModeKey(**each) for each in modes], key["remarks"])
    return keys


def attempts(db: Database, round: str, trainee: str) -> dict[str, Review]:
    """By trace, what a trainee had completed before seeing any answer or other help. Only that is scored."""
    own = (each for each in load_reviews(db, annotator=trainee, practice=True) if each.round == round)
    versions = map(Blindness(db).version, own)
    return {each.trace: each for each in versions if each and each.status == "complete"}
