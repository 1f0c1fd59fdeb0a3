import json
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from prefixwatch.cli.terminal import moment
from prefixwatch.client.export.link import Link, Unreachable, is_loopback
from prefixwatch.client.export.spool import Spool
from prefixwatch.client.fixes.dialect import skipped_fixes
from prefixwatch.client.fixes.options import is_off
from prefixwatch.client.sdks import SDKS
from prefixwatch.client.settings import ClientSettings, read_settings
from prefixwatch.core.display import printable

Line = tuple[str, str]

_FRAMEWORKS = ("langchain-core", "litellm")


class _Trouble(Exception):
    """Records cannot reach the service."""


def main(parser: ArgumentParser, arguments: list[str]) -> None:
    parser.add_argument("--model", help="say which fixes `optimize` skips for it, and why")
    parser.add_argument("--url", help="of that model's calls; by default, its maker's")
    parser.add_argument("--provider", metavar="NAME", help="as given to `optimize`")
    options = parser.parse_args(arguments)
    if not options.model and (options.url or options.provider):
        parser.error("--url and --provider need --model")
    settings, is_sound = read_settings(), True
    try:
        lines = list(_service(settings))
    except _Trouble as trouble:
        lines, is_sound = [("Service", str(trouble))], False
    lines += _client(settings)
    if options.model:
        skipped = skipped_fixes(options.url, options.model, options.provider)
        lines += [("Skips", f"{fix}: {why}") for fix, why in skipped.items()] or [
            ("Skips", "no fix")
        ]
    for label, text in lines:
        print(f"{label:<13}{printable(text)}")
    raise SystemExit(not is_sound or settings.disabled)


def _service(settings: ClientSettings) -> Iterator[Line]:
    link = Link(settings)
    try:
        reply = link.request("/v1/latest", timeout=5)
    except Unreachable as error:
        raise _Trouble(
            f"not reachable at {link.address} ({error}). "
            "Start `prefixwatch serve`, or set PREFIXWATCH_URL."
        ) from None
    if reply.status in (401, 403):
        what = "refuses PREFIXWATCH_TOKEN" if settings.token else "needs PREFIXWATCH_TOKEN"
        raise _Trouble(f"reachable at {link.address}, but it {what}: an ingest token.")
    answer: Any = None
    with suppress(ValueError):
        answer = json.loads(reply.body)
    if reply.status != 200 or not isinstance(answer, dict) or "last_record" not in answer:
        raise _Trouble(f"{link.address} does not answer as Prefixwatch does (HTTP {reply.status}).")
    yield "Service", f"reachable at {link.address}"
    yield "Last record", moment(answer["last_record"]) if answer["last_record"] else "none yet"


def _client(settings: ClientSettings) -> Iterator[Line]:
    found = []
    for name in (*(sdk.distribution for sdk in SDKS), *_FRAMEWORKS):
        with suppress(PackageNotFoundError):
            found.append(f"{name} {version(name)}")
    yield "SDKs", ", ".join(found) or "none found in this environment"
    spool = Spool(settings)
    yield "Spool", f"{size:,} bytes wait in {spool.folder()}" if (size := spool.size()) else "empty"
    if settings.secret:
        yield "Hashes", f"keyed by PREFIXWATCH_{'HASH_KEY' if settings.hash_key else 'TOKEN'}"
    elif is_loopback(settings.url):
        yield "Hashes", "not keyed, as the service is on this machine"
    else:
        yield "Hashes", "keyed anew by each process: set PREFIXWATCH_TOKEN or PREFIXWATCH_HASH_KEY"
    if settings.disabled:
        yield "Hooks", "off, as PREFIXWATCH_DISABLED is set"
    if is_off():
        yield "Fixes", "off, as PREFIXWATCH_OPTIMIZE says"
