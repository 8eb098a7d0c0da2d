"""Rewrite the list of modes in docs/mast-guide.md from the bundled taxonomies."""

from pathlib import Path

from annotator.model.taxonomies.taxonomy import DEFAULT_TAXONOMIES, Mode, Taxonomy, bundled_taxonomy

GUIDE = Path(__file__).resolve().parent.parent / "docs" / "mast-guide.md"
MARKER = "<!-- The rest is generated from schemas/taxonomies/ by `python scripts/mast_guide.py`. -->"


def _mode_section(mode: Mode) -> str:
    facts = [f"- **Example:** {mode.example}", f"- **Where to tag:** {mode.tag_at}"]
    facts += [f"- **Or `{code}`?** {question}" for code, question in mode.differs.items()]
    if mode.aliases:
        facts.append(f"- **Also published as:** {'; '.join(mode.aliases)}")
    return "\n\n".join([f"#### `{mode.code}` {mode.name}", mode.definition, "\n".join(facts)])


def _taxonomy_sections(taxonomy: Taxonomy) -> list[str]:
    sections = [f"## {taxonomy.title} (`{taxonomy.key}`)", taxonomy.source]
    for group in taxonomy.groups:
        sections.append(f"### {group.name}" if len(taxonomy.groups) > 1 else "### Modes")
        sections += map(_mode_section, group.modes)
    return sections


def regenerate(guide: str) -> str:
    """The guide's own text down to the marker, then every default mode."""
    sections = [guide[: guide.index(MARKER)] + MARKER]
    for name in DEFAULT_TAXONOMIES:
        sections += _taxonomy_sections(bundled_taxonomy(name))
    return "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    GUIDE.write_text(regenerate(GUIDE.read_text(encoding="utf-8")), encoding="utf-8")
