"""Callbacks for frameworks. Each module imports its framework, so import it only on demand."""
