"""What happens on GitHub becomes work: queued, then decided one issue at a time."""
