"""Growing a codebook: from notes to modes, and back over the reviews that came before them."""
