"""How a command reaches the API: by URL, through the data folder's service, or in process."""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, TYPE_CHECKING, Any

import httpx
import msgspec

from prefixwatch.collector.destination import Destination
from prefixwatch.collector.receipt import Receipt
from prefixwatch.service.address import Address, address_in, withdraw
from prefixwatch.service.settings import Settings
from prefixwatch.service.settings.general import General
from prefixwatch.store.lock import FolderBusy, held

if TYPE_CHECKING:
    from prefixwatch.service.parts import Service

_TIMEOUT = httpx.Timeout(None, connect=10)
_BUSY_RETRIES = 30

OnWait = Callable[[str], None]


class ApiError(Exception):
    """The service could not be reached, or it refused. The message is for the user."""


class Api:
    def __init__(self, client: httpx.Client) -> None:
        self._client = client

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        with self._reaching():
            response = self._client.request(method, path, **options)
            for _ in range(_BUSY_RETRIES):
                if response.status_code != 429:
                    break
                time.sleep(1)
                response = self._client.request(method, path, **options)
        _check(response)
        return response

    def download(self, method: str, path: str, file: IO[bytes]) -> None:
        """Write a reply to a file without holding it in memory."""
        with (
            self._reaching(),
            self._client.stream(method, path, extensions={"file": file}) as reply,
        ):
            _check(reply)
            file.writelines(reply.iter_bytes())

    def get(self, path: str, **params: Any) -> Any:
        """Parameters that are `None` are left out."""
        given = {name: value for name, value in params.items() if value is not None}
        return msgspec.json.decode(self.request("GET", path, params=given).content)

    def post(self, path: str, body: Any = None) -> Any:
        reply = self.request("POST", path, json=body).content
        return msgspec.json.decode(reply) if reply else None

    def send(self, route: str, body: bytes) -> Receipt:
        reply = self.request("POST", f"/v1/{route}", content=body)
        return msgspec.json.decode(reply.content, type=Receipt)

    def read_cursors(self, names: Sequence[str]) -> Mapping[str, str]:
        return dict(self.post("/v1/cursors/read", names))

    def write_cursors(self, values: Mapping[str, str]) -> None:
        self.post("/v1/cursors", values)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx.HTTPError as error:
            url = self._client.base_url.copy_with(username=None, password=None)
            raise ApiError(f"cannot reach the service at {url}: {error}") from None


def _check(response: httpx.Response) -> None:
    if not response.is_success:
        detail = f"the service answered {response.status_code} {response.reason_phrase}"
        with suppress(ValueError, KeyError, TypeError):
            detail = str(json.loads(response.read())["detail"])
        raise ApiError(detail)


@contextmanager
def connect(settings: Settings, on_wait: OnWait = lambda why: None) -> Iterator[Api]:
    with ExitStack() as stack:
        found = _reach(stack, settings, on_wait)
        yield found if isinstance(found, Api) else stack.enter_context(in_process(found))


@contextmanager
def destination(settings: Settings, on_wait: OnWait) -> Iterator[Destination]:
    """For a command that only sends, and so can do without the routes."""
    with ExitStack() as stack:
        if isinstance(found := _reach(stack, settings, on_wait), Api):
            yield found
        else:
            from prefixwatch.service.own_store import OwnStore

            yield OwnStore(found)


def _reach(stack: ExitStack, settings: Settings, on_wait: OnWait) -> "Api | Service":
    general = settings[General]
    url, token = general.url, general.token.get_secret_value() if general.token else None
    if url is None:
        found = _hold_folder(stack, settings, on_wait)
        if not isinstance(found, Address):
            return found
        url, token = found
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    # A proxy is for other machines. The data folder's own service is on this one, with no TLS.
    is_remote = bool(general.url)
    client = httpx.Client(
        base_url=url, headers=headers, timeout=_TIMEOUT, trust_env=is_remote, verify=is_remote
    )
    return Api(stack.enter_context(client))


def _hold_folder(stack: ExitStack, settings: Settings, on_wait: OnWait) -> "Service | Address":
    """Open the data folder, or give the address of the service that holds it."""
    folder = settings[General].data
    has_waited = False
    while True:
        try:
            if address_in(folder):
                # The lock tells whether that service lives, before any database is loaded.
                with held(folder):
                    pass
            from prefixwatch.service.parts import open_service

            service = stack.enter_context(open_service(settings))
        except FolderBusy as busy:
            if address := address_in(folder):
                return address
            if not has_waited:
                on_wait(f"Waiting: {busy}")
            has_waited = True
            time.sleep(0.1)
        else:
            withdraw(folder)  # Left by a service that was killed.
            return service


@contextmanager
def in_process(service: "Service") -> Iterator[Api]:
    from prefixwatch.service.in_process import transport_to

    with (
        transport_to(service) as transport,
        httpx.Client(transport=transport, base_url="http://localhost", trust_env=False) as client,
    ):
        yield Api(client)
