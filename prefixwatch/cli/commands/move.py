from prefixwatch.cli.context import explained
from prefixwatch.cli.terminal import fail, note
from prefixwatch.core.display import plural


def command() -> None:
    """Copy the data folder into ClickHouse and PostgreSQL.

    Stop the service first, and set PREFIXWATCH_CLICKHOUSE_URL and PREFIXWATCH_POSTGRES_URL.
    The folder is left as it is.
    """
    from prefixwatch.service.settings import load_settings
    from prefixwatch.service.settings.cluster import Cluster
    from prefixwatch.service.settings.general import General
    from prefixwatch.store.cluster import open_cluster
    from prefixwatch.store.folder import open_folder
    from prefixwatch.store.move import copy_store

    with explained():
        settings = load_settings()
        folder, target = settings[General].data, settings[Cluster].target()
        if target is None:
            fail("set PREFIXWATCH_CLICKHOUSE_URL and PREFIXWATCH_POSTGRES_URL to say where to")
        if not (folder / "records.duckdb").exists():
            fail(f"{folder} holds no Prefixwatch data")
        with open_folder(folder) as source, open_cluster(*target, to_move=True) as cluster:
            copy_store(source, cluster, lambda table, rows: note(f"{table}: {plural(rows, 'row')}"))
    print(f"Copied {folder} into the cluster. Start `prefixwatch serve` with the same settings.")
