"""A run in progress: what belongs to it, what the critic does in it, and the trace that it becomes."""
