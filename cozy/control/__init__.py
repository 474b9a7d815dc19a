"""From a strategy's decision to the band that reaches the building."""
