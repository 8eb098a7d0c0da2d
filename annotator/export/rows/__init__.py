"""The kinds of row, and the text that goes into them."""
