import pytest

from tests.support import store_trace


@pytest.mark.parametrize(
    ("given", "spelt", "warned"),
    [
        ("CC-BY-4.0", "cc-by-4.0", False),
        ("CC BY-NC-SA 4.0", "cc-by-nc-sa-4.0", False),
        ("Apache 2.0", "apache-2.0", False),
        ("GPL-3.0-only", "gpl-3.0", False),
        ("ODbL-1.0", "odbl", False),
        ("CC0-1.0", "cc0-1.0", False),
        ("Proprietary", "proprietary", True),
    ],
)
def test_the_card_spells_a_licence_as_the_hub_does(db, cli, tmp_path, given, spelt, warned):
    store_trace(db, success=True)
    done = cli("export", "outcome-critic", "--out", tmp_path / "data", "--license", given)
    assert f'\nlicense: "{spelt}"\n' in (tmp_path / "data" / "README.md").read_text()
    assert ("may refuse the licence" in done.err) == warned
