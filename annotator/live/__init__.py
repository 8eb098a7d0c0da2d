"""A server between an agent and its model: recording runs, letting a critic step in, and pilots."""
