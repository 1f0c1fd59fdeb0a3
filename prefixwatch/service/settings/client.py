"""What only the hooks read. It is known here so that an app and the service can share a file."""

from prefixwatch.service.settings import Section


class Client(Section):
    scope: str | None = None
    spool: str | None = None
    disabled: bool = False
