"""Commands, conversations, and what a request in words may touch."""
