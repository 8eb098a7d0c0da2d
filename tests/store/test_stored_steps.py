from annotator.model.identity import trace_id
from annotator.model.traces.trace import Part, Step, Trace
from annotator.store.traces.traces import add_trace, load_trace


def test_awkward_steps_come_back_as_they_were_stored(db):
    def steps(odd):
        return [
            Step("a", [Part("text", "-1")], locator="-1"),
            Step("a", [Part("text", "x", is_error=False)], parent=0, locator=""),
            Step("a", []),
            Step("a", [Part("tool_call", odd, f'"\\\n\0é{odd}', ""), Part("tool_result", "", is_error=True)]),
        ]

    trace = Trace(steps("\ud800"), name="\ud800", task="\ud800")
    trace.id = trace_id(trace)
    add_trace(db, trace)
    assert load_trace(db, trace.id) == Trace(steps("\ufffd"), name="\ufffd", task="\ufffd", id=trace.id)


def test_what_is_unknown_is_stored_as_null_and_a_flag_as_a_number(db):
    add_trace(db, Trace([Step("a", [Part("text", "x")])], success=False, id="1"))
    assert db.rows("SELECT typeof(repeat), typeof(success), success FROM traces") == [("null", "integer", 0)]
    columns = "recipients, parent, locator, intervention, parts, metadata"
    assert db.value(f"SELECT typeof(coalesce({columns})) FROM steps") == "null"
