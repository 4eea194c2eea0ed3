"""The calls inside Codex's `exec` scripts.

Its newer models call their tools from JavaScript, and print what they please of the results. An event tells of each
call that ran to its end. One that was refused, or is still running, shows only in the script's text and output.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any
from urllib.parse import unquote

from hardwon.ingest.conversation import Conversation, text_of
from hardwon.ingest.refusals import meets_a_sandbox
from hardwon.traces.values import as_dict, as_text, first, parsed

_COMMAND, _PATCH = "exec_command", "apply_patch"
_STRING = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`(?:[^`\\$]|\\.|\$(?!\{))*+`)"""
_CALL = re.compile(rf"{_STRING}|\btools\.(\w+)\(\s*(?:(?=({_STRING}))|(?=\{{((?:{_STRING}|[^{{}}])*+)))?", re.S)
_FIELD = re.compile(rf"""["']?(cmd|workdir)["']?\s*:\s*({_STRING})\s*(?=,|\Z)""", re.S)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.S)
_HEADER = re.compile(r"Script (\w+)(?: with cell ID (\S+))?[^\n]*\n(?:Wall time[^\n]*\n)?Output:\n*")
_ERROR = "Script error:\n"


@dataclass(frozen=True)
class _Inner:
    tool: str
    arguments: dict[str, Any]


@dataclass
class _Script:
    source: str
    unseen: list[_Inner]
    """The calls in its text of which no event has told."""
    printed: str = ""
    has_steps: bool = False


class ExecScripts:
    """Adds steps only at the run's end, so that a rollout that is read again, longer, keeps their places."""

    def __init__(self, run: Conversation) -> None:
        self._run = run
        self._open: dict[str, _Script] = {}
        """By the id of the call that will bring its output."""
        self._yielded: dict[str, _Script] = {}
        self._running: dict[str, str] = {}
        """The ids of steps that wait for their event, by command."""
        self._numbers = count()
        self.are_used = False
        self.has_events = False

    def take(self, item: dict[str, Any]) -> bool:
        """Whether a Responses item belongs to a script, and so is no step itself."""
        id, kind = as_text(item.get("call_id")), as_text(item.get("type"))
        cell = as_text(as_dict(parsed(item.get("arguments"))).get("cell_id"))
        if (kind, item.get("name")) == ("custom_tool_call", "exec"):
            source = as_text(item.get("input"))
            self._open[id], self.are_used = _Script(source, list(_calls_in(source))), True
        elif item.get("name") == "wait" and cell in self._yielded:
            self._open[id] = self._yielded.pop(cell)
        elif kind.endswith("_output") and id in self._open:
            self._hear(id, text_of(item.get("output")))
        else:
            return False
        return True

    def completed(self, event: dict[str, Any], working_directory: str) -> None:
        call = _told_by(event, working_directory)
        if call is None:
            return
        result = _result_in(event)
        id = self._running.pop(as_text(call.arguments.get("cmd")), None) if call.tool == _COMMAND else None
        failed = True if event.get("status") == "failed" and event.get("exit_code") is None else None
        id = id or self._call(self._as_written(call))
        self._run.answer(id, result, failed=failed, interrupted=event.get("status") == "declined")

    def _as_written(self, call: _Inner) -> _Inner:
        """Strikes the call off its script. A patch's event lacks the patch."""
        for script in (*self._open.values(), *self._yielded.values()):
            script.has_steps = True
            alike = [each for each in script.unseen if each.tool == call.tool]
            if call.tool == _COMMAND:
                same = [each for each in alike if each.arguments.get("cmd") == call.arguments["cmd"]]
                alike = same or [each for each in alike if not each.arguments]
            if alike:
                script.unseen.remove(alike[0])
                return alike[0] if call.tool == _PATCH and alike[0].arguments else call
        return call

    def _hear(self, id: str, output: str) -> None:
        header = _HEADER.match(output)
        if header is None and not output.startswith("aborted"):  # a script may send notices before its end
            return
        script = self._open.pop(id)
        script.printed += output[header.end() if header else 0 :] + "\n"
        if header and header[2]:
            self._yielded[header[2]] = script
        else:
            self._end(script, has_completed=bool(header and header[1] == "completed"))
        self._run.next_turn()

    def _end(self, script: _Script, *, has_completed: bool) -> None:
        printed, _, error = script.printed.partition(_ERROR)
        unseen = [call for call in script.unseen if call.tool != "write_stdin"]
        commands = [call for call in unseen if "cmd" in call.arguments]
        results = list(_results_in(printed))
        # A sandbox's refusal and a command that goes on have no event. Some versions write none at all.
        untold = (
            [result for result in results if _is_untold(result)] if self.has_events or script.has_steps else results
        )
        for call, result in zip(commands, untold, strict=False):
            unseen.remove(call)
            self._step(call, result if "exit_code" in result else None)
        if error:
            thrower = next((call for call in unseen if call.tool in error.partition(":")[0]), None)
            self._step(thrower or _Inner("exec", {"input": script.source}), error, failed=True)
        elif len(unseen) == 1 and not (script.has_steps or results):
            self._lone_call(unseen[0], printed, has_completed=has_completed)

    def _lone_call(self, call: _Inner, printed: str, *, has_completed: bool) -> None:
        """All that the script printed is this call's output, though its exit code is not known."""
        is_stopped = not has_completed or meets_a_sandbox(printed)
        goes_on = self.has_events and "cmd" in call.arguments and not is_stopped
        self._step(call, None if goes_on else printed, interrupted=is_stopped)

    def _step(self, call: _Inner, result: Any, *, failed: bool | None = None, interrupted: bool = False) -> None:
        id = self._call(call)
        if result is None:
            self._running[call.arguments["cmd"]] = id
        else:
            self._run.answer(id, result, failed=failed, interrupted=interrupted)

    def _call(self, call: _Inner) -> str:
        id = f"script call {next(self._numbers)}"
        self._run.call(id, call.tool, call.arguments)
        return id


def _told_by(event: dict[str, Any], working_directory: str) -> _Inner | None:
    kind, command = event.get("type"), event.get("command")
    if kind == "CommandExecution" and event.get("source") not in ("user_shell", "unified_exec_interaction"):
        folder = unquote(as_text(event.get("cwd")).removeprefix("file://"))
        line = as_text(command[-1] if isinstance(command, list) and command else command)
        return _Inner(_COMMAND, {"cmd": line} | ({} if folder in ("", working_directory) else {"workdir": folder}))
    if kind == "McpToolCall":
        return _Inner(f"mcp__{event.get('server')}__{event.get('tool')}", as_dict(event.get("arguments")))
    return _Inner(_PATCH, {"changes": event.get("changes")}) if kind == "FileChange" else None


def _result_in(event: dict[str, Any]) -> Any:
    if event.get("type") == "McpToolCall":
        return event.get("result") or first(as_dict(event.get("error")), "message")
    output = event.get("aggregated_output") or as_text(event.get("stdout")) + as_text(event.get("stderr"))
    return output if event.get("exit_code") is None else {"output": output, "exit_code": event["exit_code"]}


def _calls_in(source: str) -> Iterator[_Inner]:
    """With the arguments that are written out. What the script computes stays unknown."""
    for call in _CALL.finditer(source):
        if call[1] and call[2]:
            yield _Inner(call[1], {"input": _literal(call[2])})
        elif call[1]:
            fields = {name: _literal(value) for name, value in _FIELD.findall((call[3] or "").rstrip())}
            yield _Inner(call[1], fields if "cmd" in fields else {})


def _literal(text: str) -> str:
    def unescaped(escape: re.Match[str]) -> str:
        return str(json.loads(f'"{escape[0]}"') if len(escape[1]) > 1 or escape[1] in "bfnrt" else escape[1])

    return _ESCAPE.sub(unescaped, text[1:-1])


def _is_untold(result: dict[str, Any]) -> bool:
    return "exit_code" not in result or meets_a_sandbox(as_text(result.get("output")))


def _results_in(printed: str) -> Iterator[dict[str, Any]]:
    """The results of commands that the script printed whole."""
    for line in printed.splitlines():
        result = as_dict(parsed(line)) if line.startswith("{") else {}
        if "output" in result and result.keys() & {"exit_code", "session_id"}:
            yield result
