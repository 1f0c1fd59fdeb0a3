"""Keeps the bookmarks of imports and pulls beside the data that they describe."""

from typing import Annotated

from fastapi import APIRouter, Body
from pydantic import StringConstraints

from prefixwatch.service.requests import CurrentService
from prefixwatch.store.cursors import read_cursors, write_cursors

router = APIRouter(tags=["ingest"])

Name = Annotated[str, StringConstraints(pattern=r"^(import|poll)/[0-9a-f]{32}$")]
Value = Annotated[str, StringConstraints(max_length=65_536, pattern=r"^[^\x00]*$")]


@router.post("/v1/cursors/read")
def get_cursors(service: CurrentService, names: Annotated[list[Name], Body()]) -> dict[str, str]:
    return read_cursors(service.store.state, names)


@router.post("/v1/cursors", status_code=204)
def set_cursors(service: CurrentService, values: dict[Name, Value]) -> None:
    write_cursors(service.store.state, values)
