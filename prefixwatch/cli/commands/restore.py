from pathlib import Path
from typing import Annotated

import typer

from prefixwatch.cli.context import explained


def command(path: Annotated[Path, typer.Argument(help="A file that `backup` made.")]) -> None:
    """Fill a new data folder from a backup."""
    from prefixwatch.service.settings import load_settings
    from prefixwatch.service.settings.general import General
    from prefixwatch.store.backup import restore_backup

    with explained():
        folder = load_settings()[General].data
        restore_backup(path, folder)
    print(f"Restored {path} into {folder}.")
