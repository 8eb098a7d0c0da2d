"""Reviews, their marks, and the history that they are made of."""
