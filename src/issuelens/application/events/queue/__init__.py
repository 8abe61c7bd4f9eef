"""Events that arrive by themselves: each becomes a durable job, and those that never arrived are looked for."""
