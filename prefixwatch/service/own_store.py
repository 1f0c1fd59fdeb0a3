"""The destination of the imports and pulls that run inside the service."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from prefixwatch.collector.batch import rows_of
from prefixwatch.collector.buckets import take_buckets
from prefixwatch.collector.receipt import Receipt
from prefixwatch.service.parts import Service
from prefixwatch.store.cursors import read_cursors, write_cursors


@dataclass(frozen=True)
class OwnStore:
    service: Service

    def send(self, route: str, body: bytes) -> Receipt:
        service, rows = self.service, rows_of(body)
        if route == "buckets":
            return take_buckets(service.buckets, rows, service.clock())
        submit = {"usage": service.intake.submit_usage, "tasks": service.intake.submit_outcomes}
        return submit[route](rows).result()

    def read_cursors(self, names: Sequence[str]) -> Mapping[str, str]:
        return read_cursors(self.service.store.state, names)

    def write_cursors(self, values: Mapping[str, str]) -> None:
        write_cursors(self.service.store.state, values)
