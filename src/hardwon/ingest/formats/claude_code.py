"""Claude Code's transcripts, and its `stream-json` output. A session is a run, and so is each of its subagents."""

from dataclasses import dataclass, field
from typing import Any

from hardwon.errors import InvalidInput
from hardwon.ingest import background
from hardwon.ingest.conversation import quoted
from hardwon.ingest.formats import anthropic, coding
from hardwon.traces.model import Trace
from hardwon.traces.values import as_dict, as_text, dicts_in, first

_WITHOUT_SESSION = ("summary", "file-history-snapshot")
# These flag every failure, so the rest of what they return is content, even if it reads like an error.
_BUILT_IN_TOOLS = ("Bash", "BashOutput", "Read", "Grep", "Glob", "Task", "Agent", "WebSearch", "PowerShell")
INTERACTIVE = ("cli", "claude-vscode", "claude-desktop")


def recognises(record: dict[str, Any]) -> bool:
    kind = record.get("type")
    is_said = kind in ("user", "assistant") and isinstance(record.get("message"), dict)
    starts_stream = kind == "system" and "session_id" in record and "subtype" in record
    return is_said or starts_stream or (isinstance(kind, str) and ("sessionId" in record or kind in _WITHOUT_SESSION))


@dataclass
class _Transcript(coding.Transcript):
    reply_id: Any = None
    seen: set[int] = field(default_factory=set)
    built_in_calls: set[str] = field(default_factory=set)


class Reader:
    def __init__(self) -> None:
        self._sessions: dict[str, _Transcript] = {}

    def claims(self, record: dict[str, Any]) -> bool:
        """New kinds of bookkeeping records come with most releases."""
        return isinstance(record.get("type"), str)

    def add(self, record: dict[str, Any]) -> None:
        kind, attachment = record.get("type"), as_dict(record.get("attachment"))
        if kind not in ("user", "assistant", "system", "attachment"):
            if "role" in as_dict(record.get("message")) and "hash" not in record:  # with one, it copies a request
                raise InvalidInput(f"a message's record has the type {quoted(kind)}, not user or assistant")
            return
        id = _run_id(record)
        session = self._sessions.get(id) or self._sessions.setdefault(id, _Transcript(id))
        parent = self._sessions.get(id.partition("/")[0], session)  # a stream names the folder only once
        session.note(record.get("cwd") or parent.working_directory, record.get("timestamp"))
        if kind == "user":
            _note_author(record, session)
        if kind in ("user", "assistant") and _is_new(record, session):
            _read_message(record, session)
        elif record.get("subtype") == "task_notification":  # the stream has no message for it
            job, status, summary = (as_text(record.get(key)) for key in ("task_id", "status", "summary"))
            session.run.say("system", background.notice(job, status, summary=summary))
        elif attachment.get("type") == "hook_additional_context":
            session.run.say("system", attachment.get("content"))
        elif attachment.get("type") == "queued_command":
            coding.say(session.run, _author(record | attachment), attachment.get("prompt"))

    def runs(self) -> list[Trace]:
        return [trace for session in self._sessions.values() if (trace := session.trace())]


def _run_id(record: dict[str, Any]) -> str:
    session = as_text(first(record, "sessionId", "session_id"))
    agent = (record.get("agentId") or "sidechain") if record.get("isSidechain") else record.get("parent_tool_use_id")
    return f"{session}/{as_text(agent)}" if agent else session


def _note_author(record: dict[str, Any], session: _Transcript) -> None:
    """Versions that name no entry point wrote `thinkingMetadata` only beside what was typed in the terminal."""
    if record.get("isSidechain") or "sessionId" not in record:  # a subagent, or the stream of a headless run
        session.note_author(is_person=False)
    elif "entrypoint" in record:
        session.note_author(is_person=record["entrypoint"] in INTERACTIVE)
    elif "thinkingMetadata" in record:
        session.note_author(is_person=True)


def _author(record: dict[str, Any]) -> str:
    """Notifications, other agents, skills and hooks all speak in records of the user's."""
    is_added = any(record.get(flag) for flag in ("isMeta", "isCompactSummary", "isSynthetic", "sourceToolUseID"))
    is_typed = as_dict(record.get("origin")).get("kind", "human") == "human" and record.get("promptSource") != "system"
    return "user" if is_typed and not is_added and record.get("commandMode", "prompt") == "prompt" else "system"


def _is_new(record: dict[str, Any], session: _Transcript) -> bool:
    """Resuming a session can write its earlier records again."""
    key = hash((str(record.get("uuid")), str(record.get("message"))))
    is_new = key not in session.seen or not record.get("uuid")
    session.seen.add(key)
    return is_new


def _read_message(record: dict[str, Any], session: _Transcript) -> None:
    message = as_dict(record.get("message"))
    content = message.get("content")
    if not isinstance(content, str | list):
        raise InvalidInput(f"the {record['type']} record has no message with content")
    # One reply is written as a record for each block, and results can come between them.
    if record["type"] == "assistant" and (message.get("id") is None or message["id"] != session.reply_id):
        session.reply_id = message.get("id")
        session.run.next_turn()
    role = _author(record) if record["type"] == "user" else "assistant"
    for block in content if isinstance(content, list) else [content]:
        if not isinstance(block, dict) or block.get("type") == "text":
            coding.say(session.run, role, block)
        elif block.get("type") == "tool_result":
            _read_result(block, record, session)
        else:
            anthropic.read_tool_block(block, session.run)
            if block.get("name") in _BUILT_IN_TOOLS:
                session.built_in_calls.add(as_text(block.get("id")))


def _read_result(block: dict[str, Any], record: dict[str, Any], session: _Transcript) -> None:
    id = as_text(block.get("tool_use_id"))
    failed = True if block.get("is_error") else False if id in session.built_in_calls else None
    stopped = as_dict(first(record, "toolUseResult", "tool_use_result")).get("interrupted") is True
    kinds = (
        meta.get("non_execution_kind") for meta in dicts_in(record.get("tool_result_meta")) if meta.get("id") == id
    )
    refused = bool(record.get("toolDenialKind")) or any(kinds)
    session.run.answer(id, block.get("content"), failed=failed, interrupted=stopped or refused)
