"""Codex and Gemini CLI transcripts, and following a folder."""

import json
import logging

import httpx
import pytest

from prefixwatch.collector.following import Follower
from prefixwatch.core.fingerprint import Fingerprinter
from prefixwatch.service.own_store import OwnStore
from tests.support.importing import import_paths, write_lines
from tests.support.processes import served, wait_for
from tests.support.records import iso, total


def line(seconds, kind, **payload):
    return {"timestamp": iso(seconds), "type": kind, "payload": payload}


def session(seconds=0, name="s", **more):
    return line(seconds, "session_meta", id=name, cwd="/home/ann/shop", **more)


def turn(seconds, **more):
    return line(seconds, "turn_context", model="gpt-5", **more)


def counted(seconds, calls):
    last = {"input_tokens": 1000, "cached_input_tokens": 900, "output_tokens": 10}
    info = {"last_token_usage": last, "total_token_usage": {k: v * calls for k, v in last.items()}}
    return line(seconds, "event_msg", type="token_count", info=info)


def calls(api, *paths):
    assert import_paths(api, *paths)[1] == []
    return api.get("/v1/records")["records"]


def test_codex_calls_start_at_their_prompt_and_repeated_events_count_once(api, tmp_path):
    asks = line(5, "response_item", type="function_call")
    result = line(40, "response_item", type="function_call_output")
    path = write_lines(tmp_path / "r.jsonl", session(), turn(1), asks, result, counted(41, 1))
    calls(api, path)
    write_lines(path, counted(42, 1), counted(50, 2))
    found = [(call["time"][-6:], call["uncached"], call["template"]) for call in calls(api, path)]
    assert found == [("00:01Z", 100, "codex/shop"), ("00:40Z", 100, "codex/shop")]


@pytest.mark.parametrize(
    "lines",
    [
        [turn(100), counted(100.001, 1), counted(100.002, 2), turn(100.01), counted(104, 3)],
        [turn(1), counted(5, 1), counted(9, 2), turn(130), counted(134, 3)],
        [
            *(turn(100, turn_id="019a0000-0000-7000"), counted(100, 1), counted(103, 2)),
            *(turn(103, turn_id="019b0000-0001-7000"), counted(103.1, 3)),
        ],
    ],
    ids=["stamped at the fork", "with their own times", "copied slowly"],
)
def test_a_codex_fork_does_not_count_the_calls_copied_from_its_parent(api, tmp_path, lines):
    fork = session(100, "019b0000-0000-7000", forked_from_id="s")
    [call] = calls(api, write_lines(tmp_path / "fork.jsonl", fork, session(100), *lines))
    assert call["id"] == "019b0000-0000-7000/3000/30"


def test_a_gemini_session_counts_alike_as_lines_and_as_a_document(api, tmp_path):
    head = {"sessionId": "s", "projectHash": "ab"}
    asked = {"id": "q", "type": "user", "timestamp": iso(0)}
    tokens = {"input": 1000, "cached": 900, "output": 10, "thoughts": 5, "tool": 1}
    first = {"id": "a", "type": "gemini", "timestamp": iso(4), "model": "gemini-3-flash-preview"}
    first["tokens"] = tokens
    again = first | {"toolCalls": [{"timestamp": iso(6)}]}
    second = first | {"id": "b", "timestamp": iso(9)}
    folder = tmp_path / "tmp/shop/chats"
    write_lines(folder / "s.jsonl", head, asked, first, {"$set": {}}, again, second)
    (folder / "s.json").write_text(
        json.dumps(head | {"messages": [asked, again, second]}, indent=2)
    )
    found = [
        (c["time"][-3:], c["uncached"], c["output"], c["template"]) for c in calls(api, folder)
    ]
    assert found == [("00Z", 101, 15, "gemini-cli/shop"), ("06Z", 101, 15, "gemini-cli/shop")]


def test_real_codex_transcripts_add_up_to_their_own_running_totals(api, test_data):
    folder = test_data / "transcripts/codex"
    calls(api, folder)
    for path in folder.iterdir():
        rows = [json.loads(text)["payload"] for text in path.read_text().splitlines()]
        running = [row["info"]["total_token_usage"] for row in rows if row.get("info")]
        last = max(running, key=lambda usage: usage["total_tokens"])
        ours = total(api, conversation=rows[0]["id"])
        assert ours["uncached"] + ours["cache_read"] == last["input_tokens"]
        assert ours["cache_read"] == last["cached_input_tokens"]
        assert ours["output"] == last["output_tokens"]


def test_real_gemini_transcripts_add_up_to_their_messages_totals(api, test_data):
    folder = test_data / "transcripts/gemini-cli"
    rows = [json.loads(text) for path in folder.iterdir() for text in path.read_text().splitlines()]
    messages = [message for row in rows for message in row.get("messages", [row])]
    tokens = {message["id"]: message["tokens"] for message in messages if message.get("tokens")}
    assert len(calls(api, folder)) == len(tokens)
    ours = total(api)
    assert ours["cache_read"] == sum(each["cached"] for each in tokens.values())
    everything = ours["uncached"] + ours["cache_read"] + ours["output"]
    assert everything == sum(each["total"] for each in tokens.values())


def test_a_follower_waits_for_half_a_line_and_complains_once(service, api, tmp_path, caplog):
    folder = tmp_path / "sessions"
    store = OwnStore(service)
    follower = Follower([folder], store, Fingerprinter(), service.clock)
    follower.catch_up()
    path = write_lines(folder / "r.jsonl", session(), turn(1), counted(5, 1))
    (folder / "notes.txt").write_text("not a transcript")
    text = json.dumps(counted(9, 2)) + "\n"
    for piece, requests in ((text[:30], 1), (text[30:], 2), ("broken\n", 2), ("", 2)):
        with path.open("a") as file:
            file.write(piece)
        follower.catch_up()
        assert total(api)["requests"] == requests
    [warning] = [entry for entry in caplog.records if entry.levelno >= logging.WARNING]
    assert "r.jsonl, line 5: not valid JSON" in warning.getMessage()


def test_serve_follows_a_folder_as_it_grows(tmp_path):
    path = write_lines(tmp_path / "sessions/r.jsonl", session(), turn(1), counted(5, 1))
    with served("--follow", path.parent) as service:

        def requests():
            reply = httpx.get(f"{service.url}/v1/stats", timeout=60, trust_env=False)
            return reply.json()["total"]["requests"]

        wait_for(lambda: requests() == 1)
        write_lines(path.with_name("new.jsonl"), session(name="t"), turn(7), counted(9, 1))
        wait_for(lambda: requests() == 2)
