"""A sidecar's half of a sync: hand in its orders, pull to the end, then push. Threads and processes may overlap."""

import logging
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, Protocol

from hardwon.cards import retractions
from hardwon.cards.retractions import Retraction
from hardwon.context import Context
from hardwon.db import events
from hardwon.db.session import Transaction
from hardwon.erasure import removal
from hardwon.fleet import cursors, inbox, outbox, uplink, version
from hardwon.fleet.protocol import (
    PAGE_BYTES,
    PAGE_EVENTS,
    PAGE_ORDERS,
    Order,
    PullAnswer,
    PullRequest,
    PushAnswer,
    PushRequest,
    SyncError,
)
from hardwon.fleet.uplink import Uplink
from hardwon.trust import CENTRAL, includes

log = logging.getLogger("hardwon")

_MARGIN = timedelta(minutes=5)
_MAX_SETBACKS = 50


class TooLarge(SyncError):
    """Central, or a proxy before it, refused a request for its size."""


class Central(Protocol):
    def pull(self, request: PullRequest) -> PullAnswer: ...

    def push(self, request: PushRequest) -> PushAnswer: ...


@dataclass
class SyncReport:
    """What one exchange with the central server moved."""

    pushed: int = 0
    """Facts that were news to central."""
    pulled: int = 0
    """Facts, erasures and retractions that were news to this store."""
    confined: int = 0
    """Erasures and retractions made here that, for want of an admin's token, reach no other node's runs."""
    restarted: bool = False
    """Central had been restored, replaced or erased, so the two compared everything."""
    skipped: list[str] = field(default_factory=list)
    """Why facts were left out, on either side."""


def sync(context: Context, central: Central) -> SyncReport:
    return _Sync(context, central).run()


class _Sync:
    def __init__(self, context: Context, central: Central) -> None:
        self._context, self._central = context, central
        self._report = SyncReport()
        self._max_bytes = PAGE_BYTES
        self._setbacks = 0

    def run(self) -> SyncReport:
        try:
            while not self._push(self._pull()):
                self._set_back()
        finally:  # what has arrived must not wait for central to come back
            removal.tidy(self._context)
        for reason in self._report.skipped[:10]:
            log.warning("Sync skipped %s", reason)
        return self._report

    def _set_back(self) -> None:
        self._setbacks += 1
        if self._setbacks > _MAX_SETBACKS:
            raise SyncError(
                "Sync keeps being overtaken. Is a copy of this store running under the same node id, "
                "or does central's address lead to servers on different databases?"
            )

    def _greeting(self, link: Uplink) -> dict[str, Any]:
        who = {"node": self._context.db.node, "key": link.key, "tenant": self._context.tenant}
        return {**who, "seen": link.cursor, "version": version.current()}

    def _pull(self) -> str:
        """Returns how far central has read this store's log."""
        acknowledged = None
        while True:
            link = uplink.ensure(self._context)
            with self._context.read() as session:
                latest = retractions.latest_seq(session)
                unsent = retractions.of_reach(session, "unsent", PAGE_ORDERS)
            if acknowledged is not None and not unsent:  # carrying out central's orders can give rise to some
                return acknowledged
            acknowledged = None
            orders = [Order(**vars(order)) for order in unsent]
            answer = self._central.pull(PullRequest(**self._greeting(link), orders=orders))
            if unsent:
                self._note_sent(unsent, answer.confined)
            elif answer.restarted:
                self._start_over(link, answer)
            elif self._is_agreed(link, answer) and self._take(link, answer, latest) and not answer.more:
                acknowledged = answer.acknowledged

    def _note_sent(self, orders: list[Retraction], confined: list[str]) -> None:
        with self._context.write() as tx:
            for order in orders:
                retractions.set_reach(tx, order, "local" if order.id in confined else "fleet")
        self._report.confined += len(confined)
        if confined:
            log.warning(
                "Central applied %d erasures or retractions to this node's own runs at most, as its token is not an "
                "admin's. To reach the whole fleet, repeat them at central.",
                len(confined),
            )

    def _is_agreed(self, asked: Uplink, answer: PullAnswer) -> bool:
        """False when an upgrade or a stronger token means that one of the logs must be read again from its start."""
        terms: dict[str, Any] = {"version": version.current(), "central_version": answer.version, "role": answer.role}
        if all(getattr(asked, name) == value for name, value in terms.items()):
            return True
        takes_more = asked.central_version != answer.version or not includes(asked.role or "write", answer.role)
        generation = asked.generation + bool(takes_more and answer.acknowledged)
        cursor = asked.cursor if asked.version == version.current() else ""
        with self._context.write() as tx:
            if link := _unmoved(tx, asked):
                uplink.put(tx, replace(link, cursor=cursor, generation=generation, **terms))
        if (cursor, generation) == (asked.cursor, asked.generation):
            return True
        self._set_back()
        return False

    def _start_over(self, asked: Uplink, answer: PullAnswer) -> None:
        """Central's log is not the one that was being read: read it from its start, and offer it all that is here."""
        self._set_back()
        with self._context.write() as tx:
            if (link := _unmoved(tx, asked)) is None:
                return
            # If that is because the tenant was erased, there must be nothing left to offer.
            wipes = [order for order in map(Order.as_retraction, answer.orders) if order.erases_tenant]
            self._report.pulled += self._carry_out(tx, wipes)
            retractions.send_all_again(tx)
            uplink.put(tx, Uplink(link.key, generation=link.generation + 1, joined=0, version=version.current()))
        self._report.restarted = True

    def _take(self, asked: Uplink, answer: PullAnswer, latest_order: int) -> bool:
        """False when the page was overtaken, and has to be asked for again."""
        if answer.cursor == asked.cursor and asked.joined is not None:
            return True
        delivery = inbox.Delivery(self._context, answer.facts, "central")

        def take(tx: Transaction) -> int | None:
            link = _unmoved(tx, asked)
            if link is None or retractions.latest_seq(tx) != latest_order:  # it may hold what was erased meanwhile
                return None
            link.joined = answer.head if link.joined is None else link.joined
            taken = self._obey(tx, answer, link.joined)
            before = tx.seq
            taken += delivery.apply(tx, CENTRAL)
            link.note_received(before + 1, tx.seq)
            link.cursor = answer.cursor
            uplink.put(tx, link)
            return taken

        taken = delivery.commit(take)
        if taken is not None:
            self._report.pulled += taken
            self._report.skipped += delivery.skipped
        return taken is not None

    def _obey(self, tx: Transaction, answer: PullAnswer, joined: int) -> int:
        """An order from before this store existed is only noted: all that it could match here is of a later visit."""
        born = next((event.at for event in events.since(tx, limit=1)), tx.now) if answer.orders else tx.now
        current = []
        for order in answer.orders:
            if order.kind == "run" or order.seq > joined or not _is_older(order, answer.now, born, tx.now):
                current.append(order.as_retraction())
            elif not retractions.is_known(tx, order.as_retraction()):
                retractions.add(tx, order.as_retraction(), "fleet")
        return self._carry_out(tx, current)

    def _carry_out(self, tx: Transaction, orders: list[Retraction]) -> int:
        new = removal.unknown(tx, orders)
        removal.carry_out(self._context, tx, new, "fleet")
        return len(new)

    def _push(self, acknowledged: str) -> bool:
        """False when central wants the sidecar to pull first."""
        while True:
            with self._context.read() as session:
                link = uplink.get(session)
                assert link
                name = f"{self._context.db.node}/{link.generation}"
                after = cursors.locate(session, acknowledged, name) or 0
                found = events.since(session, link.past_echoes(after), limit=PAGE_EVENTS)
                echoes = {event.seq for event in found if link.is_echo(event.seq)}
                page = outbox.read(session, found, skip=echoes, max_bytes=self._max_bytes)
            if page.last is None:
                return True
            cursor = cursors.at(page.last, name)
            place: dict[str, Any] = {"acknowledged": acknowledged, "cursor": cursor, "now": self._context.now()}
            request = PushRequest(**self._greeting(link), **place, facts=page.facts)
            if (answer := self._send(request, page)) is None:
                continue
            if not answer.accepted:
                return False
            self._report.pushed += answer.changed
            self._report.skipped += answer.skipped
            self._note_pushed(link, page.last.seq, answer)
            if page.events == len(found) < PAGE_EVENTS:
                return True
            acknowledged = cursor

    def _send(self, request: PushRequest, page: outbox.Page) -> PushAnswer | None:
        """None when a smaller page should be tried."""
        try:
            return self._central.push(request)
        except TooLarge:
            if page.events > 1:
                self._max_bytes //= 2
                return None
        assert page.last
        self._report.skipped.append(f"event {page.last.seq} ({page.last.kind}): it is larger than central accepts")
        return self._central.push(request.model_copy(update={"facts": []}))

    def _note_pushed(self, known: Uplink, passed: int, answer: PushAnswer) -> None:
        """While central's servers are being upgraded, an old one may take a page that a new one had asked for."""
        if known.received or known.central_version != answer.version:
            with self._context.write() as tx:
                if link := _unmoved(tx, known):
                    link.received = [stretch for stretch in link.received if stretch[1] > passed]
                    link.central_version = answer.version
                    uplink.put(tx, link)


def _is_older(order: Order, centrals_now: datetime | None, born: datetime, now: datetime) -> bool:
    """Than this store. Each age is measured by one clock, so it does not matter how far the two are apart."""
    if centrals_now is None:  # the first release does not say; in doubt, only the widest orders are passed over
        return order.kind == "all" and order.at < min(born, now) - _MARGIN
    return born <= now and centrals_now - order.at > now - born + _MARGIN


def _unmoved(tx: Transaction, known: Uplink) -> Uplink | None:
    """The stored link, unless another thread or process has pulled since `known` was read."""
    link = uplink.get(tx)
    return link if link and (link.cursor, link.generation) == (known.cursor, known.generation) else None
