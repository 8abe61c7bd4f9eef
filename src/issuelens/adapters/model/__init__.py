"""A model over HTTP, in `direct`, and all that this adapter shares with the one on the Copilot SDK."""
