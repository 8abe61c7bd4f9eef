"""Turns what was read into the sections that a model is shown."""
