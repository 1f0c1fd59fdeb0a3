import sqlite3
import threading
from contextlib import closing, contextmanager
from itertools import count
from zipfile import ZipFile

import pytest

from prefixwatch.service.connection import in_process
from prefixwatch.service.parts import open_service
from prefixwatch.service.settings import Settings
from prefixwatch.store.backup import restore_backup
from prefixwatch.store.errors import StoreError
from tests.support.records import record, send, total

CURSOR = "import/" + "0" * 32


@pytest.fixture
def store_settings():
    return {}


def back_up(api, path):
    with path.open("wb") as file:
        api.download("POST", "/v1/backup", file)
    return path


@contextmanager
def restored(archive, clock):
    folder = archive.with_suffix("")
    restore_backup(archive, folder)
    settings = Settings({"data": folder}, environment=False)
    with open_service(settings, clock=clock) as service, in_process(service) as api:
        yield api


def test_a_restore_has_the_same_figures_cursors_and_tokens(api, tmp_path, clock):
    send(api, [record(n, cache_write=100, task="a") for n in range(50)])
    send(api, [{"task": "a", "success": True}], "tasks")
    api.write_cursors({CURSOR: "here"})
    api.post("/v1/tokens", {"name": "app", "scope": "ingest"})
    before = api.get("/v1/stats"), api.get("/v1/tokens")
    with restored(back_up(api, tmp_path / "copy.zip"), clock) as copy:
        assert (copy.get("/v1/stats"), copy.get("/v1/tokens")) == before
        assert copy.read_cursors([CURSOR]) == {CURSOR: "here"}
        assert send(copy, [record(0, cache_write=100, task="a")]).duplicates == 1


def test_a_backup_among_writes_holds_whole_batches_and_all_that_came_before(api, tmp_path, clock):
    done = threading.Event()

    def write():
        for batch in count(1):
            send(api, [record(100 * batch + n) for n in range(100)])
            api.write_cursors({CURSOR: str(100 * batch)})
            if done.is_set():
                return

    send(api, [record(n) for n in range(100)])
    writer = threading.Thread(target=write)
    writer.start()
    try:
        archives = [back_up(api, tmp_path / f"{n}.zip") for n in range(2)]
    finally:
        done.set()
        writer.join()
    for archive in archives:
        with restored(archive, clock) as copy:
            requests = total(copy)["requests"]
            assert requests % 100 == 0
            assert requests >= 100 + int(copy.read_cursors([CURSOR]).get(CURSOR, 0))


def test_a_restore_never_overwrites_data(api, tmp_path):
    archive = back_up(api, tmp_path / "copy.zip")
    restore_backup(archive, tmp_path / "new")
    with pytest.raises(StoreError, match="already holds data"):
        restore_backup(archive, tmp_path / "new")


def test_a_damaged_backup_leaves_the_folder_free(api, tmp_path):
    sound = back_up(api, tmp_path / "copy.zip").read_bytes()
    for content in (sound[:-1000], sound[:-5000] + b"damage" + sound[-4994:], b"text"):
        (tmp_path / "bad.zip").write_bytes(content)
        with pytest.raises(StoreError, match="damaged"):
            restore_backup(tmp_path / "bad.zip", tmp_path / "new")
    restore_backup(tmp_path / "copy.zip", tmp_path / "new")


def test_a_backup_from_a_newer_version_is_refused(api, tmp_path):
    with ZipFile(back_up(api, tmp_path / "copy.zip")) as archive:
        archive.extractall(tmp_path)
    with closing(sqlite3.connect(tmp_path / "state.sqlite")) as state, state:
        state.execute("UPDATE alembic_version SET version_num = '9999'")
    with ZipFile(tmp_path / "newer.zip", "w") as archive:
        for name in ("state.sqlite", "records.duckdb"):
            archive.write(tmp_path / name, name)
    with pytest.raises(StoreError, match=r"newer\.zip was written by a newer version"):
        restore_backup(tmp_path / "newer.zip", tmp_path / "new")
