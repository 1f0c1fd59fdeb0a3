"""Serves a copy of the embedded store."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack
from tempfile import TemporaryFile

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import StreamingResponse

from prefixwatch.service.requests import CurrentService
from prefixwatch.service.settings.cluster import Cluster
from prefixwatch.service.settings.general import General
from prefixwatch.store.backup import write_backup
from prefixwatch.store.errors import StoreError

router = APIRouter(tags=["admin"])


@router.post("/v1/backup", response_class=Response)
def make_backup(service: CurrentService) -> Response:
    """A zip file of all that was acknowledged before the request, for `prefixwatch restore`."""
    if service.settings[Cluster].target():
        raise HTTPException(409, "back up ClickHouse and PostgreSQL with their own tools")
    folder = service.settings[General].data
    with ExitStack() as stack:
        try:
            archive = stack.enter_context(TemporaryFile(dir=folder))
            # Verdicts name templates that are kept as state, so the two must be copied in step.
            with service.analyst.paused():
                write_backup(service.store, folder, archive)
        except (OSError, sqlite3.Error) as error:
            raise StoreError(f"cannot make the backup in the data folder: {error}") from error
        cleanup = stack.pop_all()

    def chunks() -> Iterator[bytes]:
        with cleanup:
            archive.seek(0)
            while chunk := archive.read(1 << 20):
                yield chunk

    headers = {"Content-Length": str(archive.tell())}
    return StreamingResponse(chunks(), headers=headers, media_type="application/zip")
