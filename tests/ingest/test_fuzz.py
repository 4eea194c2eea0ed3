"""Whatever comes in, a reader gives storable runs or InvalidInput."""

import copy
import io
import json
from contextlib import suppress
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hardwon import InvalidInput, read_traces
from hardwon.ingest.failure import make_step
from hardwon.privacy.redaction import redact_trace
from tests.ingest.export_samples import FILES
from tests.ingest.samples import jsonl

WORDS = ["type", "text", "content", "role", "tool", "error", "status", "output", "isError", "exit_code", "id", "name"]
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.sampled_from([*WORDS, 404])
values = st.recursive(
    scalars | st.just("\0\ud800"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=3),
    max_leaves=6,
)


def assert_read_or_refused(source):
    with suppress(InvalidInput):
        for trace in read_traces(source, on_skip=str):
            assert 0 < len(trace.id) <= 200
            assert trace.started_at is None or trace.started_at.tzinfo
            for version in (trace, redact_trace(trace)):
                stored = json.dumps(asdict(version), default=str, allow_nan=False, ensure_ascii=False).encode()
                assert b"\\u0000" not in stored.replace(b"\\\\", b"")


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.slow
@pytest.mark.parametrize("format", FILES)
@given(st.data())
def test_any_value_in_any_field_is_read_or_refused(format, data):
    records = copy.deepcopy(FILES[format])
    slots = list(places(records))
    for _ in range(data.draw(st.integers(1, 3))):
        parent, key = slots[data.draw(st.integers(0, len(slots) - 1))]
        parent[key] = data.draw(values)
    assert_read_or_refused(records)
    assert_read_or_refused(io.BytesIO(json.dumps(records).encode()))


@settings(max_examples=200)
@given(st.sampled_from(list(FILES)), st.integers(0, 3000), st.integers(0, 50), st.binary(max_size=6))
def test_damaged_bytes_are_read_or_refused(format, start, length, noise):
    data = jsonl(FILES[format]).encode()
    assert_read_or_refused(io.BytesIO(data[:start] + noise + data[start + length :]))


class Trickle(io.BytesIO):
    def read1(self, size):
        return super().read1(min(size, 7))


@given(st.lists(st.sampled_from([*'{}[]",: \n', "true", '{"messages": []}']), max_size=8).map("".join))
def test_a_damaged_line_costs_no_other_and_a_slow_pipe_changes_nothing(noise):
    data = f'{{"id": "a", "messages": []}}\n{{"x": ?{noise}\n{{"id": "b", "messages": []}}\n'.encode()
    ids = [trace.id for trace in read_traces(io.BytesIO(data), on_skip=str)]
    assert [id for id in ids if len(id) == 1] == ["a", "b"]
    assert [trace.id for trace in read_traces(Trickle(data), on_skip=str)] == ids


WRAPPERS = [
    json.dumps,
    str,
    lambda inner: {"content": [{"type": "text", "text": str(inner)}], "isError": False},
    lambda inner: {"status": 404, "body": inner},
    lambda inner: {"error": inner},
    lambda inner: {"exit_code": 1, "stdout": inner},
    "<returncode>1</returncode><output>{}</output>".format,
    "<tool_use_error>{}</tool_use_error>".format,
    "Exit code 2\n{}".format,
]


@settings(max_examples=300)
@given(values, st.lists(st.sampled_from(WRAPPERS), max_size=4))
def test_unwrapping_twice_is_unwrapping_once(value, wrappers):
    for wrap in wrappers:
        value = wrap(value)
    text = make_step("tool", result=value).result
    assert make_step("tool", result=text).result == text
