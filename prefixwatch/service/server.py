"""Runs the API, the jobs and the dashboard until the process is told to stop."""

import ipaddress
import logging
import signal
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from prefixwatch.service.access.keyring import new_secret
from prefixwatch.service.address import Address, announced
from prefixwatch.service.app import create_app
from prefixwatch.service.dashboard import mount_dashboard
from prefixwatch.service.parts import Service, open_service
from prefixwatch.service.scheduler import running_jobs
from prefixwatch.service.settings import Settings, SettingsError
from prefixwatch.service.settings.access import Access
from prefixwatch.service.settings.general import General

log = logging.getLogger("prefixwatch")


def serve(
    settings: Settings, host: str, port: int, *, dashboard: bool, on_ready: Callable[[str], None]
) -> None:
    """Port 0 takes any free port. `on_ready` is given the URL that works from this machine."""
    with _listen(host, port) as listener:
        bound, port = listener.getsockname()[:2]
        needs_tokens = (
            settings[Access].require_tokens or not ipaddress.ip_address(bound).is_loopback
        )
        address = Address(_local_url(bound, port), new_secret())
        with (
            open_service(settings, url=address.url, wait=5) as service,
            running_jobs(service),
            announced(settings[General].data, address),
        ):
            app = create_app(service, needs_tokens=needs_tokens, owner_token=address.token)
            if dashboard:
                mount_dashboard(app, address.url)
            if needs_tokens and not app.state.keyring.listing():
                log.warning(
                    "Tokens are required and there are none yet. "
                    "Make one with: prefixwatch tokens create NAME --scope admin"
                )
            config = uvicorn.Config(
                app,
                log_level="warning",
                access_log=False,
                proxy_headers=needs_tokens,
                timeout_graceful_shutdown=10,
            )
            # uvicorn raises the signal again once it has stopped, and the store must still close.
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            with suppress(KeyboardInterrupt):
                on_ready(address.url)
                _Server(config, service).run([listener])


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, service: Service) -> None:
        super().__init__(config)
        self._service = service

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await super().shutdown(sockets)
        # The event loop waits for its threads, and a read may be waiting in one for analysis.
        self._service.analyst.close()


def _local_url(bound: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(bound, bound)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise SettingsError(f"cannot listen on {host}:{port}: {reason}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
