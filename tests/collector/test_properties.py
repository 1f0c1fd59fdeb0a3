"""Whatever a parser is given, it gives a value or its own error, and analysis goes on."""

import gzip
import json
from base64 import b64encode
from contextlib import suppress

import msgspec
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from prefixwatch.collector.batch import BadBatch, split_rows
from prefixwatch.collector.rows import BadRow, read_outcome, read_record
from prefixwatch.core.clock import parse_time
from prefixwatch.core.exchange import fingerprint_of
from prefixwatch.core.fingerprint import Fingerprinter
from prefixwatch.core.record import Record
from prefixwatch.core.wire import FORMATS, format_named
from prefixwatch.core.wire.framing import read_events
from prefixwatch.store.arrow import to_arrow
from prefixwatch.store.facts import record_row
from prefixwatch.store.tables.facts import records
from tests.support.records import MODEL, START, iso, record, request, text, total


def json_with(keys, leaves=12):
    scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
    return st.recursive(
        scalars | st.integers(0, 5000),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=5),
        max_leaves=leaves,
    )


VALUES = json_with(st.text(max_size=4), leaves=4)
USAGE_KEYS = st.sampled_from(
    """input_tokens output_tokens prompt_tokens completion_tokens prompt_tokens_details
    cached_tokens
    input_tokens_details cache_read_input_tokens cache_creation_input_tokens cache_creation model
    ephemeral_1h_input_tokens iterations type service_tier inference_geo speed promptTokenCount
    cachedContentTokenCount inputTokens cacheReadInputTokens cacheDetails ttl""".split()  # noqa: SIM905
)


def assert_storable_or_rejected(row):
    with suppress(BadRow):
        found = read_record(json.dumps(row).encode(), START)
        assert to_arrow(records, list(map(record_row, found))).num_rows
        assert all(each.uncached >= 0 and (each.cache_read or 0) >= 0 for each in found)


@given(st.lists(st.dictionaries(st.text(), st.text() | st.integers()), min_size=1), st.booleans())
def test_every_framing_gives_the_same_rows(rows, ascii_only):
    lines = [json.dumps(row, ensure_ascii=ascii_only) for row in rows]
    for body in (json.dumps(rows, indent=1), "\n".join(lines), "\ufeff" + "\r\n\r\n".join(lines)):
        for framed in (body.encode(), gzip.compress(body.encode())):
            assert [json.loads(bytes(raw)) for raw in split_rows(framed)] == rows


@given(st.sampled_from([b"", b"[", b'{"task":', b"\x1f\x8b\x08"]), st.binary())
def test_any_bytes_are_split_and_read_or_refused(start, rest):
    with suppress(BadBatch):
        for raw in split_rows(start + rest):
            for read in (read_record, read_outcome):
                with suppress(BadRow):
                    read(raw, START)


@given(st.dictionaries(st.sampled_from(Record.__struct_fields__), VALUES, max_size=2))
@example({"model": "\ud800"})
@example({"duration": "nan"})
@example({"time": 1e300})
def test_a_record_with_any_fields_is_storable_or_rejected(fields):
    assert_storable_or_rejected(record(**fields))


@settings(max_examples=300)
@given(st.sampled_from(FORMATS), st.dictionaries(USAGE_KEYS, json_with(USAGE_KEYS), max_size=4))
def test_any_usage_object_is_storable_or_rejected(wire, usage):
    counts = dict.fromkeys(("input_tokens", "prompt_tokens", "promptTokenCount", "inputTokens"), 9)
    row = {"time": iso(0), "model": MODEL, "api": wire.name, "usage": counts | usage}
    assert_storable_or_rejected(row)


@given(st.sampled_from([b"", b"data: ", b"[", b"\x00\x00\x00\x20\x00\x00"]), st.binary())
def test_any_reply_body_is_read_or_refused(start, rest):
    with suppress(ValueError):
        list(read_events(start + rest))


@given(st.text() | st.datetimes().map(str) | st.from_regex(r"\d{1,6}[smhdw]", fullmatch=True))
def test_any_text_is_a_time_or_an_error_that_shows_the_form(words):
    try:
        assert isinstance(parse_time(words, START), int)
    except ValueError as error:
        assert "such as" in str(error)


def altered(value, data):
    """A fingerprint's part, changed so that it is still likely to decode."""
    if isinstance(value, bytes):
        return data.draw(
            st.binary(min_size=len(value), max_size=len(value)) | st.binary(max_size=3)
        )
    if isinstance(value, list):
        return data.draw(st.sampled_from([[], value[1:], value * 2, value[::-1]]))
    return data.draw(st.booleans()) if isinstance(value, bool) else value


def test_no_record_that_is_taken_blocks_analysis(api):
    tools = [{"name": name, "input_schema": {}} for name in "ab"]
    body = request([text("a\nb"), text("c", "1h")], text("d"), text("e", "5m"), tools=tools)
    sound = msgspec.msgpack.decode(fingerprint_of(body, format_named("anthropic"), Fingerprinter()))
    counts = st.sampled_from([None, 0, 1, 3000, 10**9])
    names = st.sampled_from([MODEL, "gpt-5", "gemini-2.5-pro", "\x00", "%s'\"", "é" * 512])
    rows = []

    @settings(max_examples=300, suppress_health_check=list(HealthCheck))
    @given(st.data())
    def collect(data):
        parts = list(sound)
        for index in data.draw(st.sets(st.integers(0, len(parts) - 1), max_size=3)):
            parts[index] = altered(parts[index], data)
        fields = {name: data.draw(counts) for name in ("cache_read", "cache_write", "output")}
        fields |= {name: data.draw(names) for name in ("model", "tier")}
        fields["fingerprint"] = b64encode(msgspec.msgpack.encode(parts)).decode()
        rows.append(record(len(rows), template=data.draw(st.sampled_from([None, "a"])), **fields))

    collect()
    accepted = api.send("usage", json.dumps(rows).encode()).accepted
    assert total(api)["requests"] == accepted > 100
