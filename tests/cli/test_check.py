import json

from tests.support.processes import run
from tests.support.records import record, request, text

LONG = "Be kind.\n" * 1000


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path.name


def test_files_pass_or_fail_with_the_text_that_differs(tmp_path):
    good = write(tmp_path / "good.jsonl", [request([text(LONG, "5m")])] * 3)
    bad = write(tmp_path / "bad.jsonl", [request(f"At 09:0{n}\n{LONG}") for n in range(3)])
    assert json.loads(run("check", good, "--min-hit-rate", "90%", "--json").stdout)["passed"]
    shown = run("check", good, bad, status=1).stdout
    assert "bad.jsonl line 2 departs from bad.jsonl line 1 at system[0] line 1" in shown
    assert "+ At 09:01" in shown
    assert not (tmp_path / "data").exists()


def test_a_folder_may_hold_one_request_to_a_file(tmp_path):
    for n in range(2):
        (tmp_path / f"{n}.json").write_text(json.dumps(request(f"Id {n}\n{LONG}"), indent=2))
    assert "+ Id 1" in run("check", ".", status=1).stdout


def test_bad_or_empty_input_is_an_error_and_no_pass(tmp_path):
    path = write(tmp_path / "r.jsonl", [request(LONG), {"hello": 1}])
    assert "r.jsonl line 2" in run("check", path, status=2).stderr
    assert "nothing to check" in run("check", write(tmp_path / "r.jsonl", []), status=2).stderr


def test_stored_records_are_checked_and_replayed(tmp_path):
    rows = [record(n * 2400, conversation="c", cache_write=9000 + n) for n in range(5)]
    run("import", write(tmp_path / "usage.jsonl", rows))
    assert "0 of 1 template reached 80.0% hit rate" in run("check", status=1).stdout
    assert "Recommended: 1h TTL" in run("whatif").stdout
