import runpy

import pytest

from annotator.model.taxonomies.taxonomy import DEFAULT_TAXONOMIES, bundled_taxonomy
from tests.support import ROOT

MODES = {mode.code: mode for name in DEFAULT_TAXONOMIES for mode in bundled_taxonomy(name).modes}

# arXiv 2503.13657, v3.
PAPER = {
    "System Design Issues": {
        "1.1": "Disobey Task Specification",
        "1.2": "Disobey Role Specification",
        "1.3": "Step Repetition",
        "1.4": "Loss of Conversation History",
        "1.5": "Unaware of Termination Conditions",
    },
    "Inter-Agent Misalignment": {
        "2.1": "Conversation Reset",
        "2.2": "Fail to Ask for Clarification",
        "2.3": "Task Derailment",
        "2.4": "Information Withholding",
        "2.5": "Ignored Other Agent's Input",
        "2.6": "Reasoning-Action Mismatch",
    },
    "Task Verification": {
        "3.1": "Premature Termination",
        "3.2": "No or Incomplete Verification",
        "3.3": "Incorrect Verification",
    },
}


def test_mast_has_the_codes_and_names_of_the_paper():
    mast = bundled_taxonomy("mast")
    assert mast.key == "mast@3"
    assert "2503.13657" in mast.source
    assert {group.name: {mode.code: mode.name for mode in group.modes} for group in mast.groups} == PAPER


def test_silent_failures_carry_their_prefix():
    assert [mode.code for mode in bundled_taxonomy("silent").modes] == [
        "silent:error-inside-success",
        "silent:error-misread",
        "silent:fabricated-result",
    ]


@pytest.mark.parametrize("mode", MODES.values(), ids=list(MODES))
def test_a_mode_is_fully_described(mode):
    assert 0 < len(mode.definition) <= 75, "it is shown beside the name while choosing"
    assert mode.example
    assert mode.tag_at
    assert mode.differs
    for code in mode.differs:
        assert code != mode.code
        assert mode.code in MODES[code].differs


def test_a_name_or_alias_means_one_mode():
    names = [name.casefold() for mode in MODES.values() for name in (mode.name, *mode.aliases)]
    assert len(names) == len(set(names))


def test_titles_that_sources_dispute_are_no_aliases():
    assert MODES["3.2"].aliases == MODES["3.3"].aliases == ()


def test_the_guide_matches_the_taxonomies():
    script = runpy.run_path(str(ROOT / "scripts" / "mast_guide.py"))
    guide = script["GUIDE"].read_text(encoding="utf-8")
    assert guide == script["regenerate"](guide), "run: python scripts/mast_guide.py"
    assert all(mode.definition in guide for mode in MODES.values())
