"""Taxonomies, their versions, and the catalog of those in a study."""
