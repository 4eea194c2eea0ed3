"""Streams of operations that can be repeated, and what each must have left in the store.

An operation has a ticket, such as a run's id. A worker announces the ticket, does the work and acknowledges it.
"""

import zlib
from collections import Counter
from dataclasses import dataclass, field
from functools import partial

from sqlalchemy import select

from hardwon.db.tables import metadata
from tests.support import refund_run

SHOP = "service:shop"
NOTES = ["Settle an order before you refund it.", "Refunds take a day.", "Quote the order's number in a refund."]


def rows_of_all_tenants(store, table, *columns):
    with store._context.read() as session:
        return [tuple(row) for row in session.run(select(*(metadata.tables[table].c[name] for name in columns)))]


def rows(store, table, *columns):
    return [row[1:] for row in rows_of_all_tenants(store, table, "tenant", *columns) if row[0] == store.tenant]


def logged(store, kind):
    return Counter(ref for found, ref in rows(store, "events", "kind", "ref") if found == kind)


def audit(store):
    """What holds of any store at any moment when nobody is writing."""
    read = partial(rows_of_all_tenants, store)
    with store._context.read() as session:
        if session.dialect == "sqlite":
            assert session.connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
    numbers = [(tenant, seq) for tenant, last in read("tenants", "tenant", "seq") for seq in range(1, last + 1)]
    assert sorted(read("events", "tenant", "seq")) == sorted(numbers), "the event log has a gap"
    support = Counter(read("evidence", "card"))
    scores = Counter(read("outcomes", "card", "stance", "success"))
    for card, stance, *cached in read("cards", "id", "stance", "support", "successes", "failures"):
        counted = [support[card,], scores[card, stance, True], scores[card, stance, False]]
        assert cached == counted, "a card's counts differ from its rows"


def _number(ticket):
    return zlib.crc32(ticket.encode())


class Learning:
    def prepare(self, store):
        pass

    def ticket(self, store, name):
        return f"learn-{name}"

    def do(self, store, ticket):
        store.learn(refund_run(ticket, order=_number(ticket) % 9000))

    def stored(self, store):
        """The tickets that have taken effect. Fails if one has done so in part, or twice."""
        status = dict(rows(store, "traces", "id", "status"))
        learned = Counter(id for id in status if status[id] == "learned")
        evidence = rows(store, "evidence", "run", "scope", "family")
        shown = Counter(run for run, *lesson in evidence if lesson == [SHOP, "error"])
        assert learned == shown == logged(store, "TRACE_LEARNED"), "a run is half learned, or learned twice"
        support = sum(card.support for card in store.cards.list(scope=SHOP, kind="recovery"))
        assert support == len(learned), "support is miscounted"
        return {id for id in status if id.startswith(self.ticket(store, ""))}


class Submitting(Learning):
    def ticket(self, store, name):
        return f"submit-{name}"

    def do(self, store, ticket):
        store.submit(refund_run(ticket, order=_number(ticket) % 9000))


class Scoring:
    def prepare(self, store):
        store.cards.add_many(NOTES, scope=SHOP)

    def ticket(self, store, name):
        return store.recall("Refund an order", scopes=[SHOP]).id

    def do(self, store, ticket):
        store.feedback(ticket, success=self._verdict(ticket))

    def stored(self, store):
        settled = Counter(id for id, success in rows(store, "recalls", "id", "success") if success is not None)
        assert settled == logged(store, "RECALL_SETTLED"), "feedback is half counted, or counted twice"
        verdicts = Counter(map(self._verdict, settled))
        scores = [(card.successes, card.failures) for card in store.cards.list(kind="note")]
        assert scores == [(verdicts[True], verdicts[False])] * len(NOTES), "feedback is miscounted"
        return set(settled)

    def _verdict(self, ticket):
        return _number(ticket) % 8 > 0


class Deciding:
    """Few distinct questions, so that some tasks explore and the others reuse."""

    VERIFIERS = ("first", "second", "third")

    def prepare(self, store):
        pass

    def ticket(self, store, name):
        return f"decide-{name}"

    def do(self, store, ticket):
        n = self._input(ticket)
        panel = dict.fromkeys(self.VERIFIERS, lambda inputs, output: output == {"double": 2 * inputs["n"]})
        options = {"task_id": ticket, "quorum": len(panel), "lease_ms": 300}
        store.decisions.decide("double", {"n": n}, executor=lambda _: {"double": 2 * n}, verifiers=panel, **options)

    def stored(self, store):
        decided = rows(store, "decisions", "task_id", "task", "epoch", "output")
        finalized = Counter(id for id, state in rows(store, "tasks", "task_id", "state") if state == "finalized")
        assert Counter(id for id, *_ in decided) == finalized, "a task is half decided"
        assert finalized == logged(store, "DECISION_FINALIZED"), "a task is half decided, or decided twice"
        approvals = Counter(rows(store, "verdicts", "task", "epoch"))
        for id, task, epoch, output in decided:
            assert (output, approvals[task, epoch]) == ({"double": 2 * self._input(id)}, len(self.VERIFIERS))
        return set(finalized)

    def _input(self, ticket):
        return _number(ticket) % 20


WORKLOADS = {"learning": Learning(), "submitting": Submitting(), "feedback": Scoring(), "deciding": Deciding()}


def perform(tell, store, job, name):
    ticket = WORKLOADS[job].ticket(store, name)
    tell(("begun", job, ticket))
    repeat(tell, store, job, ticket)


def repeat(tell, store, job, ticket):
    WORKLOADS[job].do(store, ticket)
    tell(("done", job, ticket))


@dataclass
class Ledger:
    """What the workers have said, to hold against what the store has."""

    jobs: tuple = tuple(WORKLOADS)
    begun: list = field(default_factory=list)
    done: list = field(default_factory=list)

    def prepare(self, store):
        for job in self.jobs:
            WORKLOADS[job].prepare(store)

    def note(self, message):
        kind, job, ticket = message
        entries = {"begun": self.begun, "done": self.done}[kind]
        if (job, ticket) not in entries:
            entries.append((job, ticket))

    def in_doubt(self):
        """What a careful caller sends again: the unacknowledged, and the last acknowledged for good measure."""
        return self.done[-1:] + [entry for entry in self.begun if entry not in self.done]

    def check(self, store):
        stored = {(job, ticket) for job in self.jobs for ticket in WORKLOADS[job].stored(store)}
        assert set(self.done) <= stored, "an acknowledged operation is lost"
        assert stored <= set(self.begun), "the store has an operation that nobody asked for"
        audit(store)

    def settle(self, store):
        """After the repeats, every operation has taken effect exactly once, and no run is left waiting."""
        store.flush()  # the store learns waiting runs in the background, which would write between a check's reads
        self.check(store)
        for job, ticket in self.in_doubt():
            repeat(self.note, store, job, ticket)
        store.flush()
        self.check(store)
        assert {status for (status,) in rows(store, "traces", "status")} <= {"learned"}, "a run is left in the queue"
