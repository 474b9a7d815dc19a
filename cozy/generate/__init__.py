"""Generators: a floor plan becomes a model, a staff list trajectories, and a climate a weather year."""
