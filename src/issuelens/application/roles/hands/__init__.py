"""Hands are the tools with which a model acts: it runs commands, edits files and fetches pages."""
