"""Sharing out the work, and bringing it together again."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from annotator.model.shape import Unlisted, json_of
from annotator.model.text import counted
from annotator.queries.rounds import assignable, assigned_traces, find_round
from annotator.store.reviews.names import current_name
from annotator.store.reviews.rounds import load_rounds
from annotator.study.base import AnyPath, Json, Names, Share, StudyBase, given, several

if TYPE_CHECKING:
    from annotator.workflows.team.merging import MergeSummary


@dataclass(frozen=True, slots=True)
class Assignment:
    round: str
    created: bool
    plan: Json
    traces: int
    shared: int
    unassigned: int
    queues: Mapping[str, list[str]]
    overlap: list[Json]
    files: dict[str, str]
    practice: bool
    sensitive: Json
    #: The people whose handout was already there.
    kept: Unlisted[list[str]]

    as_json = json_of


class Team(StudyBase):
    def assign(
        self,
        *names: str,
        round: str = "1",
        overlap: Share | None = None,
        raters: int | None = None,
        sample: int | None = None,
        seed: int | None = None,
        stratify: str | None = None,
        collection: str | None = None,
        again: str | None = None,
        out: AnyPath | None = None,
        where: Names = (),
        practice: bool = False,
    ) -> Assignment:
        """`annotator assign`. With just `round` and `out`, it writes an existing round's handouts."""
        from annotator.reports.status.measure import shared_by_pair
        from annotator.workflows.team.assign import RoundPlan, plan_round, practised
        from annotator.workflows.team.handouts import plan_handouts, write_handout

        plan = given(
            overlap=None if overlap is None else str(overlap), raters=raters, sample=sample, seed=seed
        )
        plan |= given(stratify=stratify, collection=collection, again=again, where=several(where) or None)
        # The first real round keeps its usual name.
        round = "practice" if practice and round == "1" else round
        db = self._db
        # One transaction, so that a file in the way leaves no round behind.
        with db.write():
            rounds = load_rounds(db)
            exists = any(each.name == round and (each.practice or not practice) for each in rounds)
            if out and not plan and (exists or not (names or practice)):
                made, created = find_round(rounds, round), False
            else:
                wanted = RoundPlan(names, **plan, practice=practice)
                made, created = plan_round(db, round, wanted, actor=self.actor)
            people = [current_name(db, name.strip()) for name in names or made.queues]
            files = plan_handouts(made, people, Path(out)) if out else {}
        if created and not practice and (known := practised(db, people) - assigned_traces(*load_rounds(db))):
            self._warn(f"left out {counted(len(known), 'trace')} that some of these people had for practice")
        sensitive = {
            who: write_handout(db, who, file.path, self._warn) for who, file in files.items() if file.written
        }
        readers = Counter(trace for queue in made.queues.values() for trace in queue)
        pairs = sorted(shared_by_pair({} if made.practice else made.queues).items())
        return Assignment(
            round=made.name,
            created=created,
            plan=made.plan,
            traces=len(readers),
            shared=sum(count > 1 for count in readers.values()),
            unassigned=len(assignable(db) - assigned_traces(*load_rounds(db))),
            queues=made.queues,
            overlap=[{"annotators": list(pair), "planned": count} for pair, count in pairs],
            files={person: str(file.path) for person, file in files.items()},
            practice=made.practice,
            sensitive=sensitive,
            kept=[person for person, file in files.items() if not file.written],
        )

    def merge(self, *files: AnyPath, dry_run: bool = False) -> "MergeSummary":
        """`annotator merge`."""
        from annotator.workflows.team.merging import merge_files

        return merge_files(self.path, [Path(file) for file in files], dry_run=dry_run)
