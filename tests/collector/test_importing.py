import gzip
import json
import shutil

import pytest

from prefixwatch.core.clock import wall_clock
from tests.support.importing import import_paths
from tests.support.records import iso, record, total

COUNTS = ("requests", "uncached", "cache_read", "cache_write", "output")


def counts(api):
    figures = total(api)
    return tuple(figures[name] for name in COUNTS)


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture(autouse=True)
def today(clock):
    clock.now = wall_clock()


@pytest.fixture
def transcript_totals(test_data):
    reference = json.loads((test_data / "transcripts/claude-code-totals.json").read_text())
    return reference["messages"], *reference["largest_output_line_per_message_id"].values()


def test_the_recorded_exchanges_add_up(api, test_data):
    _, problems = import_paths(api, test_data / "exchanges.jsonl.gz")
    assert (problems, counts(api)) == ([], (1117, 406_043, 1_286_894, 494_690, 143_668))
    assert import_paths(api, test_data / "exchanges-unsettled.jsonl.gz")[1] == []


def test_transcripts_count_once_when_imported_twice(api, test_data, transcript_totals, tmp_path):
    folder = test_data / "transcripts/claude-code"
    import_paths(api, folder)
    again, _ = import_paths(api, folder)
    assert (again.files, again.skipped, again.unchanged) == (0, 0, 95)
    import_paths(api, shutil.copytree(folder, tmp_path / "copy"))
    assert counts(api) == transcript_totals
    templates = {row["key"] for row in api.get("/v1/stats")["rows"]}
    assert {"claude-code/project-6", "claude-code/project-6/subagents"} <= templates


def test_transcripts_count_once_while_they_grow(api, test_data, transcript_totals, tmp_path):
    folder = test_data / "transcripts/claude-code"
    for share in (0.31, 0.64, 1):
        for path in folder.rglob("*.jsonl"):
            growing = tmp_path / "projects" / path.relative_to(folder)
            growing.parent.mkdir(parents=True, exist_ok=True)
            content = path.read_bytes()
            growing.write_bytes(content[: int(len(content) * share)])
        summary, problems = import_paths(api, tmp_path / "projects")
        assert problems == []
        total(api)
    assert summary.accepted["usage"] < 800
    assert counts(api) == transcript_totals


def test_an_append_is_read_alone_and_an_edit_afresh(api, tmp_path):
    path = tmp_path / "usage.jsonl"
    seen = []
    for seconds in ((0, 1), (0, 1, 2), (3, 1, 2, 4)):
        path.write_text(lines(*map(record, seconds)))
        summary, _ = import_paths(api, path)
        seen.append((summary.accepted["usage"], summary.duplicates))
    assert seen == [(2, 0), (1, 0), (2, 2)]


@pytest.mark.parametrize(
    "save",
    [
        lambda rows: b"\xef\xbb\xbf" + lines(*rows).replace("\n", "\r\n\r\n").encode(),
        lambda rows: gzip.compress(lines(*rows).strip().encode()),
        lambda rows: json.dumps(rows, indent=2).encode(),
    ],
)
def test_a_file_gives_the_same_however_it_was_saved(api, tmp_path, save):
    rows = [record(0, task="t"), {"task": "t", "success": True, "time": iso(1)}, record(2)]
    (tmp_path / "saved").write_bytes(save(rows))
    assert import_paths(api, tmp_path / "saved")[1] == []
    assert (total(api)["requests"], total(api)["tasks_succeeded"]) == (2, 1)


def test_a_cut_gzip_file_keeps_the_rows_before_the_cut(api, tmp_path):
    packed = gzip.compress(lines(*map(record, range(5000))).encode())
    (tmp_path / "cut.gz").write_bytes(packed[: len(packed) // 2])
    [problem] = import_paths(api, tmp_path / "cut.gz")[1]
    assert "cut short" in problem.reason
    assert total(api)["requests"] > 1000
