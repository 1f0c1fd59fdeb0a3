import re

from tests.support.processes import run


def test_the_demo_shows_the_break_and_the_fix_and_leaves_the_users_data_alone(tmp_path):
    shown = run("demo", "--no-serve").stdout
    before, broken, fixed = map(
        float, re.findall(r"^support +[\d,]+ +([\d.]+)%", shown, re.MULTILINE)
    )
    assert before > 90
    assert broken < 5
    assert fixed > 75
    assert "volatile_system: system[0] line 3 (timestamp)" in shown
    assert re.search(r"Fixed support: .* saved \$[\d.]+ \(measured", shown)
    assert "Simulated" in shown
    assert not (tmp_path / "data").exists()
