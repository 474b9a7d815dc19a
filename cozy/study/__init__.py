"""Running strategies: one run, or many at once."""
