"""Traces, their steps and runs, and which of them are one task."""
