import pytest

from tests.support.watching import exported


@pytest.fixture
def records(monkeypatch):
    """Flushes, and gives the rows that the hooks have exported."""
    with exported(monkeypatch) as rows:
        yield rows
