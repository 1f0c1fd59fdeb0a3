"""Posts JSON to a secret URL."""

import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

import httpx

from prefixwatch.alerts.channels.channel import Undelivered

# These refuse the message itself. Anything else can pass once the receiver is put right.
_FINAL = (400, 410, 413, 422)


def post(url: str, body: str, headers: Mapping[str, str], timeout: float) -> None:
    headers = {"content-type": "application/json", "user-agent": "prefixwatch", **headers}
    try:
        with httpx.stream("POST", url, content=body, headers=headers, timeout=timeout) as response:
            status = response.status_code
    except httpx.TimeoutException:
        raise Undelivered(f"no answer in {timeout:g} s") from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise Undelivered(f"the connection failed ({type(error).__name__})") from None
    if not response.is_success:
        reason = f"HTTP {status} {httpx.codes.get_reason_phrase(status)}".strip()
        raise Undelivered(
            reason + ("; redirects are not followed" if response.is_redirect else ""),
            is_final=status in _FINAL,
            retry_after=_seconds(response.headers.get("retry-after", "")),
        )


def _seconds(retry_after: str) -> float:
    """The header holds either seconds or a date."""
    if retry_after.replace(".", "", 1).isdecimal():
        return float(retry_after)
    date = parsedate_tz(retry_after)
    return mktime_tz(date) - time.time() if date and date[0] < 9999 else 0
