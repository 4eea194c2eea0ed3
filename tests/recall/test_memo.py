"""A process reads a card once while its tenant is unchanged, and never serves it after a change."""

import pytest
from sqlalchemy import event

from hardwon.cards import repository
from hardwon.db import events
from hardwon.db.memo import Memos
from hardwon.db.tables import core
from hardwon.db.tables.cards import cards
from tests.faults.support import Words
from tests.support import command, refund_run

SCOPE, TASK, NOTE = "service:shop", "Refund order 17", "Refund an order once it is settled."


@pytest.fixture
def reader(open_store):
    return open_store(embedder=Words(), background=False)


@pytest.fixture
def writer(open_store):
    """Shares only the database with `reader`, as another process does."""
    return open_store(embedder=Words(), background=False)


def recalled(store):
    return [hit.card for hit in store.recall(TASK, scopes=[SCOPE]).worked]


def hinted(store):
    return store.recall_error("refund", "Error: 409 order not settled", arguments={"order": 5}, scopes=[SCOPE]).prompt


def rewrite(store, id, text):
    """Changes the row and logs nothing, as relearning may."""
    with store._context.write() as tx:
        tx.update(cards, {"text": text}, id=id)


def test_an_unchanged_tenants_cards_are_not_read_again(reader, writer):
    writer.learn([refund_run("a", 1), refund_run("b", 2)])
    first, sent = recalled(reader), []
    writer.for_tenant("other").cards.add(NOTE, scope=SCOPE)
    event.listen(reader._context.db.backend.engine, "before_cursor_execute", lambda *call: sent.append(call[2]))
    assert recalled(reader) == first != []
    assert sent
    assert not [sql for sql in sent if "FROM cards" in sql]


@pytest.mark.parametrize("scope", [SCOPE, "general"])
def test_each_change_by_another_shows_in_the_next_recall(reader, writer, scope):
    assert recalled(reader) == []
    id = writer.cards.add(NOTE, scope=scope).id
    changes = [
        lambda: writer.cards.edit(id, "Refund order lines one by one."),
        lambda: writer.feedback(writer.recall(TASK, scopes=[SCOPE]).id, success=True),
        lambda: writer.cards.pin(id),
    ]
    for change in changes:
        before = recalled(reader)
        change()
        assert recalled(reader) == [writer.cards.get(id)] != before
    writer.cards.archive(id)
    assert recalled(reader) == []
    writer.cards.restore(id)
    assert recalled(reader) == [writer.cards.get(id)]


@pytest.mark.slow
def test_a_change_by_another_process_shows_in_the_next_recall(reader, location):
    card = reader.cards.add(NOTE, scope=SCOPE)
    assert recalled(reader) == [card]
    assert command("--db", location, "cards", "archive", card.id).returncode == 0
    assert recalled(reader) == []


def test_a_lesson_comes_with_its_runs_and_goes_with_them(reader, writer):
    assert hinted(reader) == ""
    writer.learn([refund_run("a", 1, subject="ann"), refund_run("b", 2, subject="ann")])
    assert "settle" in hinted(reader)
    assert recalled(reader)
    writer.erase(subject="ann")
    assert (hinted(reader), recalled(reader)) == ("", [])


def test_a_write_that_logs_nothing_of_its_own_is_noticed(reader, writer):
    card = writer.cards.add(NOTE, scope=SCOPE)
    assert recalled(reader) == [card]
    rewrite(writer, card.id, "Refund by hand.")
    assert [card.text for card in recalled(reader)] == ["Refund by hand."]


def test_tenants_whose_logs_look_alike_share_nothing(reader):
    tenants = {name: reader.for_tenant(name) for name in ("ann", "bob")}
    for name, store in tenants.items():
        store.cards.add(f"Refund order by order, says {name}.", scope=SCOPE)
    for name, store in [*tenants.items()] * 2:
        assert [card.text for card in recalled(store)] == [f"Refund order by order, says {name}."]


def test_a_restored_database_that_reaches_the_same_event_number_is_noticed(reader, writer, clock):
    card = writer.cards.add(NOTE, scope=SCOPE)
    rewrite(writer, card.id, "Lost in the failover.")
    assert [card.text for card in recalled(reader)] == ["Lost in the failover."]
    with writer._context.append() as session:
        last = events.since(session)[-1].seq
        session.delete(core.events, seq=last)
        session.update(core.tenants, {"seq": last - 1})
    clock.advance(seconds=1)
    rewrite(writer, card.id, "Written afterwards.")
    assert [card.text for card in recalled(reader)] == ["Written afterwards."]


def test_a_write_in_the_middle_of_a_read_is_not_missed(reader, writer):
    card = writer.cards.add(NOTE, scope=SCOPE)
    with reader._context.read() as slow:
        repository.served(slow, [card.id])
        rewrite(writer, card.id, "Refund by hand.")
        recalled(reader)
        repository.best_supported(slow, SCOPE, 30)
    assert [card.text for card in recalled(reader)] == ["Refund by hand."]


def test_a_transaction_reads_its_own_writes_and_leaves_none_behind(reader):
    card = reader.cards.add(NOTE, scope=SCOPE)
    assert recalled(reader) == [card]
    with pytest.raises(ZeroDivisionError), reader._context.write() as tx:
        tx.update(cards, {"text": "Rolled back."}, id=card.id)
        assert [row["text"] for row in repository.best_supported(tx, SCOPE, 30)] == ["Rolled back."]
        raise ZeroDivisionError
    assert recalled(reader) == [card]


def test_cards_cannot_be_written_outside_a_transaction(reader):
    with pytest.raises(TypeError, match="transaction"), reader._context.append() as session:
        session.delete(cards)


def test_the_least_recently_used_tenant_makes_room():
    memos = Memos(max_rows=10)
    for tenant in ("a", "b", "a", "c"):
        if not (memo := memos.of(tenant, 1)).answers:
            memos.keep(tenant, memo, {"query": [{}] * 3})
    assert [bool(memos.of(tenant, 1).answers) for tenant in "acb"] == [True, True, False]
    memos.keep("a", memos.of("a", 1), {"large": [{}] * 11})
    assert memos.size <= 10
    assert not memos.of("a", 1).answers
