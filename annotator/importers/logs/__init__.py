"""Logs that agents print."""
