"""Claude Code transcripts: a folder for each project, a file for each session or subagent."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import msgspec

from prefixwatch.collector.files import InputFile
from prefixwatch.collector.importers.importer import Found, Importer, Reading
from prefixwatch.collector.importers.transcripts import request_start
from prefixwatch.collector.rows import BadRow, decode
from prefixwatch.core.clock import to_micros
from prefixwatch.core.exchange import with_usage
from prefixwatch.core.record import Record
from prefixwatch.core.usage import Json
from prefixwatch.core.wire.anthropic import read_usage

_HOME = re.compile(r"(-Users|-home|[A-Z]--Users)-[^-]+-")
_BOOKKEEPING = ("summary", "file-history-snapshot")


class _Message(msgspec.Struct, gc=False):
    id: str | None = None
    model: str | None = None
    usage: Json | None = None


class _Line(msgspec.Struct, rename="camel", gc=False):
    type: str | None = None
    timestamp: datetime | None = None
    session_id: str | None = None
    agent_id: str | None = None
    is_sidechain: bool | None = None
    version: str | None = None
    message: _Message | str | None = None


_line = msgspec.json.Decoder(_Line, strict=False)


def recognises(file: InputFile) -> bool:
    return any(
        row.get("type") in _BOOKKEEPING
        or ("type" in row and "sessionId" in row)
        or (row.get("type") == "assistant" and "message" in row)
        for row in file.sample()
    )


def read(file: InputFile, reading: Reading) -> Iterator[Found]:
    """Each block of an answer has a line that repeats its usage, so a run of them is one call."""
    lines = file.resume()
    notes = file.bookmark.notes
    project = _project(file.path)
    held: tuple[int, _Line, _Message, int | None] | None = None
    for number, text in lines:
        try:
            line = decode(_line, text)
        except BadRow as error:
            if not file.line_is_unfinished:
                yield f"line {number}", error
            continue
        message = line.message
        if line.type == "user" and line.timestamp:
            notes["asked"] = to_micros(line.timestamp)
        elif isinstance(message, _Message) and message.usage and message.model != "<synthetic>":
            if held and message.id and held[2].id == message.id:
                if _output(message) >= _output(held[2]):
                    held[2].usage = message.usage
                continue
            if held:
                yield from _records(project, *held)
            held = number, line, message, notes.get("asked")
    if held:
        yield from _records(project, *held)


def _output(message: _Message) -> int:
    tokens = (message.usage or {}).get("output_tokens")
    return tokens if isinstance(tokens, int) else 0


def _records(
    project: str, number: int, line: _Line, message: _Message, asked: int | None
) -> Iterator[Found]:
    place = f"line {number}"
    try:
        usage = read_usage(message.usage or {})
    except (ValueError, TypeError) as error:
        yield place, BadRow(str(error))
        return
    if usage is None or line.timestamp is None or message.model is None:
        yield place, BadRow("an answer lacks its time, its model or its input count")
        return
    record = Record(
        id=message.id,
        time=request_start(asked, line.timestamp),
        model=message.model,
        uncached=0,
        template=f"{project}/subagents" if line.is_sidechain else project,
        conversation="/".join(filter(None, (line.session_id, line.agent_id))) or None,
        scope="claude-code",
        source="claude-code",
        tags={"release": line.version} if line.version else None,
        response_id=message.id,
    )
    for each in with_usage(record, usage):
        yield place, each


def _project(path: Path) -> str:
    """Subagents lie in `<project>/<session>/subagents`. A project's folder spells out its path."""
    folders = path.resolve().parts[:-1]
    name = folders[-1]
    if "subagents" in folders[2:]:
        name = folders[-3 - folders[::-1].index("subagents")]
    home = _HOME.match(name)
    return "claude-code/" + (name[home.end() :] if home else name).strip("-")


IMPORTER = Importer("Claude Code transcripts", recognises, read, is_log=True)
