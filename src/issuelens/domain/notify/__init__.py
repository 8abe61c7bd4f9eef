"""Who may be sent a message, and what it looks like."""
