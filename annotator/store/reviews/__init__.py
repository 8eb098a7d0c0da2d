"""Stored reviews, and the rounds and names that they go by."""
