import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import select

from prefixwatch.core.discovery import modules_of
from prefixwatch.store.errors import StoreError
from prefixwatch.store.folder import open_folder
from prefixwatch.store.lock import FolderBusy
from prefixwatch.store.tables import RECORDS, STATE


def test_the_migrations_create_every_table_that_the_code_defines(tmp_path):
    modules_of("prefixwatch.store.tables")
    with open_folder(tmp_path) as store, store.state.connect() as state:
        for table in RECORDS.tables.values():
            assert store.records.rows(select(table)) == []
        for table in STATE.tables.values():
            assert state.execute(select(table)).all() == []


def test_one_process_holds_a_folder_at_a_time(tmp_path):
    with open_folder(tmp_path), pytest.raises(FolderBusy), open_folder(tmp_path):
        pass


def test_a_folder_from_a_newer_version_is_refused(tmp_path):
    with open_folder(tmp_path), closing(sqlite3.connect(tmp_path / "state.sqlite")) as state, state:
        state.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer version"), open_folder(tmp_path):
        pass


def test_a_folder_of_our_own_is_made_private(tmp_path):
    tmp_path.chmod(0o755)
    with open_folder(tmp_path):
        assert tmp_path.stat().st_mode & 0o777 == 0o700


def test_in_a_shared_folder_only_our_files_are_made_private(tmp_path):
    (tmp_path / "notes.txt").touch()
    tmp_path.chmod(0o755)
    with open_folder(tmp_path):
        ours = [*tmp_path.glob("state.*"), *tmp_path.glob("records.*")]
        assert {path.stat().st_mode & 0o077 for path in ours} == {0}
    assert tmp_path.stat().st_mode & 0o777 == 0o755


def test_a_damaged_state_file_is_named(tmp_path):
    (tmp_path / "state.sqlite").write_text("not a database" * 100)
    with pytest.raises(StoreError, match=r"cannot open .*state\.sqlite"), open_folder(tmp_path):
        pass
