import gzip
import io
import json
import sys

import pytest

from hardwon import InvalidInput, read_traces
from hardwon.traces import limits
from tests.ingest.export_samples import FILES
from tests.ingest.samples import chat, jsonl
from tests.support import refund_run, run

RUNS = [refund_run(id) for id in "abc"]
LINES = jsonl(RUNS).encode().splitlines(keepends=True)


def read(data, **options):
    """The ids read, and the skips."""
    skips = []
    source = io.BytesIO(data) if isinstance(data, bytes) else data
    return [trace.id for trace in read_traces(source, on_skip=skips.append, **options)], skips


SAVED_AS = {
    "crlf": lambda records: jsonl(records).replace("\n", "\r\n").encode(),
    "byte-order mark": lambda records: jsonl(records).encode("utf-8-sig"),
    "utf-16": lambda records: jsonl(records).encode("utf-16"),
    "blank lines": lambda records: ("\n" + jsonl(records).replace("\n", "\n \n\n")).encode(),
    "no last newline": lambda records: jsonl(records).rstrip().encode(),
    "pretty": lambda records: "\n".join(json.dumps(record, indent=2) for record in records).encode(),
    "array": lambda records: json.dumps(records, indent="\t").encode(),
    "gzip": lambda records: gzip.compress(jsonl(records).encode()),
    "raw nul": lambda records: b"\0" * 9 + jsonl(records).replace("Refund", "Ref\0und").encode() + b"\0" * 9,
    "escaped nul": lambda records: jsonl(records).replace("settle", r"set\u0000tle").encode(),
    "half-written": lambda records: jsonl(records).encode() + '{"type": "user", "text": "注文'.encode()[:-1],
}


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("format", FILES)
def test_a_file_as_people_save_it_gives_the_clean_files_result(format, saved_as):
    assert list(read_traces(io.BytesIO(SAVED_AS[saved_as](FILES[format])))) == list(read_traces(FILES[format]))


@pytest.mark.parametrize("last", [{"messages": [], "a": [True, None, -1.5e-9, "é😀\\"]}, chat()[:2]])
def test_a_last_line_cut_anywhere_is_left_out_with_a_warning(last, caplog):
    line = json.dumps(last).encode()
    for length in range(1, len(line)):
        caplog.clear()
        assert read(LINES[0] + line[:length]) == (["a"], [])
        assert "line 2: the last line is half written" in caplog.text


BAD_LINES = [
    (b'{"id": "x", "messages": [{"role": "us', "JSON"),
    (b'{"id": "x", "messages": [', "JSON"),
    (b"Starting agent...", "not valid JSON"),
    (b"[INFO] started", "not valid JSON"),
    (b'{"messages": [], "task": "caf\xe9"}', "not valid UTF-8"),
    (b"42", "not an object"),
    (b'{"hello": 1}', "unknown format"),
    (b'{"messages": 3}', "not a list"),
    (b'{"messages": [{"role": "tool", "tool_call_id": "c9"}]}', "answers call 'c9', which no message made"),
    (b'[{"role": "user", "content": "Hi"}, {"role": "tool", "tool_call_id": "c9"}]', "answers call 'c9'"),
    (b'{"messages": [], "outcome": "so-so"}', "'so-so'"),
    (b'{"messages": [], "scopes": ["shop"]}', "not a scope"),
    (b'{"messages": [], "started_at": "01/02/2026"}', "started_at"),
    (b'{"messages": [], "n": ' + b"9" * 5000 + b"}", "digits"),
    (b'{"a":' * 101 + b"1" + b"}" * 101, "nested more than 100"),
    (b'{"a":' * 100_000, "nested more than 100"),
]


@pytest.mark.parametrize("place", [0, 1, 3])
@pytest.mark.parametrize(("line", "cause"), BAD_LINES, ids=range(len(BAD_LINES)))
def test_a_bad_record_is_reported_with_file_line_and_cause_and_the_rest_is_read(line, cause, place, tmp_path):
    path = tmp_path / "runs.jsonl"
    path.write_bytes(b"".join([*LINES[:place], line + b"\n", *LINES[place:]]))
    ids, (skip,) = read(path)
    assert (ids, skip.where) == (["a", "b", "c"], f"{path}, line {place + 1}")
    assert cause in skip.reason
    with pytest.raises(InvalidInput) as raised:
        list(read_traces(path))
    assert str(raised.value) == str(skip)


@pytest.mark.parametrize("broken", "abc")
def test_a_broken_run_in_a_pretty_array_costs_only_that_run(broken):
    ids, (skip,) = read(json.dumps(RUNS, indent=2).replace(f'"id": "{broken}",', '"id": oops,').encode())
    assert ids == [id for id in "abc" if id != broken]
    assert "not valid JSON" in skip.reason


def test_a_cut_off_array_gives_its_whole_runs_and_says_so():
    ids, (skip,) = read(json.dumps(RUNS).encode()[:-30])
    assert ids == ["a", "b"]
    assert "cut off" in skip.reason


def test_cut_off_gzip_gives_its_whole_runs_and_says_so():
    ids, (skip,) = read(gzip.compress(b"".join(LINES))[:-8])
    assert ids == ["a", "b", "c"]
    assert "gzip" in skip.reason


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"task,outcome\nRefund,success\n", "unknown format"),
        (b'{"hello": 1}\n{"hello": 2}\n', "unknown format"),
        (bytes(range(1, 256)) * 9, "unknown format"),
        (b"\n", "is empty"),
        (json.dumps(RUNS[0], indent=2).encode()[:-9], "cut off"),
        (None, "No such file"),
    ],
    ids=range(6),
)
def test_a_file_with_nothing_to_read_always_raises(content, cause, tmp_path):
    if content is not None:
        (tmp_path / "runs.json").write_bytes(content)
    with pytest.raises(InvalidInput, match=rf"runs\.json.*{cause}"):
        read(tmp_path / "runs.json")


def test_a_folder_is_read_in_order_with_progress_and_an_unknown_file_is_a_skip(tmp_path):
    files = {"1.jsonl": LINES[0], "notes.txt": b"Hello", "old/2.gz": gzip.compress(LINES[1])}
    (tmp_path / "old").mkdir()
    for name, content in {**files, ".hidden": b"x"}.items():
        (tmp_path / name).write_bytes(content)
    progress = []
    ids, (skip,) = read(str(tmp_path), on_progress=progress.append)
    assert (ids, sum(progress)) == (["a", "b"], sum(map(len, files.values())))
    assert "notes.txt" in skip.where


def test_standard_input_is_read_and_left_open(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"".join(LINES))))
    assert read("-") == (["a", "b", "c"], [])
    assert not sys.stdin.closed


def test_python_values_are_sources():
    (trace,) = read_traces(RUNS[0])
    assert list(read_traces(trace)) == [trace]
    assert read([]) == ([], [])
    ids, (skip,) = read(iter([trace, {"messages": None}, RUNS[1]]))
    assert (ids, skip.where) == (["a", "b"], "record 2")


@pytest.mark.parametrize("source", [None, 3, b"{}", json.dumps(RUNS[0]), io.StringIO("{}")], ids=range(5))
def test_what_is_no_source_is_refused(source):
    with pytest.raises(InvalidInput, match=r"path|binary"):
        list(read_traces(source))


@pytest.mark.parametrize("write", [jsonl, json.dumps])
def test_the_first_run_comes_before_the_file_is_read(write):
    stream = io.BytesIO(write(RUNS * 500).encode())
    assert next(read_traces(stream)).id == "a"
    assert stream.tell() < len(stream.getvalue()) / 4


def test_a_record_longer_than_many_reads_comes_whole():
    text = "注文 " * 100_000 + "."
    (trace,) = read_traces(io.BytesIO(jsonl([run("a", "Read", ("cat", {}, text))]).encode()))
    assert trace.steps[0].result == text


@pytest.mark.parametrize("field", ["outcome", "scopes", "started_at"])
def test_reasons_quote_no_secret(field):
    _, (skip,) = read([{"messages": [], field: "ghp_" + "a1B2" * 20}])
    assert "a1B2" not in skip.reason


def test_a_run_with_too_many_steps_is_refused_alone(monkeypatch):
    monkeypatch.setattr(limits, "MAX_STEPS", 2)
    ids, (skip,) = read([RUNS[0], run("short", "Ping", ("ping", {}, "ok"))])
    assert ids == ["short"]
    assert "more than 2 steps" in skip.reason


def test_a_transcript_past_a_limit_is_refused_once(monkeypatch):
    monkeypatch.setattr(limits, "MAX_STEPS", 1)
    ids, (skip,) = read(FILES["codex"])
    assert ids == []
    assert "limit" in skip.reason


@pytest.mark.parametrize(
    ("limit", "pack"), [("MAX_RECORD_CHARACTERS", bytes), ("GZIP_RATIO_APPLIES_FROM", gzip.compress)]
)
def test_reading_stops_at_a_size_limit(limit, pack, monkeypatch):
    monkeypatch.setattr(limits, limit, 200_000)
    monkeypatch.setattr(limits, "MAX_GZIP_RATIO", 5)
    with pytest.raises(InvalidInput, match="limit"):
        read(pack(b'{"messages": [], "task": "' + b"x" * 2_000_000 + b'"}'))


def test_text_that_would_be_parsed_again_and_again_is_given_up():
    ids, skips = read(LINES[0] + b'{"a": [\n' * 40 + b"1," * 400_000 + b"?")
    assert ids == ["a"]
    assert "too damaged" in skips[-1].reason
