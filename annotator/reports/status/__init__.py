"""How far a study has got."""
