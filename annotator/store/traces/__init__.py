"""Stored traces and runs."""
