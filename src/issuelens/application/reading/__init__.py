"""Reads one thing from the tracker for any role: policy, an issue as it stands, where the wiki is."""
