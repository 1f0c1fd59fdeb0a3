"""Gemini CLI sessions: one JSON document each, or JSON Lines in newer versions."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import msgspec

from prefixwatch.collector.files import InputFile
from prefixwatch.collector.importers.importer import Found, Importer, Reading
from prefixwatch.collector.importers.json_rows import read_log
from prefixwatch.collector.importers.transcripts import request_start
from prefixwatch.collector.rows import BadRow, Raw, decode
from prefixwatch.core.clock import to_micros
from prefixwatch.core.exchange import with_usage
from prefixwatch.core.record import Record
from prefixwatch.core.usage import Json
from prefixwatch.core.wire.gemini import read_usage

_COUNTS = {
    "input": "promptTokenCount",
    "cached": "cachedContentTokenCount",
    "tool": "toolUsePromptTokenCount",
    "output": "candidatesTokenCount",
    "thoughts": "thoughtsTokenCount",
}
_HASH = re.compile(r"[0-9a-f]{64}")


class _ToolCall(msgspec.Struct, gc=False):
    timestamp: datetime | None = None


class _Entry(msgspec.Struct, rename="camel", gc=False):
    """A session, a change to one, or a message."""

    session_id: str | None = None
    kind: str | None = None
    messages: "list[_Entry] | None" = None
    change: "_Entry | None" = msgspec.field(name="$set", default=None)
    id: str | None = None
    type: str | None = None
    timestamp: datetime | None = None
    model: str | None = None
    tokens: Json | None = None
    tool_calls: list[_ToolCall] | None = None


_entry = msgspec.json.Decoder(_Entry, strict=False)


def recognises(file: InputFile) -> bool:
    return file.has_keys("projectHash", "sessionId") and not file.has_keys("parentUuid")


def read(file: InputFile, reading: Reading) -> Iterator[Found]:
    project = _project(file.path)

    def records(raw: Raw) -> Iterator[Record | BadRow]:
        entry, notes = decode(_entry, raw), file.bookmark.notes
        if entry.session_id:
            notes.update(session=entry.session_id, is_subagent=entry.kind == "subagent")
        for message in (entry.change or entry).messages or [entry]:
            # A message is written again, whole, each time that a tool's result is added to it.
            if message.tokens and notes.get("counted") != [message.id, message.tokens]:
                notes["counted"] = [message.id, message.tokens]
                yield from _call(message, message.tokens, project, notes)
            inputs = [message] if message.type == "user" else message.tool_calls or ()
            if times := [to_micros(each.timestamp) for each in inputs if each.timestamp]:
                notes["asked"] = max(times)

    return read_log(file, records, may_grow=True)


def _call(message: _Entry, tokens: Json, project: str, notes: Json) -> Iterator[Record | BadRow]:
    usage = read_usage({name: tokens.get(short) for short, name in _COUNTS.items()})
    if usage is None or message.timestamp is None or message.model is None:
        yield BadRow("an answer lacks its time, its model or its input count")
        return
    record = Record(
        id=message.id,
        time=request_start(notes.get("asked"), message.timestamp),
        provider="google",
        model=message.model,
        uncached=0,
        template=f"{project}/subagents" if notes.get("is_subagent") else project,
        conversation=notes.get("session"),
        scope="gemini-cli",
        source="gemini-cli",
    )
    yield from with_usage(record, usage)


def _project(path: Path) -> str:
    """Sessions lie in `<project>/chats`. Older versions name that folder by a hash."""
    folder = next((each for each in path.resolve().parents if each.name == "chats"), None)
    if folder is None:
        return "gemini-cli"
    name = folder.parent.name
    return f"gemini-cli/{name[:8] if _HASH.fullmatch(name) else name}"


IMPORTER = Importer("Gemini CLI transcripts", recognises, read, is_log=True)
