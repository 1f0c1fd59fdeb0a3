"""Apart from the rest of the store, so that a command can catch it without loading a database."""


class StoreError(Exception):
    """The store cannot be used. The message says why, in words for the user."""
