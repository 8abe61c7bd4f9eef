"""Free text: a model that sees only the user's own words picks the jobs, and code checks and runs them."""
