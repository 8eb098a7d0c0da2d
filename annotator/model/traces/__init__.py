"""Traces, their steps and runs, and which of them are one task.

The types: trace, checks, native, native_schema, step_ranges, filters.
Runs of one task: tasks, task_source, pairing, actions.
Versions of one trace: versions, growth, likeness, conversations.
Help in reading one: flow, mailbox, hints, why.
"""
