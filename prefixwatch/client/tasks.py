"""Tasks: units of work whose outcome gives a cost per success."""

import uuid
from dataclasses import dataclass
from datetime import UTC, datetime

from prefixwatch.client.export.exporter import exporter_for
from prefixwatch.client.guard import Guard
from prefixwatch.client.labels import Block, Labels, as_name, current_labels
from prefixwatch.client.settings import read_settings
from prefixwatch.core.record import Outcome


@dataclass(frozen=True)
class Task:
    id: str

    def succeed(self) -> None:
        report_task(self.id, True)

    def fail(self) -> None:
        report_task(self.id, False)


class TaskBlock(Block):
    def __enter__(self) -> Task:
        name = self._labels.task or uuid.uuid4().hex
        self._push(Labels(task=name))
        return Task(name)

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        # Being cancelled or interrupted says nothing about how the work went.
        if isinstance(error, Exception) and (frame := self._own_frame()):
            report_task(frame.labels.task, False)
        super().__exit__(kind, error, trace)


def task(id: object = None) -> TaskBlock:
    """Group the calls inside as one task. Without an id, each run gets a new one."""
    return TaskBlock(Labels(task=as_name(id)))


def current_task() -> Task | None:
    """The task that this code runs in, as a decorated function needs it."""
    name = current_labels().task
    return Task(name) if name else None


def report_task(id: object, success: bool) -> None:
    """Say how a task ended, from any process and at any later time. The latest word wins."""
    with Guard("reporting a task"):
        if name := as_name(id):
            outcome = Outcome(task=name, success=bool(success), time=datetime.now(UTC))
            exporter_for(read_settings()).add(lambda _: [outcome])
