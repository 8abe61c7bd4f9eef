"""Which open issues could be closed, and on what evidence. Age alone is never a reason."""
