"""Rewrite the list of modes in docs/mast-guide.md from the bundled taxonomies."""

from pathlib import Path

from annotator.model.taxonomies.taxonomy import DEFAULT_TAXONOMIES, Mode, Taxonomy, bundled_taxonomy

GUIDE = Path(__file__).resolve().parent.parent / "docs" / "mast-guide.md"
MARKER = "<!-- The rest is generated from schemas/taxonomies/ by `python scripts/mast_guide.py`. -->"


def _mode_section(mode: Mode) -> str:
    facts = f"- **Example:** {mode.example}\n- **Tag:** {mode.tag_at}"
    return "\n\n".join([f"#### `{mode.code}` {mode.name}", mode.definition, facts])


def _taxonomy_sections(taxonomy: Taxonomy) -> list[str]:
    sections = [f"## {taxonomy.title} (`{taxonomy.key}`)", taxonomy.source]
    for group in taxonomy.groups:
        sections.append(f"### {group.name}" if len(taxonomy.groups) > 1 else "### Modes")
        sections += map(_mode_section, group.modes)
    return sections


def _questions(taxonomies: list[Taxonomy]) -> str:
    """Both modes of a pair ask the same question, which names them."""
    modes = [mode for taxonomy in taxonomies for group in taxonomy.groups for mode in group.modes]
    return "\n".join(dict.fromkeys(f"- {question}" for mode in modes for question in mode.differs.values()))


def regenerate(guide: str) -> str:
    """The guide's own text down to the marker, then every default mode."""
    taxonomies = list(map(bundled_taxonomy, DEFAULT_TAXONOMIES))
    sections = [guide[: guide.index(MARKER)] + MARKER]
    for taxonomy in taxonomies:
        sections += _taxonomy_sections(taxonomy)
    return "\n\n".join([*sections, "## Telling modes apart", _questions(taxonomies)]) + "\n"


if __name__ == "__main__":
    GUIDE.write_text(regenerate(GUIDE.read_text(encoding="utf-8")), encoding="utf-8")
