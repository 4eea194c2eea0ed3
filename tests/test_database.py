from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import hardwon
from hardwon.db import events, meta, schema
from hardwon.db.database import Database
from hardwon.db.tables import metadata


@pytest.fixture
def database(location):
    opened = Database(location)
    yield opened
    opened.close()


@pytest.mark.filterwarnings("ignore:Did not recognize type 'vector'")
def test_migrations_produce_the_declared_schema(database, backend):
    def is_for_this_backend(_object, name, _kind, reflected, _counterpart):
        return reflected or backend == "sqlite" or name != "vectors_by_change"

    with database.read("a") as session:
        options = {"version_table": schema.VERSION_TABLE, "include_object": is_for_this_backend}
        context = MigrationContext.configure(session.connection, opts=options)
        assert compare_metadata(context, metadata) == []


def test_the_tenant_leads_every_primary_key():
    assert {next(iter(table.primary_key)).name for table in metadata.tables.values()} == {"tenant"}


def test_a_change_and_its_event_roll_back_together(database, clock):
    with pytest.raises(ZeroDivisionError), database.write("a", clock()) as tx:
        meta.put(tx, "colour", "blue")
        tx.record("PAINTED", "wall")
        tx.flush_events()
        raise ZeroDivisionError
    with database.read("a") as session:
        assert (meta.get(session, "colour"), events.since(session)) == (None, [])


def test_parallel_writers_lose_nothing_and_number_events_without_gaps(database, clock):
    def count(_):
        with database.write("a", clock()) as tx:
            meta.put(tx, "count", (meta.get(tx, "count") or 0) + 1)
            tx.record("COUNTED", "count")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(count, range(40)))
    with database.read("a") as session:
        assert meta.get(session, "count") == 40
        assert [event.seq for event in events.since(session)] == list(range(1, 41))


def test_simultaneous_first_opens_agree_on_the_node(backend, new_location):
    location = new_location(backend, migrated=False)

    def node(_):
        database = Database(location)
        database.close()
        return database.node

    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(node, range(6)))) == 1


def test_a_url_of_another_database_is_refused_without_its_password():
    with pytest.raises(hardwon.InvalidInput, match="postgresql://") as raised:
        Database("mysql://root:hunter2@localhost/x")
    assert "hunter2" not in str(raised.value)


def test_a_closed_sqlite_store_keeps_no_connection_that_a_recall_used(tmp_path):
    with hardwon.Store(tmp_path / "store.db", background=False) as store:
        store.recall("Anything")
        assert (tmp_path / "store.db-wal").exists()
    assert not (tmp_path / "store.db-wal").exists()  # the last connection to close removes it
