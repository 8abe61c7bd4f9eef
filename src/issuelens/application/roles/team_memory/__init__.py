"""The team-memory role: keeps the project's wiki current from merged pull requests."""
