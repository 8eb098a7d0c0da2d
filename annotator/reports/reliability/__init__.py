"""How dependably tasks succeed when they are run again."""
