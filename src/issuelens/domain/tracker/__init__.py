"""What GitHub holds, as values."""
