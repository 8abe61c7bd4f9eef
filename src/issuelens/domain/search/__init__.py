"""Searching the mirror with GitHub's own query syntax."""
