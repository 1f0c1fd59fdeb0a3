import json
import re

import pytest

from prefixwatch.cli.export_formats import WRITERS
from prefixwatch.service.connection import in_process
from prefixwatch.service.parts import open_service
from prefixwatch.service.settings import Settings
from tests.support.importing import import_paths
from tests.support.records import send, total
from tests.support.simulation import recorded
from tests.support.workloads import chats, with_clock

CONSOLE = """\
usage_date_utc,model_version,api_key,workspace,usage_type,context_window,\
usage_input_tokens_no_cache,usage_input_tokens_cache_write_5m,usage_input_tokens_cache_write_1h,\
usage_input_tokens_cache_read,usage_output_tokens,web_search_count,inference_geo,speed
2026-09-07,claude-sonnet-4-6,support,Default,standard,≤ 200k,1234,2000,0,1000000,13,0,global,--
2026-09-14,claude-sonnet-4-6,support,Default,batch,≤ 200k,1000000,0,500,0,13,0,global,--
"""
OPENAI = """\
start_time,end_time,start_time_iso,end_time_iso,project_id,num_model_requests,model,batch,\
input_tokens,output_tokens,input_cached_tokens
1788739200,1788825600,2026-09-07T00:00:00+00:00,2026-09-08T00:00:00+00:00,p,13.0,gpt-5,False,9000.0,7.0,6000.0
1788825600,1788912000,2026-09-08T00:00:00+00:00,2026-09-09T00:00:00+00:00,,,,,,,
"""
AS_SAVED = {
    "clean": lambda text: text,
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "semicolons": lambda text: text.replace(",", ";").replace(";1234;", ";1.234;"),
    "tabs": lambda text: text.replace(",", "\t"),
    "other case": lambda text: text[:240].upper().replace("_", " ") + text[240:],
    "title and blanks": lambda text: f"Usage, September\n,,\n{text}\n,,,,\n\nTotal,,,,,,1001234\n",
    "decimals": lambda text: text.replace(",13,", ",13.0,"),
    "thousands": lambda text: text.replace("1234", '"1,234"').replace("1000000", '"1,000,000"'),
    "US dates": lambda text: re.sub(r"2026-09-0?(\d+)", r"9/\1/26", text),
    "UK dates": lambda text: re.sub(r"2026-09-(\d+)", r"\1/09/2026 00:00", text),
    "German dates": lambda text: re.sub(r"2026-09-(\d+)", r"\1.09.2026", text),
    "named months": lambda text: re.sub(r"2026-09-(\d+)", r'"Sep \1, 2026"', text),
}
UNCLEAR = {
    "ambiguous": CONSOLE.replace("2026-09-07", "9/7/2026")
    .replace("2026-09-14", "9/8/2026")
    .encode(),
    "power of ten": CONSOLE.replace("1000000", "1E+06").encode(),
    "UTF-8": CONSOLE.encode("utf-16"),
    "rename it to `cache_read`": b"time,model,uncached,cached\n2026-09-07,gpt-5,10,9000\n",
    "cells": CONSOLE.replace("1234", "1,234").encode(),
}


def imported(api, tmp_path, content):
    path = tmp_path / "export"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return import_paths(api, path)[1]


@pytest.mark.parametrize("saving", AS_SAVED)
def test_a_console_export_gives_the_same_result_however_it_was_saved(api, tmp_path, saving):
    assert imported(api, tmp_path, AS_SAVED[saving](CONSOLE)) == []
    rows = api.get("/v1/stats", by="day")["rows"]
    names = ("key", "uncached", "cache_read", "cache_write", "output")
    assert [tuple(map(row.get, names)) for row in rows] == [
        ("2026-09-07", 1234, 1_000_000, 2000, 13),
        ("2026-09-14", 1_000_000, 0, 500, 13),
    ]
    assert rows[1]["uncached_cost"] == 1.5


@pytest.mark.parametrize("cause", UNCLEAR)
def test_what_cannot_be_told_is_named(api, tmp_path, cause):
    assert cause in imported(api, tmp_path, UNCLEAR[cause])[0].reason


@pytest.mark.parametrize("text", [OPENAI, re.sub(r"1788\d{6}", "1.79E+09", OPENAI)])
def test_an_openai_export_takes_the_cache_out_of_its_input(api, tmp_path, text):
    assert imported(api, tmp_path, text) == []
    [row] = api.get("/v1/stats", by="day")["rows"]
    assert (row["key"], row["requests"], row["uncached"]) == ("2026-09-07", 13, 3000)


def test_cost_exports_stand_beside_the_computed_cost(api, tmp_path):
    costs = "usage_date_utc;cost_type;cost_usd\n2026-09-07;token;0,31\n2026-09-07;web_search;2,00\n"
    spent = "start_time,end_time,amount_value,amount_currency\n1788739200,1788825600,0E-6176,usd\n"
    for text in (CONSOLE, costs, spent):
        assert imported(api, tmp_path, text) == []
    providers = api.get("/v1/reconciliation")["providers"]
    billed = {row["provider"]: (row["billed_cost"], row["billed_other"]) for row in providers}
    assert billed == {"anthropic": (0.31, 2), "openai": (0, 0)}


def test_real_openai_buckets_give_their_totals(api, test_data):
    path = test_data / "usage-exports" / "openai-usage-completions-buckets.json"
    results = [each for bucket in json.loads(path.read_text()) for each in bucket["results"]]
    assert import_paths(api, path)[1] == []
    found = total(api)
    found["input"] = found["uncached"] + found["cache_read"]
    names = {"requests": "num_model_requests", "input": "input_tokens", "output": "output_tokens"}
    for ours, theirs in (names | {"cache_read": "input_cached_tokens"}).items():
        assert found[ours] == sum(each[theirs] for each in results)
    assert found["cost"] is None


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_our_own_exports_import_whole(api, tmp_path, clock, kind):
    labels = {"template": "=cmd|' /C calc'!A0", "tags": {"team": 'a,"b"\n'}, "fixes": ("markers",)}
    send(api, recorded(chats(with_clock, 2, marked=True), **labels))
    records = api.get("/v1/records")["records"]
    with (tmp_path / "export").open("wb") as file:
        WRITERS[kind]([records], file)
    other = open_service(Settings({"data": tmp_path / "other"}, environment=False), clock=clock)
    with other as service, in_process(service) as again:
        assert import_paths(again, tmp_path / "export")[1] == []
        assert again.get("/v1/records")["records"] == records
