"""Posts JSON to a secret URL."""

from collections.abc import Mapping

import httpx

from prefixwatch.alerts.channels.channel import Undelivered
from prefixwatch.core.retry_after import seconds_to_wait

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
            retry_after=seconds_to_wait(response.headers.get("retry-after", "")),
        )
