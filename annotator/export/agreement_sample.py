"""The card's agreement figures, from a bounded number of traces."""

from annotator.model.reviews.review import Review
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.traces.trace import Trace
from annotator.reports.agreement import Agreement
from annotator.store.database import Database
from annotator.store.reviews.reviews import load_reviews
from annotator.store.traces.outlines import Outline

MAX_TRACES = 1_000


class AgreementSample:
    """The first traces offered that two people reviewed. Ids are hashes, so their order is arbitrary."""

    def __init__(self) -> None:
        self.outlines: dict[str, Outline] = {}
        #: How many traces the sample was drawn from.
        self.population = 0
        self._people: set[str] = set()

    def offer(self, trace: Trace, reviews: list[Review]) -> None:
        people = {each.annotator for each in reviews if each.kind == "human" and each.role == "annotation"}
        self._people |= people
        if len(people) > 1:
            self.population += 1
            if len(self.outlines) < MAX_TRACES:
                self.outlines[trace.id] = Outline(len(trace.steps), trace.task_id)

    def measure(self, db: Database, catalog: Catalog) -> Agreement | None:
        if not self.outlines:
            return None
        chosen = [each for each in load_reviews(db, traces=self.outlines) if each.annotator in self._people]
        return Agreement.among(db, chosen, self.outlines, catalog)
