"""`client.cards` and `client.traces`. The calls are those of `store.cards` and `store.traces`."""

import builtins
from collections.abc import Iterable
from typing import Any

from hardwon.cards.advice import Unproved
from hardwon.cards.model import Card, Citation, Kind, Revision, Status
from hardwon.cards.service import Writer
from hardwon.client.transport import Transport, segment
from hardwon.errors import InvalidInput
from hardwon.learning.records import TraceRecord, TraceStatus
from hardwon.traces.model import Outcome

_BATCH = 500


class Cards:
    def __init__(self, server: Transport) -> None:
        self._server = server

    def add(self, text: str, *, scope: str, outcome: Outcome = "success", author: Writer = "person") -> Card:
        return self._server.write(Card, "/v1/cards", text=text, scope=scope, outcome=outcome, author=author)

    def add_many(
        self, texts: Iterable[str], *, scope: str, outcome: Outcome = "success", author: Writer = "person"
    ) -> builtins.list[Card]:
        if isinstance(texts, str):
            raise InvalidInput("add_many takes a list of texts; for one, call add.")
        given, placing = [*texts], {"scope": scope, "outcome": outcome, "author": author}
        added: builtins.list[Card] = []
        for start in range(0, len(given), _BATCH):
            added += self._server.write(list[Card], "/v1/cards/batch", texts=given[start : start + _BATCH], **placing)
        return added

    def get(self, id: str) -> Card:
        return self._server.get(Card, _card(id))

    def list(
        self,
        *,
        scope: str | None = None,
        kind: Kind | None = None,
        status: Status | None = None,
        search: str | None = None,
        include_archived: bool = False,
        limit: int | None = None,
        offset: int = 0,
    ) -> builtins.list[Card]:
        filters = {"scope": scope, "kind": kind, "status": status, "search": search}
        return self._server.listing(Card, "/v1/cards", limit, offset, **filters, include_archived=include_archived)

    def history(self, id: str) -> builtins.list[Revision]:
        return self._server.listing(Revision, f"{_card(id)}/history", None, 0)

    def evidence(self, id: str, *, limit: int | None = None) -> builtins.list[Citation]:
        return self._server.listing(Citation, f"{_card(id)}/evidence", limit, 0)

    def guesses(self, *, scope: str | None = None, limit: int = 100, offset: int = 0) -> builtins.list[Unproved]:
        return self._server.listing(Unproved, "/v1/cards/guesses", limit, offset, scope=scope)

    def diff(self, id: str, old: int, new: int | None = None) -> str:
        return str(self._server.get(dict[str, Any], f"{_card(id)}/diff", old=old, new=new)["diff"])

    def edit(self, id: str, text: str, *, outcome: Outcome | None = None, expected_version: int | None = None) -> Card:
        change = {"text": text, "outcome": outcome, "expected_version": expected_version}
        return self._server.write(Card, _card(id), "PATCH", **change)

    def restore(self, id: str, version: int | None = None) -> Card:
        return self._server.write(Card, f"{_card(id)}/restore", version=version)

    def revert(self, id: str, version: int) -> Card:
        return self._server.write(Card, f"{_card(id)}/revert", version=version)

    def hand_back(self, id: str) -> Card:
        return self._server.write(Card, f"{_card(id)}/hand-back")

    def archive(self, id: str, *, reason: str = "") -> Card:
        return self._server.write(Card, f"{_card(id)}/archive", reason=reason)

    def pin(self, id: str) -> Card:
        return self._server.write(Card, f"{_card(id)}/pin")

    def unpin(self, id: str) -> Card:
        return self._server.write(Card, f"{_card(id)}/unpin")

    def approve(self, id: str, *, expected_version: int | None = None) -> Card:
        return self._server.write(Card, f"{_card(id)}/approve", expected_version=expected_version)


class Traces:
    def __init__(self, server: Transport) -> None:
        self._server = server

    def get(self, id: str) -> TraceRecord:
        return self._server.get(TraceRecord, f"/v1/runs/{segment(id)}")

    def list(
        self,
        *,
        status: TraceStatus | None = None,
        outcome: Outcome | None = None,
        limit: int | None = 100,
        offset: int = 0,
    ) -> builtins.list[TraceRecord]:
        return self._server.listing(TraceRecord, "/v1/runs", limit, offset, status=status, outcome=outcome)

    def retry(self, id: str) -> TraceRecord:
        return self._server.write(TraceRecord, f"/v1/runs/{segment(id)}/retry")


def _card(id: str) -> str:
    return f"/v1/cards/{segment(id)}"
