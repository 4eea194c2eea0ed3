"""Codex's rollout files: Responses items among events. A session is a run."""

from dataclasses import replace
from itertools import chain, repeat
from typing import Any

from hardwon.ingest import background
from hardwon.ingest.formats import coding, openai_responses
from hardwon.ingest.formats.codex_scripts import ExecScripts
from hardwon.ingest.refusals import meets_a_sandbox
from hardwon.traces.model import Step, Trace
from hardwon.traces.values import as_dict, as_text, first

_KINDS = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_INTERACTIVE = ("codex_cli_rs", "codex-tui", "codex_vscode", "Codex Desktop")
_SANDBOXES = ("read-only", "workspace-write")


def recognises(record: dict[str, Any]) -> bool:
    return (record.get("type") in _KINDS and "payload" in record) or _is_old_header(record)


def _is_old_header(record: dict[str, Any]) -> bool:
    """Early versions wrote this, and then the items with nothing around them."""
    return {"id", "timestamp", "instructions"} <= record.keys() <= {"id", "timestamp", "instructions", "git"}


class Reader:
    def __init__(self) -> None:
        self._rollouts: dict[str, _Rollout] = {}
        self._id = ""
        self._forked_from: Any = None

    def claims(self, record: dict[str, Any]) -> bool:
        return "type" in record or "record_type" in record

    def add(self, record: dict[str, Any]) -> None:
        kind = "session_meta" if _is_old_header(record) else record.get("type")
        payload = as_dict(record.get("payload", record))
        # A fork begins with a copy of its parent's header.
        if kind == "session_meta" and (self._forked_from is None or payload.get("id") != self._forked_from):
            self._id, self._forked_from = as_text(first(payload, "id", "session_id")), payload.get("forked_from_id")
        rollout = self._rollouts.get(self._id) or self._rollouts.setdefault(self._id, _Rollout(self._id))
        if kind in ("session_meta", "turn_context"):
            rollout.read_context(payload, record.get("timestamp"))
        elif kind == "event_msg":
            rollout.read_event(payload)
        elif kind == "response_item" or "payload" not in record:
            rollout.read_item(payload)

    def runs(self) -> list[Trace]:
        return [trace for rollout in self._rollouts.values() if (trace := rollout.trace())]


class _Rollout(coding.Transcript):
    def __init__(self, id: str) -> None:
        super().__init__(id)
        self._scripts = ExecScripts(self.run)
        self._direct_calls: set[str] = set()
        self._failed_calls: set[str] = set()
        self._answered_calls: set[str] = set()
        self._is_sandboxed = False

    def read_context(self, context: dict[str, Any], timestamp: Any) -> None:
        remote = as_dict(context.get("git")).get("repository_url")
        self.note(context.get("cwd"), context.get("timestamp") or timestamp, remote)
        if "originator" in context:
            self.note_author(is_person=_is_interactive(context))
        self._is_sandboxed |= first(as_dict(context.get("sandbox_policy")), "type", "mode") in _SANDBOXES

    def read_event(self, event: dict[str, Any]) -> None:
        item = as_dict(event.get("item")) if event.get("type") == "item_completed" else {}
        id = as_text(item.get("id") or event.get("call_id"))
        self._scripts.has_events |= item.get("type") == "UserMessage"
        if item and id not in self._direct_calls and self._scripts.are_used:
            self._scripts.completed(item, as_text(self.working_directory))
        elif id in self._answered_calls and (ended := item or event).get("process_id") and "exit_code" in ended:
            output = as_text(ended.get("aggregated_output"))
            job = as_text(ended["process_id"])
            self.run.say("system", background.notice(job, "completed", exit_code=ended["exit_code"], output=output))
        elif _reports_failure(event, item):
            self._failed_calls.add(id)

    def read_item(self, item: dict[str, Any]) -> None:
        if "role" in item:
            self.run.next_turn()
            self._read_message(item)
        elif not self._scripts.take(item) and openai_responses.recognises(item):
            id = as_text(item.get("call_id"))
            (self._answered_calls if as_text(item.get("type")).endswith("_output") else self._direct_calls).add(id)
            openai_responses.read(item, self.run, failed=id in self._failed_calls or None)
            self._failed_calls.discard(id)

    def trace(self) -> Trace | None:
        trace = super().trace()
        return replace(trace, steps=tuple(map(_in_sandbox, trace.steps))) if trace and self._is_sandboxed else trace

    def _read_message(self, message: dict[str, Any]) -> None:
        """Newer versions say of each block what kind of thing it is."""
        content = message.get("content")
        kinds = as_dict(message.get("internal_chat_message_metadata_passthrough")).get("content_item_kinds")
        if message["role"] == "user" and isinstance(kinds, list) and isinstance(content, list) and kinds:
            for block, kind in zip(content, chain(kinds, repeat("unknown")), strict=False):
                self.run.say("user" if as_text(kind).startswith(("user.", "unknown")) else "system", [block])
        else:
            coding.say(self.run, message["role"], content)


def _is_interactive(header: dict[str, Any]) -> bool:
    """A subagent's source is an object. Any program that drives the app server gets the source of the editor."""
    is_attended = header.get("source", "cli") in ("cli", "vscode") and header.get("thread_source") != "automation"
    return header["originator"] in _INTERACTIVE and is_attended


def _in_sandbox(step: Step) -> Step:
    """Codex passes on the operating system's error, and does not say that its sandbox caused it."""
    is_refused = step.failed and step.exit_code is not None and meets_a_sandbox(step.result or "")
    return replace(step, failed=False, interrupted=True) if is_refused else step


def _reports_failure(event: dict[str, Any], item: dict[str, Any]) -> bool:
    """The Responses item that follows these events holds the tool's text, but not its flag."""
    if item:
        return item.get("status") == "failed" and item.get("type") != "CommandExecution"
    if event.get("type") == "mcp_tool_call_end":
        result = as_dict(event.get("result"))
        return "Err" in result or as_dict(result.get("Ok")).get("isError") is True
    return event.get("type") in ("patch_apply_end", "dynamic_tool_call_response") and event.get("success") is False
