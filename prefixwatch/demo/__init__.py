"""The whole loop on a simulated provider."""
