"""Events on issues. `decide` makes a proposal to store, `finish` applies it, and `plan_after` may follow."""
