"""The reports."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, get_args

from annotator.model.errors import UsageError, arg
from annotator.reports.registry import Measured, report
from annotator.reports.render.charts import ChartFormat
from annotator.reports.render.document import Document
from annotator.store.reviews.rounds import practice_rounds
from annotator.study.base import (
    AnyPath,
    Names,
    Share,
    StudyBase,
    given,
    require_one_of,
    require_range,
    several,
)


def _shares(**rates: Share | None) -> dict[str, float]:
    """Shares from what was typed for each rate that is given: 0.12, 12% or 12."""
    shares, bare = {}, {}
    for name, text in ((name, str(rate)) for name, rate in given(**rates).items()):
        signed = text.strip().endswith("%")
        try:
            number = float(text.strip().removesuffix("%"))
        except ValueError:
            number = -1
        if not 0 <= number <= 100:
            raise UsageError(f"{arg(name)} {text}: give a share from 0 to 1, or a percentage up to 100%")
        shares[name] = number / 100 if signed or number > 1 else number
        if number and not signed:
            bare[arg(name)] = number
    for option, number in bare.items():
        if number <= 1 < max(bare.values()):
            raise UsageError(
                f"{option} {number:g}: beside a percentage, this could be {number:g}% or {100 * number:g}%; "
                "write it with a % sign"
            )
    return shares


class Figures(StudyBase):
    def status(self) -> Measured:
        """`annotator status`."""
        return report("status", self._counted)

    def measure_agreement(
        self,
        *,
        annotators: Names = (),
        collection: str | None = None,
        round: str | None = None,
        include_models: bool = False,
        within: Sequence[int] | None = (),
        where: Names = (),
    ) -> Measured:
        """`annotator agree`."""
        within = [within] if isinstance(within, int) else within or ()
        require_range("within", min(within, default=0), 0)
        if round in practice_rounds(self._db):
            if collection or where or within or include_models:
                raise UsageError(f"{round!r} is a practice round; only {arg('annotators')} narrows its score")
            return report("practice", self._db, round, several(annotators))
        whose = {"annotators": several(annotators), "round": round, "include_models": include_models}
        return report("agree", self._counted, collection, within, several(where), **whose)

    def agreement_page(self, agreement: Measured) -> Document:
        """Every figure, with the prevalence and the disputed steps."""
        from annotator.reports.agreement.page import agreement_page

        return (
            agreement.document()
            if agreement.name == "practice"
            else agreement_page(self._db, agreement.result)
        )

    def disagreements(
        self,
        *,
        mode: str | None = None,
        collection: str | None = None,
        where: Names = (),
        annotators: Names = (),
        round: str | None = None,
    ) -> Measured:
        """`annotator adjudicate --list`."""
        return report(
            "disagreements", self._db, self._scope(collection, where, annotators, round), mode or None
        )

    def measure_stats(
        self,
        *,
        annotators: Names = (),
        collection: str | None = None,
        where: Names = (),
        round: str | None = None,
        by: Names = (),
        include_models: bool = False,
        judge: str | None = None,
        assume_random: bool = False,
    ) -> Measured:
        """`annotator stats`, with the five standard breakdowns and any others in `by`."""
        names, where = several(annotators), several(where)
        if judge is None:
            if assume_random:
                raise UsageError(f"{arg('assume_random')} goes with {arg('judge')} NAME")
            whose = {"annotators": names, "round": round, "include_models": include_models}
            return report("stats", self._counted, collection, where, several(by), **whose)
        for name, value in (("include_models", include_models), ("by", by), ("round", round is not None)):
            if value:
                raise UsageError(f"{arg('judge')} does not go with {arg(name)}")
        return report("corrected", self._counted, judge, collection, names, assume_random, where)

    def measure_comparison(
        self, baseline: str, treatment: Names, *, by: Names = (), noise: str | None = None
    ) -> Measured:
        """`annotator compare`, on collections. There may be several treatments."""
        return report("compare", self._counted, baseline, several(treatment), noise=noise, by=several(by))

    def what_if(
        self,
        *,
        failure_rate: Share | None = None,
        recovery_rate: Share | None = None,
        disruption_rate: Share | None = None,
    ) -> Measured:
        """`annotator compare`, on three rates. All are needed."""
        rates = {
            "failure_rate": failure_rate,
            "recovery_rate": recovery_rate,
            "disruption_rate": disruption_rate,
        }
        if missing := [arg(name) for name, rate in rates.items() if rate is None]:
            raise UsageError(f"a what-if needs all three rates; add {' and '.join(missing)}")
        return report("what-if", **_shares(**rates))

    def measure_reliability(self, collection: str) -> Measured:
        """`annotator reliability`."""
        return report("reliability", self._counted, collection)

    def critic(
        self,
        scores: AnyPath,
        *,
        target: str | None = None,
        recovery_rate: Share | None = None,
        disruption_rate: Share | None = None,
        compare: tuple[str, str] | None = None,
    ) -> Measured:
        """`annotator critic`. Scores that come with labels need no study."""
        rates = _shares(recovery_rate=recovery_rate, disruption_rate=disruption_rate)
        db = self._counted if compare else self._db_if_any
        return report("critic", Path(scores), db, target, compare, **rates)

    def charts(
        self, command: str, out: AnyPath, *arguments: Any, format: str = "pdf", **options: Any
    ) -> list[Path]:
        """`--charts`. The other arguments are those of the report's own method."""
        from annotator.reports.render.chart_files import write_charts

        methods: dict[str, Callable[..., Measured]] = {
            "stats": self.measure_stats,
            "agree": self.measure_agreement,
            "compare": self.measure_comparison,
            "what-if": self.what_if,
            "reliability": self.measure_reliability,
            "critic": self.critic,
        }
        if command not in methods:
            raise UsageError(f"the reports with charts are {', '.join(methods)}, not {command!r}")
        require_one_of("format", format, get_args(ChartFormat))
        measured = methods[command](*arguments, **options)
        document = self.agreement_page(measured) if command == "agree" else measured.document()
        return write_charts(document, measured.name, Path(out), format, self._warn)
