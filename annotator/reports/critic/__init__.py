"""How good a critic's scores are, and what acting on them might gain."""
