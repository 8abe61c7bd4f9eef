"""The rules for keeping a wiki current with merged changes."""
