"""EnergyPlus through its API: reading and upgrading models, and stepping them in a child process."""
