"""What a run recorded, what it scores, and the files that keep it."""
