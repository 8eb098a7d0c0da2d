"""Reading steps for a search, and the index that spares reading most of them."""
