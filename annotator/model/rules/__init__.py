"""What reviews say when taken together."""
