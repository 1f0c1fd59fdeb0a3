"""Pure code that the client and the service share. It does no I/O."""
