"""A report described once, and rendered in each form."""
