"""The home energy advisor: answers grounded in a home's own meter data and in simulation."""
