"""Bringing traces, labels and dumps into a study."""
