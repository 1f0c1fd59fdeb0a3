"""The public face of the fixes."""

from prefixwatch.client.call import Layer
from prefixwatch.client.watching import Client, attach, attach_all


def optimize(
    client: Client, *, provider: str | None = None, responses: Layer | None = None
) -> Client:
    """Watch a client. `responses` answers repeated calls without the provider."""
    return attach(client, [] if responses is None else [responses], provider=provider)


def optimize_all(*, provider: str | None = None, responses: Layer | None = None) -> None:
    """The same for every client of the supported SDKs."""
    attach_all([] if responses is None else [responses], provider=provider)
