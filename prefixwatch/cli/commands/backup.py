import os
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from prefixwatch.cli.context import connected
from prefixwatch.cli.terminal import fail


def command(
    path: Annotated[Path, typer.Argument(help="A new file, or a folder to put one in.")] = Path(),
) -> None:
    """Copy all data to one file. The service can keep running."""
    if path.is_dir():
        path /= f"prefixwatch-{datetime.now(UTC):%Y%m%d-%H%M%S}.zip"
    if path.exists():
        fail(f"{path} exists: give another name")
    try:
        # The file gets its name only once it is whole.
        with TemporaryDirectory(prefix=".backup-", dir=path.parent) as scratch:
            partial = Path(scratch, path.name)
            partial.touch(0o600)
            with connected() as api, partial.open("wb") as file:
                api.download("POST", "/v1/backup", file)
                file.flush()
                os.fsync(file.fileno())
            partial.rename(path)
    except OSError as error:
        fail(f"cannot write {path}: {error.strerror}")
    print(f"Backed up to {path} ({path.stat().st_size / 1e6:,.1f} MB).")
