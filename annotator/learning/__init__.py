"""The built-in critic, and the trivial baselines that any critic has to beat."""
