"""A critic beside the baselines, as `train` and `critic` both put it."""

from annotator.learning.baselines import Standing
from annotator.reports.render.document import Cell, Interval, Number, Table
from annotator.stats.calibration import FEWEST_TASKS
from annotator.stats.ranking import Ranking

_NAMES = {"position": "the step number alone", "task_text": "the task text alone", "chance": "chance"}


def verdict(standing: Standing) -> str:
    baselines = standing.baselines
    if any(each.lead is None for each in baselines.values()):
        return f"It cannot be told from the baselines, which takes {FEWEST_TASKS} tasks with each label."
    if standing.beats_baseline:
        return "It beats the baselines."
    unbeaten = [_NAMES[name] for name, each in baselines.items() if not each.beaten]
    listed = " or ".join(filter(None, (", ".join(unbeaten[:-1]), unbeaten[-1])))
    return f"It is no better than the baselines: it has no clear lead over {listed}."


def _cells(ranking: Ranking, target: str) -> list[Cell]:
    area: list[Cell] = [Number(ranking.auroc), Interval(ranking.interval)]
    if target == "outcome":
        return area
    if target == "step":
        return [*area, Number(ranking.top1, 0, percent=True), Number(ranking.top3, 0, percent=True)]
    guesses = (ranking.top1, ranking.top1_interval), (ranking.top3, ranking.top3_interval)
    return [
        cell
        for share, bounds in guesses
        for cell in (Number(share, 0, percent=True), Interval(bounds, digits=0, percent=True))
    ]


def standing_table(standing: Standing, target: str) -> Table:
    area, guesses = ["AUROC", "95% interval"], ["First guess", "First three"]
    columns = {
        "outcome": area,
        "step": area + guesses,
        "root-cause": [name for each in guesses for name in (each, "95% interval")],
    }[target]
    rows = {"the critic": standing.ranking} | {
        _NAMES[name]: each.ranking for name, each in standing.baselines.items()
    }
    note = "Intervals are over tasks."
    if target != "root-cause":
        note = f"AUROC is how often a bad step outscores a good one. {note}"
    if target != "outcome":
        note += " A guess is right if it is on a marked step, in the runs that have one."
    cells = [[name.removeprefix("the ").capitalize(), *_cells(each, target)] for name, each in rows.items()]
    return Table(["Scored by", *columns], cells, note=note)
