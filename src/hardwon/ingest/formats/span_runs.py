"""Puts one trace's tool spans and model spans together into a run."""

from collections import Counter
from typing import Any

from hardwon.ingest.conversation import Conversation
from hardwon.ingest.formats import span_conventions as conventions
from hardwon.ingest.formats.span_conventions import Answer, Call, Part, Said, Span
from hardwon.traces.values import as_dict, as_text, first, parsed


def task(spans: list[Span]) -> str:
    """The outermost input, or else the newest thing that the user had said when the first model was called."""
    for span in spans:
        asked = [
            part.text for part in conventions.parts(span, "input") if isinstance(part, Said) and part.role == "user"
        ]
        if asked:
            return asked[-1].strip()
        if span["attributes"].get("openinference.span.kind") in ("AGENT", "CHAIN"):
            given = parsed(span["attributes"].get("input.value"))
            text = first(as_dict(given), "input", "task", "query", "question") or given
            if isinstance(text, str) and text.strip():
                return text.strip()
    return ""


def conversation(spans: list[Span]) -> Conversation:
    """From spans in the order of their start."""
    timeline = _Timeline(spans)
    for span in spans:
        timeline.add(span)
    return timeline.run


class _Timeline:
    def __init__(self, spans: list[Span]) -> None:
        self.run = Conversation()
        calls = {span["span_id"]: call for span in spans if (call := conventions.tool_call(span))}
        # A framework and its MCP client each record the same call, one inside the other.
        self._executed = {
            span["span_id"]: call
            for span in spans
            if (call := calls.get(span["span_id"])) and getattr(calls.get(span["parent_id"]), "tool", None) != call.tool
        }
        self._with_span = Counter(call.id or call.tool for call in self._executed.values())
        self._parents = _ancestors_of_models(spans)
        self._answers = {
            part.id: part.result
            for span in spans
            for part in conventions.parts(span, "input")
            if isinstance(part, Answer)
        }
        self._requested: dict[str, tuple[str, Call]] = {}
        self._said: set[Said] = set()
        self._turn: str | None = None
        self._busy_until: dict[str | None, int] = {}

    def add(self, span: Span) -> None:
        if call := self._executed.get(span["span_id"]):
            self._add_tool(span, call)
        elif span["span_id"] not in self._parents:
            # Every request repeats the conversation so far, with calls that an earlier trace may hold.
            for part in conventions.parts(span, "input"):
                self._say(part)
            for part in conventions.parts(span, "output"):
                self._say(part)
                if isinstance(part, Call):
                    self._add_request(span, part)

    def _say(self, part: Part) -> None:
        if isinstance(part, Said) and part not in self._said:
            self._said.add(part)
            self.run.say(part.role, part.text)

    def _add_request(self, span: Span, call: Call) -> None:
        """A call that got no span, perhaps because its arguments were refused, is known from the messages alone."""
        key = call.id if self._with_span[call.id] else call.tool
        if self._with_span[key]:
            self._with_span[key] -= 1
            self._requested[key] = span["span_id"], call
            return
        self._enter_turn(span["span_id"])
        self.run.call(call.id, call.tool, call.arguments)
        if call.id in self._answers:
            self.run.answer(call.id, self._answers[call.id], tool=call.tool)

    def _add_tool(self, span: Span, call: Call) -> None:
        requester, request = self._requested.get(call.id or call.tool, (None, call))
        busy_until = self._busy_until.get(span["parent_id"], 0)
        if requester or span["start_ns"] >= busy_until:
            self._enter_turn(requester or span["span_id"])
        self._busy_until[span["parent_id"]] = max(busy_until, span["end_ns"])
        arguments = request.arguments if call.arguments is None else call.arguments
        self.run.call(span["span_id"], call.tool, arguments, server=span["attributes"].get("mcp.server.name"))
        result, failed = self._result(span, call)
        self.run.answer(span["span_id"], result, failed=failed or None, interrupted=conventions.was_put_off(span))

    def _result(self, span: Span, call: Call) -> tuple[Any, bool]:
        result, flagged = conventions.unboxed(conventions.tool_result(span))
        error = conventions.error_of(span)
        if result is None:
            result = error or (self._answers.get(call.id) if call.id else None)
        return as_text(result), flagged or error is not None

    def _enter_turn(self, turn: str) -> None:
        if turn != self._turn:
            self._turn = turn
            self.run.next_turn()


def _ancestors_of_models(spans: list[Span]) -> set[str]:
    """An agent's span repeats the messages of the model calls below it."""
    parent_of = {span["span_id"]: span["parent_id"] for span in spans}
    found: set[str] = set()
    for span in spans:
        parent = span["parent_id"] if conventions.parts(span, "output") else None
        while parent and parent not in found:
            found.add(parent)
            parent = parent_of.get(parent)
    return found
