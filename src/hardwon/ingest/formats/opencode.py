"""What `opencode export` writes. A session is a run."""

from typing import Any

from hardwon.ingest.conversation import Conversation
from hardwon.ingest.formats import coding
from hardwon.ingest.unknown import UnknownFormat, field_with_calls
from hardwon.traces.model import Trace
from hardwon.traces.values import as_dict, as_text, dicts_in

_STOPPED = "Tool execution aborted"


def recognises(record: dict[str, Any]) -> bool:
    messages = record.get("messages")
    return "info" in record and isinstance(messages, list) and any("info" in one for one in dicts_in(messages[:1]))


def read(record: dict[str, Any]) -> list[Trace]:
    info = as_dict(record["info"])
    transcript = coding.Transcript(as_text(info.get("id")))
    transcript.note(info.get("directory"), as_dict(info.get("time")).get("created"))
    for message in dicts_in(record["messages"]):
        transcript.run.next_turn()
        for part in dicts_in(message.get("parts")):
            _read_part(as_dict(message.get("info")).get("role"), part, transcript.run)
    return [transcript.trace() or Trace(transcript.id)]


def _read_part(role: Any, part: dict[str, Any], run: Conversation) -> None:
    if part.get("type") == "text" and not part.get("ignored"):
        run.say("system" if part.get("synthetic") else role, part.get("text"))
    elif part.get("type") == "step-start":
        run.next_turn()
    elif part.get("type") == "tool":
        state = as_dict(part.get("state"))
        run.call(part.get("callID"), part.get("tool"), state.get("input"))
        _read_result(part.get("callID"), state, run)
    elif field := field_with_calls(part):
        raise UnknownFormat(f"a message holds tool calls under {field!r}")


def _read_result(id: Any, state: dict[str, Any], run: Conversation) -> None:
    if state.get("status") == "error":
        run.answer(id, state.get("error"), failed=True, interrupted=state.get("error") == _STOPPED)
    elif state.get("status") == "completed":
        # A command that fails still completes.
        code, output = as_dict(state.get("metadata")).get("exit"), as_text(state.get("output"))
        run.answer(id, output if code is None else {"exit_code": code, "output": output})
