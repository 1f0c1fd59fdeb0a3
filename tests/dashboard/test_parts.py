import socket
import subprocess
import sys
from datetime import UTC
from importlib.resources import files

import pytest
from streamlit.testing.v1 import AppTest

from prefixwatch.core.clock import DAY, HOUR, MINUTE
from prefixwatch.dashboard.period import period_of
from prefixwatch.dashboard.wording import cents, compact
from tests.support.records import START

NOW = START + 10 * MINUTE


def test_an_api_that_is_down_is_one_sentence():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        app = AppTest.from_file(str(files("prefixwatch.dashboard") / "main.py"), default_timeout=60)
        app.secrets["api"] = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        app.run()
    assert not app.exception
    drawn = [element.proto.body for element in app.get("html")]
    assert any("The Prefixwatch API is not answering." in body for body in drawn)


def test_the_service_starts_without_streamlit():
    code = (
        "import sys, fastapi; from prefixwatch.service.dashboard import mount_dashboard;"
        "mount_dashboard(fastapi.FastAPI(), ''); assert 'streamlit' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("first", "last", "preset"),
    [(0, HOUR, "1h"), (-5 * HOUR, 0, "24h"), (-90 * DAY, -DAY, "7d"), (-90 * DAY, -8 * DAY, "all")],
)
def test_the_period_fits_the_data_unless_one_is_asked_for(first, last, preset):
    assert period_of(None, None, UTC, NOW, (START + first, START + last)).preset == preset


def test_a_period_that_ends_before_it_begins_is_refused():
    with pytest.raises(ValueError, match="begin before"):
        period_of("2026-09-02", "2026-09-01", UTC, NOW, (0, NOW))


def test_figures_are_rounded_and_a_small_cost_is_not_called_nothing():
    assert list(map(compact, (None, 999, 999_600, 12_345))) == ["\u2013", "999", "1M", "12.3k"]
    assert list(map(cents, (0, 0.004, 0.0349, -12.345))) == ["$0.00", "<$0.01", "$0.03", "-$12.35"]
