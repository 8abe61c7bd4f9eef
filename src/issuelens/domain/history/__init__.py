"""A tracker's past: its mirror, the advice drawn from it, and how that advice is scored."""
