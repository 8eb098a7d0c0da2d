"""What any critic may see of a run."""
