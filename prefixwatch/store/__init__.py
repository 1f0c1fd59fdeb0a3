"""The only code that knows which databases are in use.

Records and what is derived from them live in a column store. State that changes in place, such
as alerts and cursors, lives in a transactional database.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from prefixwatch.store.database import Database
    from prefixwatch.store.leases import Leases


@dataclass(frozen=True)
class Store:
    records: "Database"
    state: "Engine"
    leases: "Leases"
