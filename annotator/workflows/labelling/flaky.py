"""A collection's repeated runs by task, and labelling the tasks that only sometimes succeed."""

from annotator.model.errors import DataError
from annotator.model.traces.pairing import group_attempts
from annotator.store.database import Database
from annotator.store.traces.facts import load_attempts
from annotator.workflows.labelling.queues import ListQueue
from annotator.workflows.labelling.session import Session
from annotator.workflows.labelling.starting import start_session


def start_flaky_session(db: Database, annotator: str, collection: str) -> Session:
    """On the traces of the flaky tasks, with a task's runs together."""
    tasks, _ = group_attempts(load_attempts(db, collection))
    flaky = [task for task in tasks if task.flaky]
    if not flaky:
        raise DataError(f"no task in {collection!r} has both a success and a failure, so none is flaky")
    traces = [trace for task in flaky for trace in task.traces]
    if not traces:
        raise DataError(f"the flaky tasks in {collection!r} have outcomes but no traces to label")
    session = start_session(db, annotator)
    session.home = ListQueue(db, traces, title=f"flaky in {collection}", selection="flaky")
    session.follow(session.home)
    return session
