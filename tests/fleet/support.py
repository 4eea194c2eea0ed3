"""A fleet in one process. Messages pass through JSON, as they do over HTTP."""

import copy
import json
import zlib
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from sqlalchemy import select

import hardwon
from hardwon.db.tables import metadata
from hardwon.fleet import central, sidecar
from hardwon.fleet.protocol import encode
from tests.support import run

SHOP = "service:shop"


class Words:
    """Embeds a text as its bag of words, which is quick and enough to find a card."""

    name = "words"

    def embed(self, texts):
        rows = np.full((len(texts), 32), 0.01)
        for row, text in zip(rows, texts, strict=True):
            for word in text.lower().split():
                row[zlib.crc32(word.encode()) % 32] += 1
        return rows


def through_json(message):
    return type(message).model_validate(json.loads(encode(message)))


class Wire:
    def __init__(self, store, *, admin=False):
        self.store, self.admin, self.pushes, self.pulls = store, admin, [], []

    def pull(self, request):
        answer = central.pull(self.store._context, through_json(request), is_admin=self.admin)
        self.pulls.append(answer)
        return through_json(answer)

    def push(self, request):
        self.pushes.append(request)
        return through_json(central.push(self.store._context, through_json(request), is_admin=self.admin))


class Tampering(Wire):
    def __init__(self, store, change, *, admin=False):
        super().__init__(store, admin=admin)
        self._change = change

    def push(self, request):
        return super().push(request.model_copy(update={"facts": self._change(copy.deepcopy(request.facts))}))


class Fleet(ExitStack):
    def __init__(self, new_location, clock, backend="sqlite"):
        super().__init__()
        self._new_location, self.clock = new_location, clock
        self.location = new_location(backend)
        self.central = self.open(self.location)

    def open(self, location=None, **settings):
        options = {"clock": self.clock, "embedder": Words(), "background": False, **settings}
        return self.enter_context(hardwon.Store(location or self._new_location(), **options))

    def pods(self, count):
        return [self.open() for _ in range(count)]

    def sync(self, pod, *, admin=False):
        return sidecar.sync(pod._context, Wire(self.central.for_tenant(pod.tenant), admin=admin))

    def settle(self, *pods):
        for pod in (*pods, *pods):
            assert self.sync(pod).skipped == []


def node(store):
    return store._context.db.node


def lesson(id, tool="refund", fix="settle", **fields):
    """A run in which `tool` fails until `fix` has been called. Its failure makes it no procedure."""
    steps = [
        (tool, {"order": 17}, "Error: 409 order not ready"),
        (fix, {"order": 17}, "ok"),
        (tool, {"order": 17}, "done"),
    ]
    return run(id, f"Please {tool} order 17", *steps, **fields)


def card_on(store, tool="refund"):
    found = [card for card in store.cards.list(scope=SHOP, include_archived=True) if card.text.startswith(tool)]
    assert len(found) <= 1
    return found[0] if found else None


def score(store, success=True, task="Please refund order 17"):
    recall = store.recall(task, scopes=[SHOP])
    store.feedback(recall.id, success=success)
    return recall


def decide(store, question="a", answer="yes", **options):
    options = {"executor": lambda request: {"answer": answer}, "verifiers": {"v": lambda i, o: True}, **options}
    return store.decisions.decide("ask", {"question": question}, **options)


def knowledge(store):
    """What must be the same on every node."""
    names = ("id", "scope", "kind", "text", "tally", "support", "successes", "failures", "status", "pinned")
    cards = sorted(tuple(getattr(card, name) for name in names) for card in store.cards.list(include_archived=True))
    decisions = sorted((row["task"], row["candidate_hash"], row["status"]) for row in rows(store)["decisions"])
    return cards, decisions


def rows(store):
    """Every row of the store's tenant, by table."""
    with store._context.read() as session:
        return {
            name: [dict(row) for row in session.rows(select(table).where(table.c.tenant == store.tenant))]
            for name, table in metadata.tables.items()
        }


def everything(store):
    """All that is stored of the tenant, as text; for SQLite also the bytes of the file and of its log."""
    files = [Path(store._context.db.name + suffix) for suffix in ("", "-wal")]
    return repr(rows(store)) + "".join(file.read_bytes().decode("latin-1") for file in files if file.is_file())
