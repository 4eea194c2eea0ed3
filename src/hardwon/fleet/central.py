"""Central's half of a sync. It keeps nothing in memory, so any server on the database can answer any request."""

import hmac
import logging
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from hardwon.cards import retractions
from hardwon.cards.retractions import Retraction
from hardwon.context import Context
from hardwon.db import events
from hardwon.db.session import Transaction
from hardwon.db.tables.fleet import peers
from hardwon.erasure import removal
from hardwon.errors import Conflict
from hardwon.fleet import cursors, gate, inbox, outbox, refill, version
from hardwon.fleet.protocol import (
    PAGE_BYTES,
    PAGE_EVENTS,
    Greeting,
    Order,
    PullAnswer,
    PullRequest,
    PushAnswer,
    PushRequest,
)
from hardwon.ids import digest
from hardwon.trust import Claim, Role, Sender

log = logging.getLogger("hardwon")

_NEVER_OLD = datetime(8999, 1, 1, tzinfo=UTC)


def pull(context: Context, request: PullRequest, *, is_admin: bool) -> PullAnswer:
    """Carries out the sidecar's orders first, so that the page cannot hand back what they remove."""
    acknowledged = _admit(context, request, is_admin)
    refill.open_if_restored(context)
    role = _role(context, is_admin)
    confined = _carry_out(context, request, Sender(role, request.node))
    with context.read() as session:
        after = cursors.locate(session, request.seen, context.db.node)
        found = events.since(session, after or 0, limit=PAGE_EVENTS)
    held, has_grown = gate.held_back(context, found, request.node)
    with context.read() as session:
        page = outbox.read(session, found, skip=held, max_bytes=PAGE_BYTES)
        return PullAnswer(
            orders=[_as_sent(order, request) for order in outbox.orders(session, found[: page.events])],
            facts=version.known_to(request.version, page.facts),
            cursor=cursors.at(page.last, context.db.node) if page.last else request.seen if after else "",
            head=cursors.head(session),
            more=has_grown or page.events < len(found) or len(found) == PAGE_EVENTS,
            restarted=after is None,
            acknowledged=acknowledged,
            confined=confined,
            version=version.current(),
            role=role,
            now=context.now(),
        )


def push(context: Context, request: PushRequest, *, is_admin: bool) -> PushAnswer:
    _admit(context, request, is_admin)
    skew = request.now - context.now() if request.now else timedelta()
    delivery = inbox.Delivery(context, request.facts, request.node)

    def take(tx: Transaction) -> int | None:
        # A sidecar is heard only once it has carried out every order. So what was erased cannot return from a pod
        # that was away, whatever its clock says, and what it has learned since counts.
        seen = cursors.locate(tx, request.seen, context.db.node)
        if seen is None or seen < retractions.latest_seq(tx):
            return None
        moved = {"cursor": request.cursor, "pushed_at": tx.now}
        if not tx.update(peers, moved, node=request.node, cursor=request.acknowledged):
            return None
        return delivery.apply(tx, Sender(_role(context, is_admin), request.node, skew, refill.may_relay(context, tx)))

    changed = delivery.commit(take)
    if changed is None:
        return PushAnswer(accepted=False)
    for reason in delivery.skipped[:10]:
        log.warning("Sync skipped %s", reason)
    if changed:
        removal.tidy(context)
    return PushAnswer(accepted=True, changed=changed, skipped=delivery.skipped, version=version.current())


def _role(context: Context, is_admin: bool) -> Role:
    return "admin" if is_admin else "write" if context.settings.mode == "approve" else "curator"


def _as_sent(order: Order, request: Greeting) -> Order:
    """The first release ignores an order that seems older than the sidecar, by a clock that may be ahead."""
    is_at_risk = request.version == version.FIRST_RELEASE and order.kind != "all"
    return order.model_copy(update={"at": _NEVER_OLD}) if is_at_risk else order


def _admit(context: Context, request: Greeting, is_admin: bool) -> str:
    """Returns how far the sidecar's log has been read."""
    _check_roles(context, request)
    key = digest(request.key, length=64)
    with context.read() as session:
        peer = session.get(peers, node=request.node)
    if peer is None or (is_admin and peer["key_digest"] != key):
        with context.write() as tx:
            tx.insert_if_new(peers, {"node": request.node, "key_digest": key, "cursor": "", "version": request.version})
            if is_admin:
                tx.update(peers, {"key_digest": key}, node=request.node)
            peer = tx.get(peers, node=request.node)
    if peer is None or not hmac.compare_digest(peer["key_digest"], key):
        raise Conflict(
            f"Another store has synced as node {request.node}. If this one replaces it, sync once with an admin "
            "token; if both are to run, make the copy with `hardwon restore --new-node`."
        )
    if (peer["version"] or version.FIRST_RELEASE) != request.version:
        with context.write() as tx:
            tx.update(peers, {"version": request.version}, node=request.node)
    return str(peer["cursor"])


def _check_roles(context: Context, request: Greeting) -> None:
    if context.settings.central_url:
        raise Conflict("This server is itself a sidecar. Set central_url to the central server's address.")
    if request.tenant != context.tenant:
        raise Conflict(
            f"The token is for the tenant {context.tenant!r}, but the sidecar's is {request.tenant!r}, and cards' ids "
            "depend on that name. Open the sidecar as the token's tenant, or use a token made for its own."
        )
    if request.node == context.db.node:
        raise Conflict(
            "The sidecar has central's own node id. Make a sidecar's copy with `hardwon restore --new-node`."
        )


def _carry_out(context: Context, request: PullRequest, sender: Sender) -> list[str]:
    """Returns the ids of the orders that did not take full effect."""
    if not request.orders:
        return []
    given = [order.as_retraction() for order in request.orders]
    with context.write() as tx:
        allowed = [order if sender.may(Claim.FLEET_ORDER) else _own_part(order, sender) for order in given]
        removal.carry_out(context, tx, removal.unknown(tx, filter(None, allowed)), "fleet")
        confined = [order.id for order in given if not retractions.is_known(tx, order)]
    removal.tidy(context)
    return confined


def _own_part(order: Retraction, sender: Sender) -> Retraction | None:
    return replace(order, node=sender.node) if sender.may(Claim.OWN_ORDER) and order.covers(sender.node) else None
