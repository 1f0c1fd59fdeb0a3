"""The part that runs inside the user's app."""
