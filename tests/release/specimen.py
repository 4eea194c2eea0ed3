"""Writes a small store of the present format, for every later version to open: `python -m tests.release.specimen`.

Run it once for each released format. Never write an older one's files again.
"""

import gzip
import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from pydantic_core import to_jsonable_python

import hardwon
from hardwon.db.schema import LATEST
from hardwon.decisions import SigningKey
from hardwon.server.tokens import create_token
from tests.learning.support import REPO, fails, sh, thrice
from tests.support import ROOT, Clock, refund_run

STORES = Path(__file__).with_name("stores")
TENANTS = ("default", "acme")
SUMS = {"sums": lambda inputs, output: output == sum(inputs)}


def fill(store):
    """Returns what a later version needs to carry on with the store."""
    store.learn(ROOT / "examples" / "runs.jsonl")
    store.learn([refund_run(id, scopes=[f"site:{id}.example.com"], subject="customer-1") for id in ("north", "south")])
    store.learn(thrice(fails("pytest", "pytest: command not found"), sh("uv run pytest", "3 passed")))
    store.check("Bash", {"command": "pytest"}, scopes=[REPO])
    edited, pinned, archived = store.cards.add_many(["Réglez d'abord.", "Ship on weekdays.", "Use v1."], scope="repo:x")
    store.cards.edit(edited.id, "Settle an order first.")
    store.cards.pin(pinned.id)
    store.cards.archive(archived.id)
    store.feedback(store.recall("Refund an order", scopes=["service:shop"]).id, success=True)
    store.learn(refund_run("mistake"))
    store.retract(run="mistake")

    key, decisions = SigningKey.generate(), store.decisions
    decisions.decide("sum", [1, 2], executor=lambda _: 3, verifiers=SUMS, task_id="good")
    lenient = {"lenient": lambda *_: True}
    decisions.decide("sum", [2, 2], executor=lambda _: 5, verifiers=lenient, task_id="wrong")
    decisions.decide(
        "sum", [2, 2], executor=lambda _: 4, verifiers=SUMS, task_id="mended", authority_pubkey=key.public_key
    )
    decisions.report_feedback(key.feedback("mended", "GOOD", at=store._context.now()))
    decisions.advisories.add_admin(key.public_key, name="operations")
    decisions.advisories.create({"topk": 2}, task_type="sum", reason="Two tries are enough.")

    other = store.for_tenant("acme")
    other.cards.add("Invoices go out on Fridays.", scope="general")
    other.submit(refund_run("waiting"))
    return {"token": create_token(other, "read")[1], "open_recall": store.recall("Ship", scopes=["repo:x"]).id}


def contents(store):
    """Everything that a user can read back."""

    def of(view):
        cards = view.cards.list(include_archived=True)
        return {
            "cards": {c.id: [c, view.cards.history(c.id), view.cards.evidence(c.id)] for c in cards},
            "traces": {record.id: view.traces.get(record.id) for record in view.traces.list()},
            "decisions": {
                decision.task_id: view.decisions.task(decision.task_id) for decision in view.decisions.list()
            },
            "reputation": view.decisions.reputation(),
            "blacklist": view.decisions.blacklist.list(),
            "advisories": view.decisions.advisories.list(),
            "admins": view.decisions.advisories.admins(),
        }

    return to_jsonable_python({tenant: of(store.for_tenant(tenant)) for tenant in TENANTS})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path, compact = Path(folder, "store.db"), Path(folder, "compact.db")
        with hardwon.Store(path, clock=Clock(), background=False) as store:
            expected = {**fill(store), "contents": contents(store)}
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("VACUUM INTO ?", [str(compact)])
        (STORES / f"{LATEST}.db.gz").write_bytes(gzip.compress(compact.read_bytes()))
        (STORES / f"{LATEST}.json").write_text(json.dumps(expected) + "\n")
