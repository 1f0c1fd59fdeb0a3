"""Tells a request that a web page made behind the user's back from one that the user meant."""

import ipaddress
import re
from collections.abc import Mapping
from functools import lru_cache

Headers = Mapping[bytes, bytes]

_HOST = re.compile(rb"(?:\[([0-9a-f:.]+)\]|([0-9a-z.]+))(?::\d+)?")
_PROXY_HEADERS = (b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-real-ip")


def is_from_another_site(headers: Headers) -> bool:
    """Following a link is the one thing that another site may have the browser do."""
    if (origin := headers.get(b"origin")) is not None:
        host = headers.get(b"host", b"")
        return origin not in (b"http://" + host, b"https://" + host)
    # Browsers send no Origin for images, scripts and frames.
    return (
        headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
        and headers.get(b"sec-fetch-dest") != b"document"
    )


def is_addressed_to_loopback(headers: Headers) -> bool:
    """False for a request that a proxy passed on, or one to a name rebound to this machine."""
    return _is_loopback(headers.get(b"host", b"")) and headers.keys().isdisjoint(_PROXY_HEADERS)


@lru_cache(maxsize=16)
def _is_loopback(host: bytes) -> bool:
    if (match := _HOST.fullmatch(host.lower())) is None:
        return False
    name = (match[1] or match[2]).decode()
    try:
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False
