"""Training the built-in critic, and scoring a study with it."""

from collections.abc import Iterator
from pathlib import Path

from annotator.model.critics.targets import TARGETS, Target
from annotator.model.errors import DataError, arg
from annotator.queries.reruns import reruns_left_out, without_reruns
from annotator.queries.reviews import Purpose, Scope, select_reviews
from annotator.reports.registry import Measured, report
from annotator.study.base import AnyPath, Json, Names, StudyBase, require_one_of, several


class Critics(StudyBase):
    def train_critic(
        self,
        out: AnyPath,
        *,
        target: Target = "step",
        hindsight: bool = False,
        collection: str | None = None,
        where: Names = (),
        annotators: Names = (),
        include_models: bool = False,
    ) -> Measured:
        """`annotator train`."""
        from annotator.learning.examples import gather_examples
        from annotator.learning.file import write_critic
        from annotator.learning.training import TooFewLabelsError, train

        require_one_of("target", target, TARGETS)
        traces = self._chosen(collection, where)
        if target == "outcome":
            traces = without_reruns(self._db, traces)
            for warning in reruns_left_out(traces):
                self._warn(warning)
        scope = Scope(traces, several(annotators), include_models=include_models)
        study = select_reviews(self._counted, Purpose.CONSENSUS, scope)
        examples = gather_examples(self._db, study, target, hindsight=hindsight or target == "root-cause")
        try:
            trained = train(
                examples, [f"collection={collection}"] * (collection is not None) + several(where)
            )
        except TooFewLabelsError as error:
            advice = [f"Left out: {', '.join(study.left_out.in_words())}"] * bool(study.left_out.in_words())
            if (
                target != "outcome"
                and examples.runs
                and all(all(run.labels.values()) for run in examples.runs)
            ):
                other = "root-cause" if target == "step" else "step"
                advice.append(f"No step is known to be otherwise, so try {arg('target')} {other}")
            elif target != "outcome" and any(each.success is not None for each in study.traces.values()):
                advice.append(f"{arg('target')} outcome needs no labels")
            raise DataError(". ".join([str(error), *advice])) from error
        write_critic(trained.critic.file, Path(out))
        return report("train", trained, examples, study, str(out))

    def score(self, critic: AnyPath, *, collection: str | None = None, where: Names = ()) -> Iterator[Json]:
        """`annotator score`, a trace at a time."""
        from annotator.learning.critic import Critic
        from annotator.learning.scoring import score_study

        return score_study(self._db, Critic.load(critic), self._chosen(collection, where))
