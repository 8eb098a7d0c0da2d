"""How common each failure mode is."""
