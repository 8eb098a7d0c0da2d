"""What a pilot found, and how its runs went."""
