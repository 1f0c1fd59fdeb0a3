"""Which template a call belongs to, and what that is called."""
