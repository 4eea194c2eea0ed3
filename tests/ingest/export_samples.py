"""The run of `samples`, in the shapes that other tools export. Each follows its maker's own types."""

import json
from datetime import UTC, datetime

from tests.ingest import samples
from tests.ingest.samples import STEPS, TASK, TURNS

START = 1_767_603_600
TRACE = "ab" * 16
# number, start, end, tool, arguments, result, failed
TIMED = [
    (n + 2, *times, *step[:4]) for n, (step, times) in enumerate(zip(STEPS, [(1, 4), (2, 3), (5, 6)], strict=True))
]


def iso(second):
    return datetime.fromtimestamp(START + second, UTC).isoformat()


def dialect(user, ask, call, tell, result):
    messages = [user]
    for calls, results in TURNS:
        tools = {id: tool for id, tool, _ in calls}
        messages += [ask([call(*one) for one in calls]), tell([result(id, tools[id], *rest) for id, *rest in results])]
    return messages


def gemini(call="functionCall", response="functionResponse"):
    return dialect(
        {"role": "user", "parts": [{"text": TASK}]},
        lambda parts: {"role": "model", "parts": [{"text": "Hmm.", "thought": True}, *parts]},
        lambda id, tool, args: {call: {"name": tool, "args": args}, "text": None},
        lambda parts: {"role": "user", "parts": parts},
        lambda id, tool, text, failed: {response: {"name": tool, "response": {"error" if failed else "output": text}}},
    )


def adk():
    contents = gemini("function_call", "function_response")
    events = [{"invocationId": "i", "author": "shop", "timestamp": START, "content": content} for content in contents]
    return {
        "id": "s1",
        "appName": "shop",
        "userId": "u1",
        "events": [events[0], events[1] | {"partial": True}, *events[1:]],
    }


def bedrock():
    return dialect(
        {"role": "user", "content": [{"text": TASK}]},
        lambda blocks: {"role": "assistant", "content": blocks},
        lambda id, tool, args: {"toolUse": {"toolUseId": id, "name": tool, "input": args}},
        lambda blocks: {"role": "user", "content": blocks},
        lambda id, tool, text, failed: {
            "toolResult": {"toolUseId": id, "content": [{"text": text}], "status": "error" if failed else "success"}
        },
    )


def vercel():
    return dialect(
        {"role": "user", "content": TASK},
        lambda parts: {"role": "assistant", "content": parts},
        lambda id, tool, args: {"type": "tool-call", "toolCallId": id, "toolName": tool, "input": args},
        lambda parts: {"role": "tool", "content": parts},
        lambda id, tool, text, failed: {
            "type": "tool-result",
            "toolCallId": id,
            "toolName": tool,
            "output": {"type": "error-text" if failed else "text", "value": text},
        },
    )


def pydantic_ai():
    return dialect(
        {"kind": "request", "parts": [{"part_kind": "user-prompt", "content": TASK}]},
        lambda parts: {"kind": "response", "parts": parts},
        lambda id, tool, args: {"part_kind": "tool-call", "tool_call_id": id, "tool_name": tool, "args": args},
        lambda parts: {"kind": "request", "parts": parts},
        lambda id, tool, text, failed: {
            "part_kind": "retry-prompt" if failed else "tool-return",
            "tool_call_id": id,
            "tool_name": tool,
            "content": text,
        },
    )


def whole_calls(make):
    """For formats that keep a call and its result together: a list for each turn."""
    return [
        [make(*call, *next(rest for id, *rest in results if id == call[0])) for call in calls]
        for calls, results in TURNS
    ]


def opencode():
    def part(id, tool, args, text, failed):
        state = {"status": "error", "error": text} if failed else {"status": "completed", "output": text}
        return {"type": "tool", "callID": id, "tool": tool, "state": {"input": args, **state}}

    asked = [{"type": "text", "text": "A file was read", "synthetic": True}, {"type": "text", "text": TASK}]
    replies = [{"info": {"role": "assistant"}, "parts": parts} for parts in whole_calls(part)]
    info = {"id": "s1", "directory": "/src/shop", "time": {"created": START * 1000}}
    return {"info": info, "messages": [{"info": {"role": "user"}, "parts": asked}, *replies]}


def gemini_cli():
    def call(id, tool, args, text, failed):
        result = [{"functionResponse": {"response": {"error" if failed else "output": text}}}]
        return {"id": id, "name": tool, "args": args, "status": "error" if failed else "success", "result": result}

    context = "<session_context>\n- **Workspace Directories:**\n  - /src/shop\n</session_context>"
    lines = [{"sessionId": "s1", "projectHash": "0f", "startTime": iso(0)}]
    lines += [{"id": text, "type": "user", "content": [{"text": text}]} for text in (context, TASK)]
    for n, calls in enumerate(whole_calls(call)):
        reply = {"id": f"m{n}", "type": "gemini", "content": ""}
        lines += [reply, {"$set": {"lastUpdated": iso(n)}}, reply | {"toolCalls": calls}]
    return lines


def mini_swe_agent():
    messages = samples.chat()
    messages[0]["content"] = f"Please solve this issue: {TASK}\n\nYou can execute bash commands and edit files."
    results = [result for _, results in TURNS for result in results]
    for message, (_, text, failed) in zip((m for m in messages if m["role"] == "tool"), results, strict=True):
        message |= {"content": "...", "extra": {"raw_output": text, "returncode": int(failed)}}
    return {"trajectory_format": "mini-swe-agent-1.1", "messages": [*messages, {"role": "exit", "content": ""}]}


def phoenix():
    """Rows of `get_spans_dataframe().to_json(orient="records")`."""

    def row(number, start, end, kind, given, result=None, failed=False, tool=None):
        return {
            "name": tool or "agent",
            "span_kind": kind,
            "parent_id": f"{1:016x}" if tool else None,
            "start_time": (START + start) * 1000,
            "end_time": (START + end) * 1000,
            "status_code": "ERROR" if failed else "OK",
            "status_message": result if failed else "",
            "context.span_id": f"{number:016x}",
            "context.trace_id": TRACE,
            "attributes.input.value": given,
            "attributes.output.value": None if failed else result,
            "attributes.tool": tool and {"name": tool},
        }

    calls = [row(n, start, end, "TOOL", json.dumps(args), *rest, tool) for n, start, end, tool, args, *rest in TIMED]
    return [row(1, 0, 9, "AGENT", TASK), *calls]


def jaeger():
    def span(number, start, end, tags):
        return {
            "traceID": TRACE,
            "spanID": f"{number:016x}",
            "references": [{"refType": "CHILD_OF", "spanID": f"{1:016x}"}] * (number > 1),
            "startTime": (START + start) * 10**6,
            "duration": (end - start) * 10**6,
            "tags": [{"key": key, "value": value} for key, value in tags.items()],
        }

    spans = [span(1, 0, 9, {"openinference.span.kind": "AGENT", "input.value": TASK})]
    for n, start, end, tool, args, text, failed in TIMED:
        ending = {"error": True, "otel.status_description": text} if failed else {"gen_ai.tool.call.result": text}
        spans.append(
            span(n, start, end, {"gen_ai.tool.name": tool, "gen_ai.tool.call.arguments": json.dumps(args), **ending})
        )
    return {"data": [{"traceID": TRACE, "spans": spans}]}


def mlflow(*assessments):
    def span(number, start, end, name, attributes, error=None):
        return {
            "trace_id": "q6urq6urq6urq6urq6urqw==",
            "span_id": f"{number:016x}",
            "parent_span_id": f"{1:016x}" if number > 1 else None,
            "name": name,
            "start_time_unix_nano": (START + start) * 10**9,
            "end_time_unix_nano": (START + end) * 10**9,
            "status": {"code": "STATUS_CODE_ERROR" if error else "STATUS_CODE_OK", "message": error},
            "attributes": {f"mlflow.span{key}": json.dumps(value) for key, value in attributes.items()},
        }

    spans = [span(1, 0, 9, "agent", {"Type": "AGENT", "Inputs": {"question": TASK}})]
    for n, start, end, tool, args, text, failed in TIMED:
        attributes = {"Type": "TOOL", "Inputs": args, "Outputs": None if failed else text}
        spans.append(span(n, start, end, tool, attributes, text if failed else None))
    return {"info": {"trace_id": f"tr-{TRACE}", "assessments": list(assessments)}, "data": {"spans": spans}}


def langfuse(id=TRACE, **scores):
    observations = [
        {
            "id": f"o{n}",
            "traceId": id,
            "type": "TOOL",
            "name": tool,
            "startTime": iso(start),
            "endTime": iso(end),
            "input": json.dumps(args),
            "output": None if failed else text,
            "level": "ERROR" if failed else "DEFAULT",
            "statusMessage": text if failed else None,
        }
        for n, start, end, tool, args, text, failed in reversed(TIMED)
    ]
    given = [{"name": name, "value": value, "traceId": id} for name, value in scores.items()]
    return {"id": id, "timestamp": iso(0), "input": TASK, "observations": observations, "scores": given}


def langsmith(**feedback_stats):
    inputs = {"messages": [["user", TASK]]}
    root = {"id": "r1", "run_type": "chain", "start_time": iso(0), "end_time": iso(9), "inputs": inputs}
    runs = [root | {"feedback_stats": feedback_stats}]
    for n, start, end, tool, args, text, failed in TIMED:
        ending = {"error": f"{text}\n\nTraceback (most recent call last):"} if failed else {"outputs": {"output": text}}
        run = {"id": f"r{n}", "name": tool, "run_type": "tool", "parent_run_id": "r1", "inputs": {"input": str(args)}}
        runs.append(run | {"start_time": iso(start), "end_time": iso(end), **ending})
    return runs


# The records of a file, by format.
FILES = samples.FILES | {
    "gemini": [{"systemInstruction": {"parts": [{"text": "Be brief."}]}, "contents": gemini()}],
    "google-adk": [adk()],
    "bedrock": [{"system": [{"text": "Be brief."}], "messages": bedrock()}],
    "vercel-ai": [vercel()],
    "pydantic-ai": [pydantic_ai()],
    "opencode": [opencode()],
    "gemini-cli": gemini_cli(),
    "mini-swe-agent": [mini_swe_agent()],
    "phoenix": phoenix(),
    "tempo": [{"batches": document["resourceSpans"]} for document in samples.genai()],
    "jaeger": [jaeger()],
    "mlflow": [mlflow()],
    "langfuse": [langfuse()],
    "langsmith": langsmith(),
}
