"""What the operator lets a sandbox do and reach."""
