"""Codex's rollout files: Responses items among events. A session is a run."""

from typing import Any

from hardwon.ingest.formats import coding, openai_responses
from hardwon.traces.model import Trace
from hardwon.traces.values import as_dict, as_text, first

_KINDS = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_INTERACTIVE = ("codex_cli_rs", "codex-tui", "codex_vscode", "Codex Desktop")


def recognises(record: dict[str, Any]) -> bool:
    return (record.get("type") in _KINDS and "payload" in record) or _is_old_header(record)


def _is_old_header(record: dict[str, Any]) -> bool:
    """Early versions wrote this, and then the items with nothing around them."""
    return {"id", "timestamp", "instructions"} <= record.keys() <= {"id", "timestamp", "instructions", "git"}


class Reader:
    def __init__(self) -> None:
        self._sessions: dict[str, coding.Transcript] = {}
        self._id = ""
        self._forked_from: Any = None
        self._failed_calls: set[str] = set()

    def claims(self, record: dict[str, Any]) -> bool:
        return "type" in record or "record_type" in record

    def add(self, record: dict[str, Any]) -> None:
        kind = "session_meta" if _is_old_header(record) else record.get("type")
        payload = as_dict(record.get("payload", record))
        # A fork begins with a copy of its parent's header.
        if kind == "session_meta" and (self._forked_from is None or payload.get("id") != self._forked_from):
            self._id, self._forked_from = as_text(first(payload, "id", "session_id")), payload.get("forked_from_id")
        session = self._sessions.get(self._id) or self._sessions.setdefault(self._id, coding.Transcript(self._id))
        if kind in ("session_meta", "turn_context"):
            remote = as_dict(payload.get("git")).get("repository_url")
            session.note(payload.get("cwd"), first(payload, "timestamp") or record.get("timestamp"), remote)
            if "originator" in payload:
                session.note_author(is_person=_is_interactive(payload))
        elif kind == "event_msg":
            if _reports_failure(payload):
                self._failed_calls.add(as_text(payload.get("call_id")))
        elif kind == "response_item" or "payload" not in record:
            self._read_item(payload, session)

    def runs(self) -> list[Trace]:
        return [trace for session in self._sessions.values() if (trace := session.trace())]

    def _read_item(self, item: dict[str, Any], session: coding.Transcript) -> None:
        if "role" in item:
            session.run.next_turn()
            coding.say(session.run, item["role"], item.get("content"))
        elif openai_responses.recognises(item):
            id = as_text(item.get("call_id"))
            openai_responses.read(item, session.run, failed=id in self._failed_calls or None)
            self._failed_calls.discard(id)


def _is_interactive(header: dict[str, Any]) -> bool:
    """A subagent's source is an object. Any program that drives the app server gets the source of the editor."""
    return header["originator"] in _INTERACTIVE and header.get("source", "cli") in ("cli", "vscode")


def _reports_failure(event: dict[str, Any]) -> bool:
    """The item that follows these events holds the tool's text, but not its flag."""
    if event.get("type") == "mcp_tool_call_end":
        result = as_dict(event.get("result"))
        return "Err" in result or as_dict(result.get("Ok")).get("isError") is True
    return event.get("type") in ("patch_apply_end", "dynamic_tool_call_response") and event.get("success") is False
