"""What the advisor and demand response share: a home's devices, plans, scheduler, household and house."""
