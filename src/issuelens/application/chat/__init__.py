"""Answers a request in words: a command, or steps that a model chooses."""
