"""The calls to a model in a trace's spans."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeGuard

from hardwon.ingest.spans import conventions, messages
from hardwon.ingest.spans.messages import Heard, ToolReply, ToolRequest, Utterance
from hardwon.ingest.spans.model import Span, overlap

_MOST_AT_ONCE = 200


@dataclass(frozen=True)
class Exchange:
    """One request to a model, and its reply."""

    span: Span
    reply: list[Heard]

    @cached_property
    def sent(self) -> list[Heard]:
        return messages.sent_to(self.span)

    @property
    def requests(self) -> list[ToolRequest]:
        return [heard for heard in self.reply if isinstance(heard, ToolRequest)]

    @property
    def question(self) -> str:
        """The newest thing that the user had said."""
        return next((heard.text for heard in reversed(self.sent) if is_from_user(heard)), "")

    @property
    def fresh_results(self) -> list[ToolReply]:
        """Those that answer the model's previous reply."""
        last = max((n for n, heard in enumerate(self.sent) if isinstance(heard, ToolRequest)), default=-1)
        return [heard for heard in self.sent[last + 1 :] if isinstance(heard, ToolReply)]

    def is_same_as(self, other: "Exchange") -> bool:
        """Whether a second instrumentation, which names its spans in its own way, recorded the same request."""
        is_other_layer = overlap(self.span, other.span) and _layer(self.span) != _layer(other.span)
        return is_other_layer and self._gist() == other._gist()

    def _gist(self) -> object:
        return self.requests or self.reply


def is_from_user(heard: Heard) -> TypeGuard[Utterance]:
    return isinstance(heard, Utterance) and heard.role == "user"


def exchanges(spans: list[Span]) -> list[Exchange]:
    """From spans in the order of their start. A request that several layers recorded is given once."""
    kinds = {span["span_id"]: conventions.kind_of(span) for span in spans}
    every = [Exchange(span, messages.reply_of(span)) for span in spans if kinds[span["span_id"]] != "tool"]
    parent_of = {span["span_id"]: span["parent_id"] for span in spans if kinds[span["span_id"]] != "tool"}
    outer = _ancestors([exchange.span for exchange in every if exchange.reply], parent_of)
    found: list[Exchange] = []
    for exchange in every:
        id = exchange.span["span_id"]
        is_recorded = exchange.reply or (kinds[id] == "model" and exchange.sent)
        if is_recorded and id not in outer and not any(map(exchange.is_same_as, found[-_MOST_AT_ONCE:])):
            found.append(exchange)
    return found


def _layer(span: Span) -> tuple[str, ...]:
    return span["name"], *conventions.instrumentor_of(span)


def _ancestors(spans: list[Span], parent_of: dict[str, str | None]) -> set[str]:
    """An agent's span repeats the messages of the model calls below it."""
    found: set[str] = set()
    for span in spans:
        parent = span["parent_id"]
        while parent and parent not in found:
            found.add(parent)
            parent = parent_of.get(parent)
    return found
