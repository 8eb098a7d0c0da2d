"""Putting mistakes right without losing history."""
