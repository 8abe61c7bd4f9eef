"""Planning rules: which files to read, who approved, and which comments to post."""
