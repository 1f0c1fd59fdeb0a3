"""Runs the API, the jobs and the dashboard until the process is told to stop."""

import ipaddress
import logging
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import uvicorn
from apscheduler.schedulers.background import BackgroundScheduler

from prefixwatch.core.discovery import modules_of
from prefixwatch.service.app import create_app
from prefixwatch.service.connection import ADDRESS_FILE
from prefixwatch.service.dashboard import mount_dashboard
from prefixwatch.service.parts import Service, open_service
from prefixwatch.service.settings import Settings, SettingsError
from prefixwatch.service.settings.general import General


def serve(
    settings: Settings, host: str, port: int, *, dashboard: bool, on_ready: Callable[[str], None]
) -> None:
    """Port 0 takes any free port. `on_ready` is given the URL."""
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        if not ipaddress.ip_address(address).is_loopback:
            raise SettingsError("the service has no access control, so it listens on loopback only")
        url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        with (
            open_service(settings, url=url, wait=5) as service,
            _jobs(service),
            _announced(service),
        ):
            app = create_app(service)
            if dashboard:
                mount_dashboard(app, url)
            config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=10)
            # uvicorn raises the signal again once it has stopped, and the store must still close.
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            with suppress(KeyboardInterrupt):
                on_ready(url)
                uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise SettingsError(f"cannot listen on {host}:{port}: {reason}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _jobs(service: Service) -> Iterator[None]:
    # A job that is still busy at its next turn is normal, and not worth a warning.
    logging.getLogger("apscheduler").setLevel(logging.ERROR)
    defaults = {"coalesce": True, "misfire_grace_time": None}
    scheduler = BackgroundScheduler(timezone="UTC", job_defaults=defaults)
    for module in modules_of("prefixwatch.service.jobs"):
        module.schedule(scheduler, service)
    scheduler.start()
    try:
        yield
    finally:
        service.analyst.close()
        scheduler.shutdown()


@contextmanager
def _announced(service: Service) -> Iterator[None]:
    """Leave the address in the data folder, where commands look for it."""
    path = service.settings[General].data / ADDRESS_FILE
    path.write_text(service.url or "")
    try:
        yield
    finally:
        path.unlink(missing_ok=True)
