"""Demand response with consent: from a grid request to a metered, audited result."""
