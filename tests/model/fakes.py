"""Models that say what a test tells them to: one in the process, and one behind a loopback OpenAI endpoint."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.usage import RequestUsage

from tests.support import run

LESSON = "Look at the order with get_order before refund, since a refund of the wrong item is accepted."


def reply(*cards, correctness="success", complete=True, quality=5, reason="It did as asked."):
    review = {"reason": reason, "correctness": correctness, "complete": complete, "quality": quality}
    return json.dumps({"review": review, "cards": cards})


def create(text=LESSON, **fields):
    return {"action": "CREATE", "scope": "service:shop", "outcome": "success", "text": text, "steps": [0], **fields}


def quiet_run(id, task="Refund the blue kettle", **fields):
    """No tool fails and no outcome is given, so only a model can tell how it went."""
    steps = ("get_order", {"order": 17}, "two items"), ("refund", {"order": 17}, "refunded")
    return run(id, task, *steps, **{"outcome": None, **fields})


class Scripted:
    """Gives its replies in turn, and the last one for ever. A reply may be a function of the prompt."""

    def __init__(self, *replies):
        self.replies, self.prompts = list(replies), []
        self.model = FunctionModel(self._answer, model_name="scripted")

    def _answer(self, messages, info):
        self.prompts.append(messages[-1].parts[-1].content)
        answer = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        text = answer(self.prompts[-1]) if callable(answer) else answer
        return ModelResponse([TextPart(text)], usage=RequestUsage(input_tokens=700, output_tokens=50))


def completion(text, finish_reason="stop"):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 700, "completion_tokens": 50, "total_tokens": 750}
    return 200, {
        "id": "c",
        "object": "chat.completion",
        "created": 1,
        "model": "m",
        "choices": [choice],
        "usage": usage,
    }


@contextmanager
def endpoint(answer):
    """Yields the base URL and the requests so far. `answer` maps a request to a status, a body and any headers."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append(request | {"authorization": self.headers["Authorization"]})
            status, body, *headers = answer(request)
            data = json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", requests
        finally:
            server.shutdown()
