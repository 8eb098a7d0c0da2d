"""One annotator at work, whatever shows it.

Start at session. Which traces: starting, queues, browsing, searching, pairs.
One review: reading, editor, saver.
Help, which may end blindness: examples, suggestions, pointers, practice.
Settling disagreements: adjudication, positions, majorities.
Off the key thread: jobs, worker, critic_jobs.
"""
