"""A backup of each released data format opens whole.

Before a release that changes the format, add its own: `python -m tests.store.test_formats NAME`.
"""

import json
import sys
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from prefixwatch.service.connection import in_process
from prefixwatch.service.parts import open_service
from prefixwatch.service.settings import Settings
from tests.support.processes import run
from tests.support.records import FakeClock, iso, send
from tests.support.simulation import recorded
from tests.support.workloads import chats, with_clock

FOLDER = Path(__file__).with_name("formats")


def kept(api):
    """What no upgrade may lose."""
    records = [row | {"cost": None} for row in api.get("/v1/records")["records"]]
    return {
        "records": records,
        "tasks_succeeded": api.get("/v1/stats")["total"]["tasks_succeeded"],
        "silences": api.get("/v1/alerts")["silences"],
        "tokens": [token["name"] for token in api.get("/v1/tokens")["tokens"]],
    }


@pytest.mark.parametrize("backup", sorted(FOLDER.glob("*.zip")), ids=lambda path: path.stem)
def test_a_released_format_opens_whole_and_can_be_rebuilt(backup, clock):
    expected = json.loads(backup.with_suffix(".json").read_text())
    run("restore", backup)
    with open_service(Settings({}), clock=clock) as service, in_process(service) as api:
        assert kept(api) == expected
        api.post("/v1/rebuild")
        assert kept(api) == expected


def add_format(name):
    with (
        TemporaryDirectory() as data,
        open_service(Settings({"data": data}, environment=False), clock=FakeClock()) as service,
        in_process(service) as api,
        ZipFile(FOLDER / f"{name}.zip", "w", ZIP_DEFLATED) as small,
    ):
        send(api, recorded(chats(with_clock, 3, 2, marked=True), task="t", tags={"team": "care"}))
        send(api, [{"task": "t", "success": True, "time": iso(900)}], "tasks")
        [detected] = api.get("/v1/templates")["templates"]
        api.post("/v1/templates/rename", {"template": detected["name"], "name": "support"})
        api.post("/v1/alerts/silences", {"duration": "7d", "template": "support"})
        api.post("/v1/tokens", {"name": "app", "scope": "ingest"})
        (FOLDER / f"{name}.json").write_text(json.dumps(kept(api)) + "\n")
        backup = ZipFile(BytesIO(api.request("POST", "/v1/backup").content))
        for member in backup.namelist():
            small.writestr(member, backup.read(member))


if __name__ == "__main__":
    add_format(sys.argv[1])
