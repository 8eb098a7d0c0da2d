"""One call of a model: its bytes, what they mean in each API, and giving them again."""
