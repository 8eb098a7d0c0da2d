"""One annotator at work, whatever shows it."""
