"""Whether the codebook has stopped growing."""

from dataclasses import dataclass

from annotator.model.text import counted
from annotator.store.database import Database
from annotator.store.made_modes import makings
from annotator.store.reviews.reviews import first_completed_after
from annotator.store.reviews.rounds import practice_rounds
from annotator.store.taxonomies import load_catalog


@dataclass(frozen=True, slots=True)
class Saturation:
    """`traces_since` counts those that a person first completed after the newest mode was made."""

    modes: int
    newest: str
    traces_since: int

    def __str__(self) -> str:
        return f"{counted(self.traces_since, 'trace')} since the last new mode"


def saturation(db: Database) -> Saturation | None:
    """None until a mode is made. One that was merged away or retired was not new after all."""
    live, made = load_catalog(db).modes, makings(db)
    if not (codes := [code for code in made if code in live]):
        return None
    since = first_completed_after(db, made[codes[-1]].clock, but_in=practice_rounds(db))
    return Saturation(len(codes), codes[-1], since)
