"""Running the user's agent, once or on many tasks, and leaving no process behind."""
