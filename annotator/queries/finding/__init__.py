"""Finding steps across a study: by text, by label, or by likeness."""
