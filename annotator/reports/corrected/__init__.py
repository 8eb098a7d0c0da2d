"""A judge's rates, corrected by a random human sample."""
