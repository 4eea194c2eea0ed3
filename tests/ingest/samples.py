"""One made-up run, written in every format: two parallel calls, of which one fails, and then a retry."""

import gzip
import json
from pathlib import Path

RECORDED = Path(__file__).parent / "recorded"
TASK = "Refund order 17 für 注文"
ERROR = "order not settled"
CALLS = [("c1", "refund", {"order": 17}), ("c2", "settle", {"order": 17}), ("c1", "refund", {"order": 17})]
TURNS = [(CALLS[:2], [("c2", "settled", False), ("c1", ERROR, True)]), (CALLS[2:], [("c1", "refunded", False)])]
# tool, arguments, result, failed, batch
STEPS = [
    ("refund", {"order": 17}, ERROR, True, 0),
    ("settle", {"order": 17}, "settled", False, 0),
    ("refund", {"order": 17}, "refunded", False, None),
]


def steps_of(trace):
    return [(step.tool, step.arguments, step.result, step.failed, step.batch) for step in trace.steps]


def jsonl(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def recorded(name):
    return [json.loads(line) for line in gzip.decompress((RECORDED / f"{name}.jsonl.gz").read_bytes()).splitlines()]


def unflagged(text, failed):
    return json.dumps({"error": text}) if failed else text


def chat():
    messages = [{"role": "user", "content": TASK}]
    for calls, results in TURNS:
        made = [{"id": id, "function": {"name": tool, "arguments": json.dumps(args)}} for id, tool, args in calls]
        messages.append({"role": "assistant", "content": None, "tool_calls": made})
        messages += [{"role": "tool", "tool_call_id": id, "content": unflagged(*result)} for id, *result in results]
    return messages


def responses():
    items = [{"type": "message", "role": "user", "content": [{"type": "input_text", "text": TASK}]}]
    for calls, results in TURNS:
        items.append({"type": "reasoning", "summary": []})
        items += [{"type": "function_call", "call_id": i, "name": n, "arguments": json.dumps(a)} for i, n, a in calls]
        items += [{"type": "function_call_output", "call_id": id, "output": unflagged(*rest)} for id, *rest in results]
    return items


def anthropic():
    messages = [{"role": "user", "content": TASK}]
    for calls, results in TURNS:
        uses = [{"type": "tool_use", "id": id, "name": tool, "input": args} for id, tool, args in calls]
        answers = [{"type": "tool_result", "tool_use_id": i, "content": t, "is_error": f} for i, t, f in results]
        messages += [{"role": "assistant", "content": uses}, {"role": "user", "content": answers}]
    return messages


def langchain():
    messages = [{"type": "human", "data": {"content": TASK}}]
    for calls, results in TURNS:
        made = [{"id": id, "name": tool, "args": args} for id, tool, args in calls]
        messages.append({"type": "ai", "data": {"content": "", "tool_calls": made}})
        for id, text, failed in results:
            status = "error" if failed else "success"
            messages.append({"type": "tool", "data": {"content": text, "tool_call_id": id, "status": status}})
    return messages


def claude_record(role, content, *, reply=None, **fields):
    message = {"role": role, "content": content, "id": reply}
    common = {"sessionId": "s1", "cwd": "/src/shop", "timestamp": "2026-01-05T09:00:00.000Z"}
    return {"type": role, "message": message, **common, **fields}


def claude_code():
    records = [
        {"type": "summary", "summary": "A refund"},
        claude_record("user", "<system-reminder>Hi</system-reminder>"),
    ]
    for n, message in enumerate(anthropic()):
        blocks = [TASK] if n == 0 else [[block] for block in message["content"]]
        records += [claude_record(message["role"], block, reply=f"m{n}") for block in blocks]
    return [{**record, "uuid": f"u{n}"} for n, record in enumerate(records)]


def codex():
    header = {"id": "s1", "cwd": "C:\\src\\shop", "timestamp": "2026-01-05T09:00:00Z"}
    context = {"type": "message", "role": "user", "content": [{"text": "<environment_context></environment_context>"}]}
    items = [{"type": "response_item", "payload": item} for item in [context, *responses()]]
    return [{"type": "session_meta", "payload": header}, *items, {"type": "event_msg", "payload": {"type": "done"}}]


def atif():
    steps = [{"source": "user", "message": TASK, "timestamp": "2026-01-05T10:00:00+01:00"}]
    for calls, results in TURNS:
        made = [{"tool_call_id": id, "function_name": tool, "arguments": args} for id, tool, args in calls]
        seen = [{"source_call_id": id, "content": unflagged(*result)} for id, *result in results]
        steps.append({"source": "agent", "message": "", "tool_calls": made, "observation": {"results": seen}})
    return {"schema_version": "ATIF-v1.7", "session_id": "s1", "agent": {"extra": {"cwd": "/src/shop"}}, "steps": steps}


def span(number, start, end, attributes, *, parent=1, error=None):
    return {
        "traceId": "ab" * 16,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}",
        "name": "span",
        "startTimeUnixNano": str((1_767_603_600 + start) * 10**9),
        "endTimeUnixNano": str((1_767_603_600 + end) * 10**9),
        "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()],
        "status": {"code": 2, "message": error} if error else {},
    }


def otlp(spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def _spans(root, kind, name, arguments, result):
    spans = [span(1, 0, 9, root, parent=0)]
    for n, ((tool, args, text, failed, _), times) in enumerate(zip(STEPS, [(1, 4), (2, 3), (5, 6)], strict=True)):
        attributes = {**kind, name: tool, arguments: json.dumps(args), **({} if failed else {result: text})}
        spans.append(span(n + 2, *times, attributes, error=text if failed else None))
    return [otlp([one]) for one in reversed(spans)]


def genai():
    root = {"gen_ai.input.messages": json.dumps([{"role": "user", "parts": [{"type": "text", "content": TASK}]}])}
    kind = {"gen_ai.operation.name": "execute_tool"}
    return _spans(root, kind, "gen_ai.tool.name", "gen_ai.tool.call.arguments", "gen_ai.tool.call.result")


def openinference():
    root = {"openinference.span.kind": "AGENT", "input.value": TASK}
    return _spans(root, {"openinference.span.kind": "TOOL"}, "tool.name", "input.value", "output.value")


# The records of a file, by format.
FILES = {
    "plain": [
        {"id": "s1", "scopes": ["repo:shop"], "outcome": "success", "started_at": 1767603600, "messages": chat()}
    ],
    "openai-chat": [chat()],
    "openai-responses": [{"request": {"input": responses()[:4]}, "response": {"output": responses()[4:]}}],
    "anthropic": [{"request": {"system": "Be brief.", "messages": anthropic()}}],
    "langchain": [langchain()],
    "claude-code": claude_code(),
    "codex": codex(),
    "atif": [atif()],
    "otel-genai": genai(),
    "openinference": openinference(),
}
