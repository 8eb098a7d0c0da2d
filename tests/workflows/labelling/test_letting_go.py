import gc
import weakref

from annotator.workflows.labelling.session import Session
from tests.support import store_trace


def test_a_trace_that_was_left_is_freed_without_waiting_for_the_collector(db):
    store_trace(db)
    gc.disable()
    try:
        with Session(db, "ann") as session:
            opened = session.open(session.resume())
            opened.editor.tag("1.3", 1)
            editor = weakref.ref(opened.editor)
            del opened
            assert editor() is None
    finally:
        gc.enable()
