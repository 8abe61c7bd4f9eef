"""Reads text that other people wrote, and makes our own safe to publish."""
