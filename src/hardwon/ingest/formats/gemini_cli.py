"""Gemini CLI's chat files: one JSON document, or a header line that messages and changes follow."""

import re
from typing import Any

from hardwon.ingest.conversation import Conversation, text_of
from hardwon.ingest.formats import coding
from hardwon.traces.model import Trace
from hardwon.traces.values import as_dict, as_text, dicts_in, first

_CONTEXT = ("<session_context>", "<hook_context>")
_WORKSPACE = re.compile(r"\*\*Workspace Directories:\*\*\n *- (.+)")
_FENCE = re.compile(r"\A<untrusted_context>\n|\n</untrusted_context>\Z")
_SHELL_HEAD = re.compile(r"(?:Command: .*?\nDirectory: [^\n]*\n)?(?:Output|Stdout): ", re.S)
_SHELL_FOOT = re.compile(r"(?:Exit Code|Signal|Background PIDs|Process Group PGID): .*|(?:Error|Stderr): \(\w+\)")
_EXIT_CODE = re.compile(r"Exit Code: (-?\d{1,10})")


def recognises(record: dict[str, Any]) -> bool:
    return "sessionId" in record and "projectHash" in record


class Reader:
    def __init__(self) -> None:
        self._headers: dict[str, dict[str, Any]] = {}
        self._messages: dict[str, dict[str, dict[str, Any]]] = {}
        self._id = ""

    def claims(self, record: dict[str, Any]) -> bool:
        return "$set" in record or "$rewindTo" in record or {"id", "type"} <= record.keys()

    def add(self, record: dict[str, Any]) -> None:
        """A message is written again whenever it changes. What a rewind took back had still happened, so it stays."""
        self._id = as_text(record["sessionId"]) if recognises(record) else self._id
        header = record if recognises(record) else as_dict(record.get("$set"))
        self._headers.setdefault(self._id, {}).update(header)
        known = self._messages.setdefault(self._id, {})
        for message in [record] if "type" in record else dicts_in(header.get("messages")):
            known[as_text(message.get("id")) or str(len(known))] = message

    def runs(self) -> list[Trace]:
        traces = (_trace(id, header, list(self._messages[id].values())) for id, header in self._headers.items())
        return [trace for trace in traces if trace]


def _trace(id: str, header: dict[str, Any], messages: list[dict[str, Any]]) -> Trace | None:
    transcript = coding.Transcript(id)
    directories = header.get("directories")
    transcript.note(directories[0] if isinstance(directories, list) and directories else None, header.get("startTime"))
    for message in messages:
        content = message.get("content")
        text = text_of([content] if isinstance(content, dict) else content).strip()
        if message.get("type") == "user":
            transcript.run.say("system" if text.startswith(_CONTEXT) else "user", text)
            if text.startswith(_CONTEXT) and (workspace := _WORKSPACE.search(text)):
                transcript.note(workspace[1], None)
        elif message.get("type") == "gemini":
            transcript.run.next_turn()
            transcript.run.say("assistant", text)
            for call in dicts_in(message.get("toolCalls")):
                _read_call(call, transcript.run)
    return transcript.trace()


def _read_call(call: dict[str, Any], run: Conversation) -> None:
    run.call(call.get("id"), call.get("name"), call.get("args"))
    status, result = call.get("status"), call.get("result")
    if status not in ("success", "error", "cancelled"):
        return
    replies = (as_dict(part.get("functionResponse")) for part in dicts_in(result) or [as_dict(result)])
    response = next((as_dict(reply.get("response")) for reply in replies if reply), None)
    said = text_of(result) if response is None else as_text(first(response, "error", "output") or response or "")
    text = _FENCE.sub("", said)
    output = _shell_result(text) if call.get("name") == "run_shell_command" else text
    run.answer(call.get("id"), output, failed=status == "error" or None, interrupted=status == "cancelled")


def _shell_result(text: str) -> Any:
    """The tool succeeds whatever the command does, and names the exit code below the output unless it is 0."""
    head = _SHELL_HEAD.match(text)
    if head is None:
        return text
    lines, code = text[head.end() :].split("\n"), "0"
    while len(lines) > 1 and _SHELL_FOOT.fullmatch(lines[-1]):
        code = found[1] if (found := _EXIT_CODE.fullmatch(lines.pop())) else code
    return {"exit_code": code, "output": "\n".join(lines).removeprefix("(empty)")}
