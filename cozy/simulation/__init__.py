"""The loop that steps a building with its occupants, and how a run is set up and recorded."""
