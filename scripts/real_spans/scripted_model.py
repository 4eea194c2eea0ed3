"""A model on loopback that speaks OpenAI's and Gemini's protocols, and always plays the same refund."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any

TOOLS = ("refund", "settle", "refund")
ARGUMENTS = {"order": 17}
LAST_WORD = "Order 17 is refunded."


def _chat_reply(request: dict[str, Any]) -> dict[str, Any]:
    turn = sum(message["role"] == "tool" for message in request["messages"])
    message: dict[str, Any] = {"role": "assistant", "content": LAST_WORD}
    if turn < len(TOOLS):
        function = {"name": TOOLS[turn], "arguments": json.dumps(ARGUMENTS)}
        message |= {"content": None, "tool_calls": [{"id": f"call_{turn}", "type": "function", "function": function}]}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if turn < len(TOOLS) else "stop"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    names = {"id": f"reply_{turn}", "object": "chat.completion", "model": "scripted"}
    return {**names, "created": 0, "choices": [choice], "usage": usage}


def _gemini_reply(request: dict[str, Any]) -> dict[str, Any]:
    turn = sum("functionResponse" in part for content in request["contents"] for part in content["parts"])
    part = {"functionCall": {"name": TOOLS[turn], "args": ARGUMENTS}} if turn < len(TOOLS) else {"text": LAST_WORD}
    return {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps(_gemini_reply(request) if "contents" in request else _chat_reply(request)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def serve() -> str:
    """The model's address. It stops with the process."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"
