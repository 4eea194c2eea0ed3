"""Lets the scripted agent work through a real browser tool, and keeps the exchange as a run."""

import json
import os
import re
import shlex
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from benchmarks.browser.agent import Act, Acts, Control, Screen

Call = tuple[str, dict[str, Any]]
Answerer = Callable[[str, dict[str, Any]], str]


class Tool(NamedTuple):
    """How one tool spells the agent's actions, and how its snapshots list what can be used."""

    calls: Callable[[Act], list[Call]]
    look: Call
    control: str
    answer: Answerer

    def run(self, task: str, acts: Acts) -> dict[str, Any]:
        messages: list[dict[str, Any]] = [{"role": "user", "content": task}]
        try:
            act = next(acts)
            while True:
                *_, text = [self._call(name, arguments, messages) for name, arguments in [*self.calls(act), self.look]]
                act = acts.send(Screen(text, [Control(**m.groupdict()) for m in re.finditer(self.control, text)]))
        except StopIteration as end:
            messages.append({"role": "assistant", "content": end.value or "I could not find it."})
            return {"task": task, "outcome": "success" if end.value else "failure", "messages": messages}

    def _call(self, name: str, arguments: dict[str, Any], messages: list[dict[str, Any]]) -> str:
        id, result = f"call_{len(messages)}", self.answer(name, arguments)
        call = {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": id, "content": result})
        return result


@contextmanager
def _mcp(program: Path, flags: list[str], folder: str) -> Iterator[Answerer]:
    environment = {"PATH": os.environ["PATH"], "CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS": "1"}
    server = StdioServerParameters(command=str(program), args=flags, cwd=folder, env=environment)
    with ExitStack() as stack:
        portal = stack.enter_context(start_blocking_portal())
        client = stack.enter_context(portal.wrap_async_context_manager(Client(server)))
        yield lambda name, arguments: portal.call(client.call_tool, name, arguments).content[0].text


@contextmanager
def playwright(programs: Path, browser: str, folder: str) -> Iterator[Tool]:
    def calls(act: Act) -> list[Call]:
        target = {"target": act.control.ref} if act.control else {}
        spelling = {
            "open": ("browser_navigate", {"url": act.text}),
            "click": ("browser_click", target),
            "type": ("browser_type", target | {"text": act.text, "submit": True}),
            "back": ("browser_navigate_back", {}),
        }
        return [spelling[act.verb]]

    control = r'- (?P<role>\w+) "(?P<label>[^"]+)".*?\[ref=(?P<ref>\w+)\]'
    with _mcp(programs / "playwright-mcp", ["--cdp-endpoint", browser], folder) as answer:
        yield Tool(calls, ("browser_snapshot", {}), control, answer)


@contextmanager
def devtools(programs: Path, browser: str, folder: str) -> Iterator[Tool]:
    page = {"pageId": 1}

    def calls(act: Act) -> list[Call]:
        target = page | {"uid": act.control.ref} if act.control else {}
        return {
            "open": [("navigate_page", page | {"type": "url", "url": act.text})],
            "click": [("click", target)],
            "type": [("fill", target | {"value": act.text}), ("press_key", page | {"key": "Enter"})],
            "back": [("navigate_page", page | {"type": "back"})],
        }[act.verb]

    flags = ["--browser-url", browser, "--no-usage-statistics", "--no-performance-crux"]
    with _mcp(programs / "chrome-devtools-mcp", flags, folder) as answer:
        yield Tool(calls, ("take_snapshot", page), r'uid=(?P<ref>\w+) (?P<role>\w+) "(?P<label>[^"]+)"', answer)


@contextmanager
def agent_browser(programs: Path, browser: str, folder: str) -> Iterator[Tool]:
    def line(*words: str) -> Call:
        return "bash", {"command": shlex.join(["agent-browser", *words])}

    def calls(act: Act) -> list[Call]:
        ref = f"@{act.control.ref}" if act.control else ""
        return {
            "open": [line("open", act.text)],
            "click": [line("click", ref)],
            "type": [line("fill", ref, act.text), line("press", "Enter")],
            "back": [line("back")],
        }[act.verb]

    def answer(_: str, arguments: dict[str, Any]) -> str:
        program, *words = shlex.split(arguments["command"])
        return run([programs / program, "--session", Path(folder).name, "--cdp", port, *words]).stdout.strip()

    port = browser.rpartition(":")[2]
    run = partial(subprocess.run, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, cwd=folder)
    try:
        yield Tool(calls, line("snapshot"), r'- (?P<role>\w+) "(?P<label>[^"]+)".*?ref=(?P<ref>\w+)\]', answer)
    finally:
        answer(*line("close"))


TOOLS = {"playwright-mcp": playwright, "chrome-devtools-mcp": devtools, "agent-browser": agent_browser}
