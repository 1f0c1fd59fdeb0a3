"""Alert rules, their state and their delivery."""
