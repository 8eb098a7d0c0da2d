"""How far the people in a study agree."""
