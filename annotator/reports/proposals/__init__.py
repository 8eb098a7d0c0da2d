"""What came of running on from each proposal, with its note and without."""
