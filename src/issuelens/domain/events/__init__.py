"""Which events deserve work, and how that work waits its turn."""
