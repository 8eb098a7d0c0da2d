"""Lists that hold no figure."""
