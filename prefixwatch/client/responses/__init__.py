"""The response cache: answers a repeated question without calling the provider."""

from prefixwatch.client.responses.cache import ResponseCache

__all__ = ["ResponseCache"]
