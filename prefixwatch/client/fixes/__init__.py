"""Rewrites that make requests hit the cache, and the learning that decides on them."""
