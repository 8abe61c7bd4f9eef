"""Whose turn it is on each open issue."""
