import asyncio
import json
import subprocess

import httpx2
import pytest
from mcp.types import CallToolResult, TextContent

from hardwon import read_traces
from hardwon.ingest.failure import make_step
from tests.ingest import samples


def mcp(text, is_error):
    return {"content": [{"type": "text", "text": text}], "isError": is_error}


SDK_RESULT = CallToolResult(content=[TextContent(type="text", text="it's\ngone")], is_error=True)

# raw result, its text, failed, exit code
ENVELOPES = [
    (mcp("gone", True), "gone", True, None),
    (json.dumps(mcp(json.dumps(mcp("gone", True)), False)), "gone", True, None),
    (mcp('{"error": "gone"}', False), "gone", True, None),
    (SDK_RESULT, "it's\ngone", True, None),
    (str(SDK_RESULT), "it's\ngone", True, None),
    (json.dumps(mcp("a long text", False))[:-25], "a long t", False, None),
    ([{"type": "text", "text": "a"}, {"type": "image", "data": "AAAA"}], "a\n[image]", False, None),
    ("<returncode>2</returncode>\n<output>\ngone\n</output>", "gone", True, 2),
    ("<returncode>0</returncode>\n<output>\nError: in a log\n</output>", "Error: in a log", False, 0),
    ("<returncode>1</returncode><output_head>a</output_head><output_tail>z</output_tail>", "a\n...\nz", True, 1),
    ({"exit_code": 1, "stdout": "a", "stderr": "b"}, "a\nb", True, 1),
    ('{"output": "gone", "metadata": {"exit_code": 3}}', "gone", True, 3),
    (subprocess.CompletedProcess([], 1, b"", b"\x1b[31mgone\x1b[0m\r\n"), "gone", True, 1),
    ("Exit code 127\ngone", "gone", True, 127),
    ("gone\n[Command finished with exit code 2]", "gone", True, 2),
    ("Chunk ID: 1f\nWall time: 0.1 seconds\nProcess exited with code 1\nOutput:\ngone", "gone", True, 1),
    ("<tool_use_error>gone</tool_use_error>", "gone", True, None),
    ({"status": 404, "body": {"error": "gone"}}, "HTTP 404: gone", True, None),
    (httpx2.Response(410, text="use v2"), "HTTP 410: use v2", True, None),
    ({"status_code": 200, "body": [1]}, "[1]", False, None),
    ({"jsonrpc": "2.0", "id": 1, "error": {"code": -32602, "message": "gone"}}, "-32602: gone", True, None),
    ("{'error': 'gone'}", "gone", True, None),
    (KeyError("id"), "KeyError: 'id'", True, None),
    ({"name": "Zoë", "n": 1}, '{"name": "Zoë", "n": 1}', False, None),
    (b"a\0b", "ab", False, None),
    (0, "0", False, None),
    (json.dumps("Error: it is\ngone"), "Error: it is\ngone", True, None),
]


@pytest.mark.parametrize(("raw", "text", "failed", "exit_code"), ENVELOPES)
def test_a_result_comes_out_of_its_envelope(raw, text, failed, exit_code):
    step = make_step("tool", result=raw)
    assert (step.result, step.failed, step.exit_code) == (text, failed, exit_code)
    assert make_step("tool", error=text).result == text


@pytest.mark.parametrize(
    "result",
    [
        "Error: 409 order not settled",
        "Error running report: no such column",
        'ERROR:  relation "users" does not exist\nLINE 1: select',
        "ERROR 1146 (42S02): Table is missing",
        "Database error: locked",
        "sqlite3.OperationalError: no such table: users",
        "(psycopg.errors.UndefinedTable) relation does not exist",
        "Traceback (most recent call last):\n  File",
        "An error occurred (AccessDenied) when calling the operation",
        "An error occurred while running the tool. Please try again. Error: gone",
        "fatal: not a git repository",
        "bash: line 1: jq: command not found",
        "HTTP/1.1 503 Service Unavailable\nRetry-After: 1",
        "404 Not Found",
        "Failed to connect",
        "Request timed out.",
        "User not found",
        "Permission denied",
        "❌ Error: no seats",
        "错误：文件不存在",
        "Unknown city.\n\nFix the errors and try again.",
        {"success": False, "order_id": 1},
        {"error": "no such plan", "plans": ["a"]},
        {"status": "error", "message": "no seats"},
        {"errors": [{"message": "no such field"}], "data": None},
        {"code": 429, "message": "slow down"},
        {"type": "about:blank", "title": "Gone", "status": 410},
        {"detail": "Not Found"},
    ],
)
def test_a_reported_error_is_a_failure(result):
    assert make_step("tool", result=result).failed


@pytest.mark.parametrize(
    "result",
    [
        "",
        "0 errors, 2 warnings",
        "No error: all is well",
        "Error handling in Python\n\nThis chapter",
        "Error rate: 0.2%",
        "Mean squared error: 0.25",
        "app.py:12:    raise ValueError('Error: bad')",
        "def check():\n    print('Error: x')",
        "ERROR: disk full\nINFO: retrying\nINFO: done",
        "Found 3 issues:\n1. Error: cannot log in",
        "Invalid addresses in the list:\n- a\n- b",
        "404 items in stock",
        "No results.",
        "errors.py",
        "[('Failed to launch', 2006)]",
        "# Error: what to do about one\n\nFirst",
        {"error": None, "rows": []},
        {"error": "", "response": "fine"},
        {"errors": [], "valid": True},
        {"error": 0.03, "estimate": 5},
        {"id": "job-1", "status": "failed", "error": "out of memory"},
        {"payment_id": 7, "status": "failed", "reason": "card declined"},
        {"status": "failed"},
        {"id": 3, "url": "/a", "status": 500},
        {"results": [{"error": "x"}]},
        [{"level": "error", "message": "Error: x"}],
        {"code": 404, "city": "Atlanta"},
    ],
)
def test_a_result_that_only_mentions_an_error_is_a_success(result):
    assert make_step("tool", result=result).succeeded


@pytest.mark.parametrize(
    ("command", "code", "failed"),
    [("cat a | grep 'x|y'", 1, False), ("test -f a", 1, False), ("grep x a", 2, True), ("grep x a && make", 1, True)],
)
def test_a_search_that_finds_nothing_has_not_failed(command, code, failed):
    assert make_step("sh", {"command": command}, {"exit_code": code, "stdout": ""}).failed is failed


def test_what_the_caller_says_outranks_the_text():
    assert make_step("tool", error="all fine").failed
    assert make_step("tool", result="Error: x", failed=False).succeeded
    assert make_step("tool", result="fine", error="").succeeded
    assert make_step("tool").result is None


def test_a_cancelled_call_is_no_failure():
    step = make_step("tool", error=asyncio.CancelledError())
    assert (step.interrupted, step.failed) == (True, False)


def test_a_record_about_a_cancellation_is_no_interruption():
    assert make_step("tool", result="Order was cancelled by the user").succeeded


def test_any_arguments_become_json():
    cycle = []
    cycle.append(cycle)
    arguments = make_step("tool", {1: {2}, "n": float("nan"), "s": "\ud800\0", "c": cycle}).arguments
    assert arguments == {"1": [2], "n": "nan", "s": "\ufffd", "c": ["..."]}


def test_a_users_detector_sees_the_built_in_verdict_and_can_overrule_it():
    def detector(step):
        return False if step.failed else True if step.result == "settled" else None

    (trace,) = read_traces(samples.chat(), detect_failure=detector)
    assert [step.failed for step in trace.steps] == [False, True, False]
    assert make_step("tool", result="settled", detect_failure=detector).failed
