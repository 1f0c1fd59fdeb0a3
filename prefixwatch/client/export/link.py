"""HTTP to the service, on the standard library. The token goes to the configured URL alone."""

import ipaddress
import urllib.request
from contextlib import suppress
from functools import cached_property
from http.client import HTTPException
from typing import NamedTuple
from urllib.parse import urlsplit

from prefixwatch.client.settings import ClientSettings
from prefixwatch.core.retry_after import seconds_to_wait

_MAX_REPLY_BYTES = 8 << 20
_LONGEST_PAUSE = 300.0


class Unreachable(Exception):
    """The service gave no HTTP answer."""


class Reply(NamedTuple):
    status: int
    body: bytes
    retry_after: float = 0


class Link:
    def __init__(self, settings: ClientSettings) -> None:
        self._url = settings.url
        self._headers = {"Authorization": f"Bearer {settings.token}"} if settings.token else {}

    @property
    def address(self) -> str:
        """The URL, fit to be shown."""
        scheme, separator, rest = self._url.rpartition("://")
        return scheme + separator + rest.rpartition("@")[2]

    @cached_property
    def _opener(self) -> urllib.request.OpenerDirector:
        # Built by hand, so that it has no handler for redirects.
        opener, parts = urllib.request.OpenerDirector(), urlsplit(self._url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise Unreachable("PREFIXWATCH_URL must start with http:// or https://")
        if not is_loopback(self._url):
            opener.add_handler(urllib.request.ProxyHandler())
        opener.add_handler(urllib.request.HTTPHandler())
        if parts.scheme == "https":
            import ssl

            opener.add_handler(urllib.request.HTTPSHandler(context=ssl.create_default_context()))
        return opener

    def request(self, path: str, gzipped: bytes | None = None, timeout: float = 10) -> Reply:
        """GET a path, or POST compressed JSON Lines to it. Raises Unreachable."""
        headers = dict(self._headers)
        if gzipped is not None:
            headers |= {"Content-Type": "application/x-ndjson", "Content-Encoding": "gzip"}
        try:
            opener = self._opener
            request = urllib.request.Request(self._url + path, gzipped, headers)
            with opener.open(request, timeout=timeout) as response:
                asked = response.headers["Retry-After"] if response.status in (429, 503) else None
                pause = min(max(seconds_to_wait(asked or ""), 0), _LONGEST_PAUSE)
                return Reply(response.status, response.read(_MAX_REPLY_BYTES), pause)
        except (OSError, HTTPException, ValueError) as error:
            # Not the error's own text: that of a bad header would quote the token.
            cause = getattr(error, "reason", error)
            raise Unreachable(getattr(cause, "strerror", None) or type(cause).__name__) from None


def is_loopback(url: str) -> bool:
    with suppress(ValueError):
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    return False
