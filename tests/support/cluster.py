"""A real PostgreSQL server on loopback, and ClickHouse's own engine."""

import os
import re
import secrets
import shutil
import subprocess
import threading
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qsl, urlsplit

import clickhouse_connect
import psycopg
import pytest
from clickhouse_connect.driver.exceptions import ClickHouseError

from prefixwatch.store.clickhouse.database import QUERY_SETTINGS
from tests.support.loopback import Answer, loopback
from tests.support.processes import free_port, wait_for


@contextmanager
def postgres_server():
    folders = [os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin")))]
    initdb = shutil.which("initdb", path=os.pathsep.join(folders))
    if initdb is None:
        pytest.skip("PostgreSQL's server is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        quiet = {
            "user": user,
            "cwd": folder,
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
        }
        setup = [initdb, "-D", "db", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(setup, check=True, **quiet)
        port = free_port()
        program = Path(initdb).with_name("postgres")
        flags = ["-D", "db", "-F", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        server = subprocess.Popen([program, *flags], **quiet)
        url = f"postgresql://test@127.0.0.1:{port}"

        def is_up():
            try:
                return psycopg.connect(f"{url}/postgres").close() is None
            except psycopg.OperationalError:
                return False

        try:
            wait_for(is_up)
            yield url
        finally:
            server.send_signal(2)
            server.wait(60)


@contextmanager
def new_databases(postgres):
    """Settings that name an empty database on each side."""
    name = f"test_{secrets.token_hex(6)}"
    with psycopg.connect(f"{postgres}/postgres", autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
    with closing(clickhouse_connect.get_client(dsn="chdb://memory")) as engine:
        engine.command(f"CREATE DATABASE {name}")
        yield {"clickhouse_url": f"chdb://memory/{name}", "postgres_url": f"{postgres}/{name}"}
        engine.command(f"DROP DATABASE {name}")


@contextmanager
def clickhouse_over_http(url):
    """Answers ClickHouse's HTTP protocol from chDB, so that several processes can share it."""
    turn = threading.Lock()
    with closing(clickhouse_connect.get_client(dsn=url)) as engine:

        def answer(request):
            params = dict(parse_qsl(urlsplit(request.path).query))
            body = request.body
            if "query" in params and not params["query"].startswith("INSERT"):
                body = params["query"].encode()
            settings = {name: value for name, value in params.items() if name in QUERY_SETTINGS}
            with turn:
                try:
                    if insert := re.match(
                        r"INSERT INTO (\S+) .*FORMAT Arrow$", params.get("query", "")
                    ):
                        engine.raw_insert(insert[1], insert_block=body, fmt="Arrow")
                        return Answer()
                    sql, _, kind = body.decode().partition("\n FORMAT ")
                    return Answer(engine.raw_query(sql, settings=settings, fmt=kind or None))
                except ClickHouseError as error:
                    return Answer(str(error).encode(), 500)

        with loopback(answer) as server:
            yield f"{server.url}?compress=false"
