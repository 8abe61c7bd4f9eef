"""The pages: inbox, runs, repositories and chat."""
