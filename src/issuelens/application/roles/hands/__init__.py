"""What a model can do in a sandbox, and the log from which it wakes."""
