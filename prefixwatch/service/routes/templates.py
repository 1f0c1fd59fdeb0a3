"""Lists, renames and merges templates."""

from typing import Annotated

from fastapi import APIRouter, Body, HTTPException, Response

from prefixwatch.analytics.templates.names import give_name, list_templates
from prefixwatch.core.record import MAX_NAME_LENGTH
from prefixwatch.service.parts import Service
from prefixwatch.service.requests import CurrentService, PendingRecords, json_reply

router = APIRouter()

Existing = Annotated[str, Body(min_length=1, max_length=2 * MAX_NAME_LENGTH)]
New = Annotated[str, Body(max_length=MAX_NAME_LENGTH, pattern=r"^[^\s\x00-\x1f][^\x00-\x1f]*$")]


@router.get("/v1/templates", tags=["read"])
def get_templates(service: CurrentService, pending: PendingRecords) -> Response:
    """Every template, labelled or detected, with the names that it includes."""
    return json_reply({"templates": list_templates(service.store), "pending_records": pending})


@router.post("/v1/templates/rename", status_code=204, tags=["admin"])
def rename_template(service: CurrentService, template: Existing, name: New) -> None:
    """Give a `template` a new `name`. Its calls are analysed again."""
    if name in _names_in_use(service, template) and name != template:
        raise HTTPException(409, f"{name!r} is in use: merge the two, or choose another name")
    with service.analyst.paused():
        give_name(service.store, template, name)


@router.post("/v1/templates/merge", status_code=204, tags=["admin"])
def merge_template(service: CurrentService, template: Existing, into: Existing) -> None:
    """Make a `template` part of another. Renaming it takes it out again."""
    if into not in _names_in_use(service, template):
        raise HTTPException(404, f"no template is named {into!r}")
    with service.analyst.paused():
        give_name(service.store, template, into)


def _names_in_use(service: Service, required: str) -> set[str]:
    service.analyst.catch_up()
    templates = list_templates(service.store)
    if not any(required == each.name or required in each.includes for each in templates):
        raise HTTPException(404, f"no template is named {required!r}")
    return {each.name for each in templates}
