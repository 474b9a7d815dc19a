"""The occupants' twins: who they are, where they are, what they feel and what they report."""
