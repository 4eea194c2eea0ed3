"""Puts what a trace's models asked for, and what its tools did, together into a run."""

from collections import defaultdict
from dataclasses import dataclass

from hardwon.ingest.conversation import Conversation
from hardwon.ingest.spans.exchanges import Exchange, is_from_user
from hardwon.ingest.spans.executions import Execution
from hardwon.ingest.spans.messages import Heard, ToolReply, ToolRequest, Utterance

_MOST_AT_ONCE = 200


@dataclass(eq=False)
class _Asked:
    """A call that a model asked for, with what became of it."""

    request: ToolRequest
    exchange: Exchange
    seen: ToolReply | None = None
    executed: bool = False


def conversation(exchanges: list[Exchange], executions: list[Execution]) -> Conversation:
    asked = [[_Asked(request, exchange) for request in exchange.requests] for exchange in exchanges]
    _note_what_the_model_saw(exchanges, asked)
    requests = _requests_of(executions, [one for turn in asked for one in turn])
    timeline = _Timeline()
    if exchanges and not executions:
        timeline.add_history(exchanges[0].sent)
    entries: list[tuple[int, Exchange | Execution]] = [*enumerate(exchanges), *enumerate(executions)]
    for n, entry in sorted(entries, key=lambda pair: (pair[1].span["start_ns"], pair[1].span["end_ns"])):
        if isinstance(entry, Exchange):
            timeline.add_exchange(entry, asked[n])
        else:
            timeline.add_execution(entry, requests[n])
    return timeline.run


def conversation_in(history: list[Heard]) -> Conversation:
    timeline = _Timeline()
    timeline.add_history(history)
    return timeline.run


def _note_what_the_model_saw(exchanges: list[Exchange], asked: list[list[_Asked]]) -> None:
    waiting: list[_Asked] = []
    for exchange, turn in zip(exchanges, asked, strict=True):
        for result in exchange.fresh_results:
            answered = [one for one in waiting if _answers(result, one.request)]
            if answered:
                newest = next(one for one in answered if one.exchange is answered[-1].exchange)
                newest.seen = result
                waiting.remove(newest)
        waiting = waiting[-_MOST_AT_ONCE:] + turn


def _answers(result: ToolReply, request: ToolRequest) -> bool:
    return result.id == request.id if result.id and request.id else result.tool == request.tool


def _requests_of(executions: list[Execution], asked: list[_Asked]) -> list[_Asked | None]:
    """By id, and otherwise by tool and arguments among the newest requests that came before the call."""
    executed_ids = {execution.id for execution in executions}
    open_requests: dict[str, list[_Asked]] = defaultdict(list)
    later = sorted(asked, key=lambda one: one.exchange.span["start_ns"])[::-1]
    found: dict[int, _Asked] = {}
    for n, execution in sorted(enumerate(executions), key=lambda pair: pair[1].span["start_ns"]):
        while later and later[-1].exchange.span["start_ns"] <= execution.span["start_ns"]:
            one = later.pop()
            for key in {one.request.tool, f"id {one.request.id}"} - {"id "}:
                open_requests[key].append(one)
        by_id = [one for one in open_requests[f"id {execution.id}"][-_MOST_AT_ONCE:] if not one.executed]
        by_tool = [
            one
            for one in open_requests[execution.tool][-_MOST_AT_ONCE:]
            if not one.executed and not (one.request.id and one.request.id in executed_ids)
        ]
        equal = [one for one in by_tool if one.request.arguments == execution.arguments]
        if candidates := by_id or equal or by_tool:
            found[n] = next(one for one in candidates if one.exchange is candidates[-1].exchange)
            found[n].executed = True
    return [found.get(n) for n in range(len(executions))]


class _Timeline:
    def __init__(self) -> None:
        self.run = Conversation(partial=True)
        self._said: set[Utterance] = set()
        self._turn_began = -1
        self._asker: Exchange | None = None
        self._busy_until: dict[str | None, int] = {}

    def add_history(self, history: list[Heard]) -> None:
        """Calls from before the user last spoke belong to an earlier run."""
        start = max((n for n, heard in enumerate(history) if is_from_user(heard)), default=0)
        for n, heard in enumerate(history):
            if isinstance(heard, Utterance):
                self._say(heard)
            elif n >= start and isinstance(heard, ToolRequest):
                self.run.call(heard.id, heard.tool, heard.arguments)
            elif n >= start and isinstance(heard, ToolReply):
                self._answer(heard.id, heard)
                self.run.next_turn()

    def add_exchange(self, exchange: Exchange, asked: list[_Asked]) -> None:
        """A call that got no span, perhaps because its arguments were refused, is known from the messages alone."""
        for heard in (*exchange.sent, *exchange.reply):
            if isinstance(heard, Utterance):
                self._say(heard)
        for n, one in enumerate(asked):
            if not one.executed:
                id = f"{exchange.span['span_id']}/{n}"
                self._enter_turn_of(exchange, exchange.span["start_ns"])
                self.run.call(id, one.request.tool, one.request.arguments)
                self._answer(id, one.seen)

    def add_execution(self, execution: Execution, asked: _Asked | None) -> None:
        span = execution.span
        busy_until = self._busy_until.get(span["parent_id"], 0)
        if asked:
            self._enter_turn_of(asked.exchange, span["start_ns"])
        elif span["start_ns"] >= busy_until:
            self._begin_turn(span["start_ns"])
        self._busy_until[span["parent_id"]] = max(busy_until, span["end_ns"])
        arguments = execution.arguments or (asked and asked.request.arguments) or execution.loose_arguments
        self.run.call(span["span_id"], execution.tool, arguments, server=span["attributes"].get("mcp.server.name"))
        self._answer(span["span_id"], execution.reply(asked.seen if asked else None))

    def _enter_turn_of(self, exchange: Exchange, now: int) -> None:
        """A model that was asked before the turn's first call began cannot have seen its result."""
        if exchange is not self._asker and exchange.span["start_ns"] >= self._turn_began:
            self._begin_turn(now)
        self._asker = exchange

    def _begin_turn(self, now: int) -> None:
        self._turn_began = now
        self.run.next_turn()

    def _say(self, said: Utterance) -> None:
        """Every request repeats the conversation so far."""
        if said not in self._said:
            self._said.add(said)
            self.run.say(said.role, said.text)

    def _answer(self, id: str, reply: ToolReply | None) -> None:
        if reply:
            self.run.answer(id, reply.result, tool=reply.tool, failed=reply.failed, interrupted=reply.interrupted)
