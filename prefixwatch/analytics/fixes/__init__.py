"""The service's side of the caching client: its plan, its price ratios, and what it saved."""
