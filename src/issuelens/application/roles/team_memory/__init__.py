"""Team memory: the wiki as evidence for every role, and the role that keeps it current."""
