"""The codebook as a guide: each mode's definition, with examples from the study."""

from collections.abc import Iterator
from dataclasses import dataclass

from annotator.model.errors import DataError
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.taxonomies.naming import mode_title
from annotator.model.taxonomies.taxonomy import Mode, Taxonomy
from annotator.model.text import counted, one_line
from annotator.queries.cases import Case, best_cases, unspoilt
from annotator.queries.reviews import Purpose, Scope, select_reviews
from annotator.queries.saturation import Saturation, saturation
from annotator.queries.sight import still_labelling
from annotator.reports.render.document import Block, Document, Excerpt, Section, Table
from annotator.store.database import Database
from annotator.store.reviews.rounds import load_rounds
from annotator.store.traces.traces import load_step

_LONGEST = 400


@dataclass(frozen=True, slots=True)
class Example:
    """`text` is what was quoted as evidence, else the start of the step. `notes` are by annotator."""

    trace: str
    trace_name: str
    step: int
    agent: str
    text: str
    adjudicated: bool
    annotators: list[str]
    notes: dict[str, str]


@dataclass(frozen=True, slots=True)
class Entry:
    code: str
    name: str
    group: str
    definition: str
    tag_at: str
    illustration: str
    differs: dict[str, str]
    examples: list[Example]


@dataclass(frozen=True, slots=True)
class Guide:
    """`held_back` counts the labelled traces that give no example, as someone has yet to finish them."""

    taxonomies: list[str]
    modes: list[Entry]
    codebook: Saturation | None
    held_back: int


def _example(db: Database, case: Case) -> Example:
    step = load_step(db, case.trace, case.step)
    text = one_line(" … ".join(case.quotes) or step.decoded, _LONGEST)
    return Example(
        case.trace,
        case.trace_name,
        case.step,
        step.agent,
        text,
        case.adjudicated,
        case.annotators,
        case.notes,
    )


def _taxonomies(catalog: Catalog, name: str | None) -> list[Taxonomy]:
    if name is not None and name not in catalog.latest:
        raise DataError(f"the study has no taxonomy {name!r}, only {', '.join(catalog.latest)}")
    return catalog.active if name is None else [catalog.latest[name]]


def measure(db: Database, viewer: str, name: str | None, examples: int, *, include_models: bool) -> Guide:
    selection = select_reviews(db, Purpose.CONSENSUS, Scope(include_models=include_models))
    taxonomies = _taxonomies(selection.catalog, name)
    # A guide is handed round, so it must spoil nobody's assignment.
    readers = {viewer, *(person for each in load_rounds(db) for person in each.queues)}
    unfinished = {trace for person in readers for trace in still_labelling(db, person)}
    labelled = list(selection) if examples else []
    free = [trace for trace in labelled if trace.facts.id not in unfinished]
    readers.update(each.annotator for trace in free for each in trace.reviews if each.kind == "human")
    cases, held_back = unspoilt(db, best_cases(free), readers), len(labelled) - len(free)

    def entry(mode: Mode, group: str) -> Entry:
        best = cases.get(mode.code, [])[:examples]
        guidance = mode.definition, mode.tag_at, mode.example, mode.differs
        return Entry(mode.code, mode.name, group, *guidance, [_example(db, case) for case in best])

    modes = [entry(mode, group.name) for each in taxonomies for group in each.groups for mode in group.modes]
    return Guide([each.key for each in taxonomies], modes, saturation(db), held_back)


def _blocks(entry: Entry, names: dict[str, str]) -> Iterator[Block]:
    yield entry.definition
    yield entry.tag_at and f"Tag: {entry.tag_at}"
    for code, question in entry.differs.items():
        yield f"Or {names.get(code, code)}? {question}"
    if entry.illustration and not entry.examples:
        yield f"For instance: {entry.illustration}"
    for each in entry.examples:
        whose = f"{'adjudicated; ' * each.adjudicated}tagged by {', '.join(each.annotators)}"
        heading = f"{each.trace_name}, step {each.step}, {each.agent} ({whose})"
        yield Excerpt(heading, each.text, list(each.notes.items()))


def document(result: Guide, flat: bool = False) -> Document:
    """A `flat` one is a table of the definitions, for programs."""
    if flat:
        rows = [[each.code, each.name, each.group, each.definition, each.tag_at] for each in result.modes]
        return Document("Codebook", [Section([Table(["Code", "Name", "Group", "Definition", "Tag"], rows)])])
    names = {each.code: each.name for each in result.modes}
    shown = sum(bool(each.examples) for each in result.modes)
    lead = [
        f"{counted(len(result.modes), 'mode')} from {', '.join(result.taxonomies)};"
        f" {shown:,} with examples from this study.",
        f"{result.codebook}." if result.codebook else "",
        f"No example comes from the {counted(result.held_back, 'trace')} that someone is still labelling."
        * bool(result.held_back),
    ]
    sections = [
        Section(_blocks(each, names), f"{mode_title(each.code, names)} · {each.group}")
        for each in result.modes
    ]
    return Document("Codebook", [Section([" ".join(filter(None, lead))]), *sections], prose=True)
