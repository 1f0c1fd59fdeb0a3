import csv
import io
import json

import msgspec
import pyarrow as pa
import pyarrow.parquet
import pytest

from tests.support.processes import run, served
from tests.support.records import record
from tests.support.simulation import recorded
from tests.support.workloads import chats, with_clock


@pytest.fixture
def usage(tmp_path):
    rows = [record(0, template="=[red]x", cache_write=2000), record(9, cache_read=2000)]
    path = tmp_path / "usage.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_commands_work_alike_with_and_without_the_service(usage):
    with served():
        assert run("import", usage).stdout == "Imported 2 records from 1 file.\n"
        through_service = run("stats", "--json").stdout
    assert run("rebuild").stdout == "Rebuilt 2 requests.\n"
    assert run("stats", "--json").stdout == through_service
    assert run("stats").stdout.splitlines()[3].startswith("=[red]x ")


def test_a_bad_row_and_an_unknown_file_are_named_and_set_the_status(usage, tmp_path):
    usage.write_text(usage.read_text() + "\n" + json.dumps(record(5, output="many")) + "\n")
    (tmp_path / "notes.txt").write_text("Buy milk")
    done = run("import", usage, "notes.txt", status=1)
    assert "usage.jsonl, line 4: `output`: expected" in done.stderr
    assert "notes.txt: is of no known kind" in done.stderr
    assert "Claude Code transcripts" in done.stderr
    assert "Imported 2 records" in done.stdout


def test_exports_hold_the_same_records_and_import_again(usage, tmp_path, monkeypatch):
    run("import", usage)
    exported = run("export").stdout
    assert [json.loads(line)["cost"] for line in exported.splitlines()] == [0.00753, 0.00063]
    first, _ = csv.DictReader(io.StringIO(run("export", "--format", "csv").stdout))
    assert (first["template"], first["cache_write_long"]) == ("'=[red]x", "")
    run("export", "--format", "parquet", "-o", "out.parquet")
    assert pyarrow.parquet.read_table("out.parquet")["cost"].to_pylist() == [0.00753, 0.00063]

    monkeypatch.setenv("PREFIXWATCH_DATA", str(tmp_path / "other"))
    usage.write_text(exported)
    run("import", usage)
    assert run("export").stdout == exported


def test_a_misspelt_setting_is_named(tmp_path):
    (tmp_path / "prefixwatch.toml").write_text('slack_ulr = "https://example.com/s3cret"')
    message = run("stats", status=2).stderr
    assert "did you mean `slack_url`?" in message
    assert "s3cret" not in message


def test_findings_follow_a_detected_template_to_its_new_name(tmp_path):
    path = tmp_path / "calls.jsonl"
    path.write_bytes(msgspec.json.Encoder().encode_lines(recorded(chats(with_clock, marked=True))))
    run("import", path)
    [detected] = json.loads(run("templates", "--json").stdout)["templates"]
    run("templates", "rename", detected["name"], "support")
    shown = run("findings").stdout
    assert shown.startswith("1. support: The system prompt changes between calls")
    assert "(timestamp)" in shown
    assert "prefixwatch.optimize(client, relocate=True)" in shown
    run("export", "-o", "calls.csv")
    assert (tmp_path / "calls.csv").read_text().startswith("id,time,")


def test_a_parquet_file_with_nanoseconds_imports(tmp_path):
    time = pa.array([1_788_771_600_123_000_064], pa.timestamp("ns", "UTC"))
    took = pa.array([1001], pa.duration("ns"))
    rows = pa.table({"time": time, "model": ["our-own"], "uncached": [7], "took": took})
    pyarrow.parquet.write_table(rows, tmp_path / "usage.parquet")
    run("import", tmp_path / "usage.parquet")
    assert json.loads(run("export").stdout)["time"] == "2026-09-07T09:00:00.123000Z"
