"""`import` then `stats` on 500 MB of Claude Code transcripts, beside ccusage.

The real transcripts are copied under new ids and dates, with their removed text filled in again.
`PREFIXWATCH_BENCH_CCUSAGE` names the peer's program.
"""

import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.processes import run

SIZE = 500e6


def write_copy(source, target, number):
    def filled(match):
        return b"x" * min(int(match[1]), 20_000)

    size = 0
    for path in sorted(source.rglob("*.jsonl")):
        text = re.sub(rb"\[(\d+) chars\]", filled, path.read_bytes())
        text = re.sub(rb'"(msg_|req_|sessionId":")', rb'"\g<1>c%d' % number, text)
        text = re.sub(
            rb'("timestamp":"\d{4})-\d\d', rb"\1-%02d" % (1, 3, 5, 7, 8, 10, 12)[number % 7], text
        )
        copy = target / path.relative_to(source).with_stem(f"{path.stem}-{number}")
        copy.parent.mkdir(parents=True, exist_ok=True)
        size += copy.write_bytes(text)
    return size, copy


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def main():
    source = Path(os.environ["PREFIXWATCH_TEST_DATA"], "transcripts", "claude-code")
    peer = shutil.which(os.environ.get("PREFIXWATCH_BENCH_CCUSAGE", "ccusage"))
    with TemporaryDirectory() as home:
        projects, size, copies = Path(home, "projects"), 0, 0
        while size < SIZE:
            written, last = write_copy(source, projects, copies)
            size, copies = size + written, copies + 1
        environment = os.environ | {"PREFIXWATCH_DATA": f"{home}/data", "CLAUDE_CONFIG_DIR": home}

        def ours():
            run("import", projects, env=environment)
            return json.loads(run("stats", "--json", env=environment).stdout)["total"]

        def theirs():
            command = [peer, "claude", "daily", "--offline", "--json"]
            return json.loads(subprocess.check_output(command, env=environment))["totals"]

        print(f"{size / 1e6:,.0f} MB in {len(list(projects.rglob('*.jsonl'))):,} files")
        for name in ("The first time", "After a small append"):
            took, total = timed(ours)
            print(f"{name}: {took:.2f} s for {total['requests']:,} requests", end="")
            if peer:
                other, totals = timed(theirs)
                assert abs(totals["cacheReadTokens"] / total["cache_read"] - 1) < 0.1
                print(f"; ccusage {other:.2f} s, so {took / other:.1f}x its time", end="")
            print()
            answer = next(x for x in reversed(last.read_bytes().splitlines()) if b'"usage"' in x)
            with last.open("ab") as file:
                file.write(b"\n" + re.sub(rb'"(msg_|req_)', rb'"\1new', answer) + b"\n")
