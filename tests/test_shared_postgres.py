"""A PostgreSQL that others use too: behind the real PgBouncer, and with several stores in one database."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import make_url

import hardwon
from hardwon.search import hnsw
from tests.support import free_port, refund_run

POOL_SIZE = 2
SHOP = ["service:shop"]


@pytest.fixture
def backend():
    return "postgresql"


@pytest.fixture
def pooled(new_location):
    """The URL of a database without tables, through PgBouncer in transaction mode."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pgbouncer is not installed")
    url, port = make_url(new_location("postgresql", migrated=False)), free_port()
    server = psycopg.conninfo.make_conninfo(**url.translate_connect_args(username="user", database="dbname"))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        (settings := Path(folder, "pgbouncer.ini")).write_text(
            f"[databases]\n{url.database} = {server}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n"
            f"unix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = {POOL_SIZE}\n"
            "server_round_robin = 1\n"
        )
        with subprocess.Popen([program, "-q", settings], user="nobody" if os.geteuid() == 0 else None) as process:
            while process.poll() is None and not is_listening(port):
                time.sleep(0.02)
            yield url.set(host="127.0.0.1", port=port).render_as_string(hide_password=False)
            process.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.slow
def test_stores_learn_and_recall_through_a_transaction_pooler(pooled):
    def work(agent):
        with hardwon.Store(pooled, background=False) as store:
            store.learn([refund_run(f"{agent}-{n}", order=10 * agent + n) for n in range(3)])
            found = [store.recall("Refund order 5", scopes=SHOP) for _ in range(12)]
            store.feedback(found[0].id, success=True)
            return all("settle" in recall.prompt for recall in found)

    with ThreadPoolExecutor(4) as agents:
        assert list(agents.map(work, range(4))) == [True] * 4


@pytest.mark.slow
def test_an_index_built_through_a_pooler_leaves_no_lock_or_setting_for_its_next_client(pooled, monkeypatch):
    monkeypatch.setattr(hnsw, "INDEX_FROM_ROWS", 4)
    with hardwon.Store(pooled, background=False) as store:
        for n in range(4):
            store.cards.add(f"Shelf {n} is full.", scope=SHOP[0])
        store.reindex()
    left = """
        SELECT (SELECT count(*) FROM pg_indexes WHERE indexdef LIKE '%USING hnsw%'),
            (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()),
            (SELECT count(*) FROM pg_settings WHERE source = 'session')
    """
    with psycopg.connect(pooled) as one, psycopg.connect(pooled) as other:  # each keeps a server process
        assert [client.execute(left).fetchone() for client in (one, other)] == [(1, 0, 0)] * POOL_SIZE


def test_a_store_lives_in_the_first_schema_of_the_search_path(location, store, caplog):
    store.cards.add("Ours is in public.", scope=SHOP[0])
    with psycopg.connect(location, autocommit=True) as admin:
        admin.execute("CREATE SCHEMA b")
    in_b = f"{location}?options=-csearch_path%3Db,public"
    with hardwon.Store(in_b) as other:
        assert other.cards.list() == []
        other.cards.add("Theirs is in b.", scope=SHOP[0])
    with hardwon.Store(in_b) as other:
        prompts = [one.recall("Where is it?", scopes=SHOP).prompt for one in (store, other)]
    assert [prompt.splitlines()[1:] for prompt in prompts] == [["- Ours is in public."], ["- Theirs is in b."]]
    assert caplog.text.count("Making a new store in the schema b") == 1


def test_only_a_recalls_own_commit_does_without_the_disk(store):
    store.feedback(store.recall("Refund order 5", scopes=SHOP).id, success=True)
    with store._context.read() as session:
        assert session.connection.exec_driver_sql("SHOW synchronous_commit").scalar() == "on"
