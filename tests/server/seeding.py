"""A tenant with something of every kind in it."""

import sqlalchemy

from hardwon.db.tables import metadata
from hardwon.decisions import SigningKey
from hardwon.server.tokens import create_token
from tests.ingest.samples import otlp, span
from tests.support import refund_run

MARK = "zanzibar"


def seed(api, tenant):
    """The ids of what was made, under the names that routes give them."""
    store = api.store.for_tenant(tenant)
    store.learn(refund_run("their-run", subject="them", scopes=[f"service:{MARK}"]))
    card = store.cards.add(f"The {MARK} vault opens at nine.", scope="general")
    key, decisions = SigningKey.generate(), store.decisions
    panel = {"verifiers": {f"{MARK}-judge": lambda inputs, output: True}, "authority_pubkey": key.public_key}
    decisions.decide("plan", {"day": 1}, executor=lambda _: MARK, task_id="their-task", **panel)
    decisions.decide("plan", {"day": 2}, executor=lambda _: MARK, task_id="their-mistake", **panel)
    decisions.revoke("their-mistake", blacklist=True)
    decisions.advisories.add_admin(key.public_key, name=MARK)
    spans = otlp([span(1, 1, 2, {"gen_ai.tool.name": MARK}, parent=0)])
    api.post("/v1/traces", json=spans, headers=api.as_role("write", tenant)).raise_for_status()
    return {
        "run_id": "their-run",
        "card_id": card.id,
        "task_id": "their-task",
        "entry_id": decisions.blacklist.list()[0].id,
        "advisory_id": decisions.advisories.create({"topk": 1}, reason=MARK).advisory_id,
        "token_id": create_token(store, "read", MARK)[0].id,
        "trace_id": spans["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["traceId"],
        "recall_id": store.recall(f"When does the {MARK} vault open?").id,
        "key": key,
    }


def rows_of(store, tenant):
    with store._context.read() as session:
        selects = {name: sqlalchemy.select(t).where(t.c.tenant == tenant) for name, t in metadata.tables.items()}
        return {name: sorted(map(repr, session.connection.execute(select))) for name, select in selects.items()}
