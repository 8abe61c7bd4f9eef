"""Rules in policy: what an issue says gives it a label, a type, an owner or a saved reply."""
