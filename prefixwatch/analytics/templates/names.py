"""Lists, renames and merges templates."""

from datetime import datetime

import msgspec
from sqlalchemy import Engine, func, select

from prefixwatch.core.clock import HOUR, to_datetime
from prefixwatch.core.record import UNLABELLED
from prefixwatch.store import Store
from prefixwatch.store.database import Database
from prefixwatch.store.facts import mark_as_new
from prefixwatch.store.functions import exact_sum, floor_to
from prefixwatch.store.tables.templates import template_names, template_patterns
from prefixwatch.store.tables.verdicts import hourly, verdicts


class Listed(msgspec.Struct):
    name: str
    detected: bool
    requests: int
    last_seen: datetime
    includes: list[str]
    """The labels and detected names that were renamed to it, or merged into it."""


def read_names(state: Engine) -> dict[str, str]:
    """The current name of each label or detected name that has been changed."""
    with state.connect() as connection:
        return dict(connection.execute(select(template_names)).all())


def list_templates(store: Store) -> list[Listed]:
    """The busiest come first."""
    names = read_names(store.state)
    with store.state.connect() as connection:
        detected = {
            names.get(n, n) for n in connection.scalars(select(template_patterns.c.template))
        }
    includes: dict[str, list[str]] = {}
    for original, name in sorted(names.items()):
        includes.setdefault(name, []).append(original)
    column = hourly.c
    rows = store.records.rows(
        select(column.template, exact_sum(column.requests), func.max(column.last_time)).group_by(
            column.template
        )
    )
    listed = [
        Listed(name, name in detected, int(requests), to_datetime(last), includes.get(name, []))
        for name, requests, last in rows
    ]
    return sorted(listed, key=lambda template: (-template.requests, template.name))


def give_name(store: Store, template: str, name: str) -> None:
    """Have a template's calls, past and future, analysed under a name, which others may share.

    Where `template` is one of those that a name includes, only that one is taken out.
    """
    names = read_names(store.state)
    moved = [original for original, current in names.items() if current == template]
    shown_as = template if moved else names.get(template, template)
    if template not in names or not moved:
        moved.append(template)
    # The hours are marked before the change, in case of a crash, and again for other replicas.
    mark_calls(store.records, shown_as)
    with store.state.begin() as connection:
        connection.execute(template_names.delete().where(template_names.c.original.in_(moved)))
        if rows := [{"original": each, "name": name} for each in moved if each != name]:
            connection.execute(template_names.insert(), rows)
    mark_calls(store.records, shown_as)


def mark_calls(database: Database, template: str | None, since: int = 0) -> bool:
    """Have a template's calls, or the unlabelled ones, analysed again. False if there are none."""
    time, name = verdicts.c.time, verdicts.c.template
    hours = database.rows(
        select(func.min(time), func.max(time), func.count())
        .where(time >= since, name == template if template else name.like(f"{UNLABELLED}/%"))
        .group_by(floor_to(time, HOUR))
    )
    mark_as_new(database, hours)
    return bool(hours)
