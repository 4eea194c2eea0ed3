"""Records examples/runs.jsonl: `python examples/record_runs.py > examples/runs.jsonl`.

The agent is a script, not a model, and its customers are made up. It guesses and recovers in the ways that agents do.
Its tools are real: a SQLite database, git, and an HTTP API on loopback, so every result and error is their own.
"""

import json
import os
import shlex
import sqlite3
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any, ClassVar

import httpx2

CUSTOMERS = {1041: "Ada Example", 1042: "Bo Sample", 1043: "Cy Placeholder", 1044: "Di Fictional"}


class Run:
    """Calls tools, and keeps the exchange as OpenAI chat messages."""

    def __init__(self, task: str, scope: str, tools: dict[str, Callable[..., str]]) -> None:
        self.tools = tools
        self.messages: list[dict[str, Any]] = [{"role": "user", "content": task}]
        self.record = {"task": task, "scopes": [scope], "outcome": "success", "messages": self.messages}

    def call(self, tool: str, **arguments: Any) -> str:
        id, result = f"call_{len(self.messages)}", self.tools[tool](**arguments)
        call = {"id": id, "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
        self.messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        self.messages.append({"role": "tool", "tool_call_id": id, "content": result})
        return result

    def end(self, answer: str, outcome: str = "success") -> dict[str, Any]:
        self.messages.append({"role": "assistant", "content": answer})
        return self.record | {"outcome": outcome}


def analyst_runs() -> Iterator[dict[str, Any]]:
    questions = [
        ("How much did we sell in total?", "SUM(total)", "SUM(total_cents)"),
        ("What was our largest order?", "MAX(total)", "MAX(total_cents)"),
        ("When was the latest order placed?", "MAX(created_at)", "MAX(placed_on)"),
    ]
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE purchases (id, buyer, total_cents, placed_on, legacy_flag)")
        db.execute("CREATE TABLE schema_history (version)")
        db.executemany("INSERT INTO purchases VALUES (?, ?, 1250, '2026-03-02', 0)", CUSTOMERS.items())

        def run_sql(query: str) -> str:
            try:
                return str(db.execute(query).fetchall())
            except sqlite3.Error as error:
                return f"Error: {error}"

        for question, guess, right in questions:
            run = Run(question, "db:shop", {"run_sql": run_sql})
            run.call("run_sql", query=f"SELECT {guess} FROM orders")
            run.call("run_sql", query="SELECT name FROM sqlite_master")
            run.call("run_sql", query=f"SELECT {guess} FROM purchases")
            run.call("run_sql", query="PRAGMA table_info(purchases)")
            yield run.end(run.call("run_sql", query=f"SELECT {right} FROM purchases"))


def coder_runs(folder: Path) -> Iterator[dict[str, Any]]:
    identity = {f"GIT_{who}_{what}": "agent" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "LC_ALL": "C", **identity}

    def bash(command: str) -> str:
        done = subprocess.run(
            shlex.split(command), cwd=folder / "work", env=environment, capture_output=True, text=True
        )
        return json.dumps({"exit_code": done.returncode, "stdout": done.stdout, "stderr": done.stderr})

    (folder / "work").mkdir()
    for command in ("git init --bare ../origin.git", "git init", "git remote add origin ../origin.git"):
        bash(command)
    for branch in ("fix-rounding", "add-coupons", "drop-legacy-flag"):
        run = Run(f"Publish the {branch} work for review", "repo:shop", {"bash": bash})
        run.call("bash", command=f"git checkout -b {branch}")
        run.call("bash", command=f"git commit --allow-empty -m '{branch.replace('-', ' ')}'")
        run.call("bash", command="git push")
        run.call("bash", command="git status")
        run.call("bash", command=f"git push --set-upstream origin {branch}")
        yield run.end("Pushed.")


class Shop(BaseHTTPRequestHandler):
    settled: ClassVar[set[int]] = set()

    def do_POST(self) -> None:
        _, _, number, action = self.path.split("/")
        order, status, body = int(number), 200, {"status": "done"}
        if action == "settle":
            self.settled.add(order)
        elif action == "refund" and order not in self.settled:
            status, body = 409, {"error": f"order {order} of {CUSTOMERS[order]} is not settled"}
        elif action == "exchange":
            status, body = 422, {"error": "sale items cannot be exchanged"}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_: Any) -> None:
        pass


def support_runs() -> Iterator[dict[str, Any]]:
    with HTTPServer(("127.0.0.1", 0), Shop) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def tool(action: str) -> Callable[..., str]:
            def post(order_id: int) -> str:
                url = f"http://127.0.0.1:{server.server_port}/orders/{order_id}/{action}"
                response = httpx2.post(url, trust_env=False)
                return response.text if response.is_success else f"HTTP {response.status_code}: {response.text}"

            return post

        tools = {f"{action}_order": tool(action) for action in ("settle", "refund", "exchange")}
        for order, name in list(CUSTOMERS.items())[:2]:
            run = Run(f"I am {name}. Can I exchange order {order}?", "service:shop", tools)
            run.call("exchange_order", order_id=order)
            run.call("exchange_order", order_id=order)
            yield run.end("Sorry, that did not work.", "failure")
        for order, name in list(CUSTOMERS.items())[1:]:
            run = Run(f"I am {name}. Please refund order {order}.", "service:shop", tools)
            run.call("refund_order", order_id=order)
            run.call("settle_order", order_id=order)
            run.call("refund_order", order_id=order)
            yield run.end("Your refund is on its way.")
        server.shutdown()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for n, record in enumerate([*analyst_runs(), *coder_runs(Path(scratch)), *support_runs()], start=1):
            print(json.dumps({"id": f"scripted-{n}", **record}))
