from hypothesis import given
from hypothesis import strategies as st

from annotator.model.traces.tasks import TaskGroups


@given(st.lists(st.tuples(st.sampled_from("abcdef"), st.sampled_from("uvwxyz")), max_size=10))
def test_groups_are_closed_and_ignore_order(pairs):
    tasks = {str(number): pair for number, pair in enumerate(pairs)}
    forward, backward = TaskGroups(), TaskGroups()
    for groups, order in ((forward, tasks), (backward, reversed(tasks))):
        for trace in order:
            groups.add(trace, [tasks[trace][0]], tasks[trace][1])
    for one, (task_id, text) in tasks.items():
        assert forward.key(one) == backward.key(one)
        for other, (other_id, other_text) in tasks.items():
            if task_id == other_id or text == other_text:
                assert forward.key(one) == forward.key(other)
