"""A model on loopback that follows a script, in Anthropic's and OpenAI's streaming protocols.

It is also the agents' proxy, and refuses to be one, so that they reach nothing else.
"""

import json
import threading
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count


@dataclass(frozen=True)
class Use:
    """A reply that calls a tool. Text in place of the arguments makes it a free-form call."""

    tool: str
    arguments: dict | str


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.numbers = count(1)
        self._scripts = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def on(self, prompt, *replies):
        """Each reply is a text, a `Use`, or a function that makes one from the conversation's JSON."""
        self._scripts[prompt] = deque(replies)

    def reply(self, request):
        """From the script whose prompt the user said last. Titles and summaries are asked for on the side."""
        items = request.get("messages") or request.get("input") or []
        has_tools = request.get("tools") or any(item.get("type") == "additional_tools" for item in items)
        if not has_tools or request.get("text", {}).get("format"):
            return "A summary."
        self.requests.append(request)
        said = json.dumps([item for item in items if item.get("role") == "user"])
        script = self._scripts[max(self._scripts, key=said.rfind)] if any(p in said for p in self._scripts) else None
        reply = script.popleft() if script else "Nothing to add."
        return reply(json.dumps(items)) if callable(reply) else reply


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        protocol = {"/v1/messages": _anthropic, "/v1/responses": _openai}.get(self.path.partition("?")[0])
        if protocol is None:
            return self.send_error(404)
        events = protocol(self.server.reply(request), next(self.server.numbers), request["model"])
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        return self.wfile.write("".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events).encode())

    def log_message(self, *_):
        pass


def _anthropic(reply, number, model):
    if is_call := isinstance(reply, Use):
        block = {"type": "tool_use", "id": f"toolu_{number:04}", "name": reply.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}
    usage = {"input_tokens": 10, "output_tokens": 10}
    message = {"id": f"msg_{number:04}", "type": "message", "role": "assistant", "model": model, "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if is_call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def _openai(reply, number, model):
    if not isinstance(reply, Use):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}
    elif isinstance(reply.arguments, str):
        item = {"type": "custom_tool_call", "name": reply.tool, "input": reply.arguments, "call_id": f"call_{number}"}
    else:
        arguments = json.dumps(reply.arguments)
        item = {"type": "function_call", "name": reply.tool, "arguments": arguments, "call_id": f"call_{number}"}
    response = {"id": f"resp_{number}", "model": model}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]
