"""Codex rollouts: a file for each session or subagent."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import PureWindowsPath
from typing import Any

import msgspec

from prefixwatch.collector.files import InputFile
from prefixwatch.collector.importers.importer import Found, Importer, Reading
from prefixwatch.collector.importers.json_rows import read_log
from prefixwatch.collector.importers.transcripts import request_start
from prefixwatch.collector.rows import BadRow, Raw, decode
from prefixwatch.core.clock import SECOND, to_micros
from prefixwatch.core.exchange import with_usage
from prefixwatch.core.hosts import maker_of
from prefixwatch.core.record import Record
from prefixwatch.core.usage import Json, count, dig, from_total, price_tier

_KINDS = ("session_meta", "turn_context", "event_msg", "response_item")
_TIME_ORDERED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")
_PAUSE = SECOND // 2
"""Copied lines are written faster than this, and no model answers as fast."""


class _Payload(msgspec.Struct, gc=False):
    """Each kind of line has its own fields, and some use one name for different things."""

    type: Any = None
    role: Any = None
    id: Any = None
    turn_id: Any = None
    cwd: Any = None
    model: Any = None
    service_tier: Any = None
    cli_version: Any = None
    source: Any = None
    forked_from_id: Any = None
    info: Any = None


class _Line(msgspec.Struct, gc=False):
    type: str | None = None
    timestamp: str | None = None
    payload: _Payload | None = None


_line = msgspec.json.Decoder(_Line)


def recognises(file: InputFile) -> bool:
    return file.has_keys("payload") and any(
        row.get("type") in _KINDS and "payload" in row for row in file.sample()
    )


def read(file: InputFile, reading: Reading) -> Iterator[Found]:
    def records(raw: Raw) -> list[Record]:
        line, notes = decode(_line, raw), file.bookmark.notes
        if line.payload is None:
            return []
        time = _time(line.timestamp)
        if line.type == "session_meta" and "session" not in notes:
            _open_session(line.payload, notes)
        if time:
            _follow_copy(line.payload, to_micros(time), notes)
            _follow_request(line.type, line.payload, to_micros(time), notes)
        if line.type == "turn_context" and line.payload.model:
            notes.update(model=line.payload.model, tier=price_tier(line.payload.service_tier))
        if line.payload.type == "token_count" and line.payload.info:
            return _call(line.payload.info, time, notes)
        return []

    return read_log(file, records, may_grow=True)


def _time(stamp: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat(stamp or "")
    except ValueError:
        return None


def _open_session(meta: _Payload, notes: Json) -> None:
    is_subagent = bool(dig(meta.source, "subagent"))
    project = PureWindowsPath(meta.cwd or "").name  # It reads both kinds of slash.
    notes.update(
        session=meta.id,
        template="/".join(filter(None, ("codex", project, "subagents" * is_subagent))),
        release=meta.cli_version,
        is_copy=bool(meta.forked_from_id or dig(meta.source, "subagent", "thread_spawn")),
    )


def _follow_copy(payload: _Payload, time: int, notes: Json) -> None:
    """A fork starts with a copy of its parent's lines, whose calls are not its own.

    Where ids hold their time, the copy ends at the first turn that is younger than the session.
    Otherwise it ends at the first pause after the session began.
    """
    if not notes.get("is_copy"):
        return
    turn, session = str(payload.turn_id), str(notes["session"])
    if _TIME_ORDERED_ID.match(turn) and _TIME_ORDERED_ID.match(session):
        notes.update(is_copy=turn[:13] < session[:13], has_turn_ids=True)
    elif not notes.get("has_turn_ids"):
        notes["is_copy"] = time - notes.get("latest", time) < _PAUSE
    notes["latest"] = max(time, notes.get("latest", time))


def _follow_request(kind: str | None, item: _Payload, time: int, notes: Json) -> None:
    """The counts of an answer may be logged after the results of the tools that it called."""
    if kind == "turn_context":
        notes.update(asked=time, started=None)
    elif kind == "response_item":
        if item.role in ("user", "developer") or str(item.type).endswith("_output"):
            notes["asked"] = time
        else:
            notes["started"] = notes.get("started") or notes.get("asked")


def _call(info: Json, time: datetime | None, notes: Json) -> list[Record]:
    """An event is repeated whenever the rate limits change; only a new total is a new call."""
    total, last = info.get("total_token_usage") or {}, info.get("last_token_usage") or {}
    running = [count(total or last, name) for name in ("input_tokens", "output_tokens")]
    prompt = count(last, "input_tokens")
    if running == notes.get("running") or not prompt:
        return []
    notes["running"] = running
    asked = notes.pop("started", None) or notes.get("asked")
    if notes.get("is_copy"):
        return []
    model = notes.get("model")
    if time is None or not isinstance(model, str):
        raise BadRow("a call lacks its time, or no line before it names its model")
    usage = from_total(
        prompt,
        count(last, "cached_input_tokens"),
        count(last, "cache_write_input_tokens"),
        None,
        count(last, "output_tokens"),
    )
    record = Record(
        id=f"{notes.get('session')}/{running[0]}/{running[1]}",
        time=request_start(asked, time),
        provider=maker_of(model),
        model=model,
        uncached=0,
        template=notes.get("template", "codex"),
        conversation=notes.get("session"),
        scope="codex",
        source="codex",
        tags={"release": notes["release"]} if notes.get("release") else None,
        tier=notes.get("tier"),
    )
    return with_usage(record, usage)


IMPORTER = Importer("Codex transcripts", recognises, read, is_log=True)
