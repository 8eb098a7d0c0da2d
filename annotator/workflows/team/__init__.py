"""Sharing work out, and gathering it in."""
