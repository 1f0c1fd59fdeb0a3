import re

from tests.support.processes import run


def test_the_demo_shows_the_deploy_and_leaves_the_users_data_alone(tmp_path):
    shown = run("demo", "--no-serve").stdout
    before, after = map(float, re.findall(r"^support +[\d,]+ +([\d.]+)%", shown, re.MULTILINE))
    assert before > 90
    assert after < 5
    assert "Simulated" in shown
    assert not (tmp_path / "data").exists()
