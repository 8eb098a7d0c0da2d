import pytest

from annotator import Study
from annotator.store.database import Database
from tests.learning.studies import fill


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A study of forty synthetic runs, its critic's file, and the report."""
    folder = tmp_path_factory.mktemp("trained")
    with Database(folder / "study.db", create=True) as db:
        fill(db, range(40))
    with Study(folder / "study.db") as study:
        return study.path, folder / "critic.json", study.train(folder / "critic.json")
