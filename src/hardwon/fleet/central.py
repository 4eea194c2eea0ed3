"""Central's half of a sync. It keeps nothing in memory, so any server on the database can answer any request."""

import hmac
import logging
from dataclasses import replace

from hardwon.cards import retractions
from hardwon.cards.retractions import Retraction
from hardwon.context import Context
from hardwon.db import events
from hardwon.db.session import Transaction
from hardwon.db.tables.fleet import peers
from hardwon.erasure import removal
from hardwon.errors import Conflict
from hardwon.fleet import cursors, gate, inbox, outbox
from hardwon.fleet.protocol import PAGE_BYTES, PAGE_EVENTS, Greeting, PullAnswer, PullRequest, PushAnswer, PushRequest
from hardwon.ids import digest

log = logging.getLogger("hardwon")


def pull(context: Context, request: PullRequest, *, is_admin: bool) -> PullAnswer:
    """Carries out the sidecar's orders first, so that the page cannot hand back what they remove."""
    acknowledged = _admit(context, request, is_admin)
    confined = _carry_out(context, request, is_admin)
    with context.read() as session:
        after = cursors.locate(session, request.seen, context.db.node)
        found = events.since(session, after or 0, limit=PAGE_EVENTS)
    held, has_grown = gate.held_back(context, found, request.node)
    with context.read() as session:
        page = outbox.read(session, found, skip=held, max_bytes=PAGE_BYTES)
        return PullAnswer(
            orders=list(outbox.orders(session, found[: page.events])),
            facts=page.facts,
            cursor=cursors.at(page.last, context.db.node) if page.last else request.seen if after else "",
            head=cursors.head(session),
            more=has_grown or page.events < len(found) or len(found) == PAGE_EVENTS,
            restarted=after is None,
            acknowledged=acknowledged,
            confined=confined,
        )


def push(context: Context, request: PushRequest, *, is_admin: bool) -> PushAnswer:
    _admit(context, request, is_admin)
    delivery = inbox.Delivery(context, request.node, may_curate=is_admin or context.settings.mode != "approve")
    delivery.check(request.facts)

    def take(tx: Transaction) -> int | None:
        # A sidecar is heard only once it has carried out every order. So what was erased cannot return from a pod
        # that was away, whatever its clock says, and what it has learned since counts.
        seen = cursors.locate(tx, request.seen, context.db.node)
        if seen is None or seen < retractions.latest_seq(tx):
            return None
        moved = {"cursor": request.cursor, "pushed_at": tx.now}
        return delivery.apply(tx) if tx.update(peers, moved, node=request.node, cursor=request.acknowledged) else None

    changed = delivery.commit(take)
    if changed is None:
        return PushAnswer(accepted=False)
    for reason in delivery.skipped[:10]:
        log.warning("Sync skipped %s", reason)
    if changed:
        removal.tidy(context)
    return PushAnswer(accepted=True, changed=changed, skipped=delivery.skipped)


def _admit(context: Context, request: Greeting, is_admin: bool) -> str:
    """Returns how far the sidecar's log has been read."""
    _check_roles(context, request)
    key = digest(request.key, length=64)
    with context.read() as session:
        peer = session.get(peers, node=request.node)
    if peer is None or (is_admin and peer["key_digest"] != key):
        with context.write() as tx:
            tx.insert_if_new(peers, {"node": request.node, "key_digest": key, "cursor": ""})
            if is_admin:
                tx.update(peers, {"key_digest": key}, node=request.node)
            peer = tx.get(peers, node=request.node)
    if peer is None or not hmac.compare_digest(peer["key_digest"], key):
        raise Conflict(
            f"Another store has synced as node {request.node}. If this one replaces it, sync once with an admin "
            "token; if both are to run, make the copy with `hardwon restore --new-node`."
        )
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


def _carry_out(context: Context, request: PullRequest, is_admin: bool) -> list[str]:
    """Returns the ids of the orders that did not take full effect."""
    if not request.orders:
        return []
    given = [order.as_retraction() for order in request.orders]
    with context.write() as tx:
        allowed = [order if is_admin else _own_part(order, request.node) for order in given]
        removal.carry_out(context, tx, removal.unknown(tx, filter(None, allowed)), "fleet")
        confined = [order.id for order in given if not retractions.is_known(tx, order)]
    removal.tidy(context)
    return confined


def _own_part(order: Retraction, node: str) -> Retraction | None:
    return replace(order, node=node) if order.covers(node) else None
