"""The `status` command."""

from annotator.cli.output import Output
from annotator.study import Study


def status(study: Study, output: Output) -> None:
    """Show each person's progress, time per trace and overlap. It gives away no labels."""
    output.emit(study.status())
