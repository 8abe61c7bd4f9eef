"""Asking a reporter for what is missing, and what happens while the issue waits for them."""
