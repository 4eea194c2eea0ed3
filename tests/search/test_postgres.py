import uuid
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from sqlalchemy import event, make_url

import hardwon
from hardwon.db.database import Database
from hardwon.search import hnsw, postgres
from hardwon.search.hnsw import Bucket, plan
from tests.search.support import exact, named, points

QUERY = points(1, seed=99)[0]
LARGE = 200


@pytest.fixture
def backend():
    return "postgresql"


@pytest.fixture(autouse=True)
def _lower_threshold(monkeypatch):
    monkeypatch.setattr(hnsw, "INDEX_FROM_ROWS", LARGE)
    monkeypatch.setattr(postgres, "COPIED_UP_TO", LARGE // 4)


@pytest.fixture
def admin(location):
    with psycopg.connect(location, autocommit=True) as connection:
        yield connection


def graphs(admin):
    return [row[0] for row in admin.execute("SELECT indexdef FROM pg_indexes WHERE indexdef LIKE '%USING hnsw%'")]


def walks(process, query, buckets=("shop",)):
    """How many HNSW scans a search makes."""
    count = "SELECT sum(pg_stat_get_xact_numscans(oid)) FROM pg_class WHERE starts_with(relname, 'vectors_hnsw_')"
    with process.write() as tx:
        before = tx.connection.exec_driver_sql(count).scalar()
        process.search.nearest(tx, "cards", buckets, query, 10)
        return tx.connection.exec_driver_sql(count).scalar() - before


@pytest.fixture
def sent(process):
    """The statements that read vectors, each with its values."""
    seen = []

    @event.listens_for(process.db.backend.engine, "before_cursor_execute", named=True)
    def note(statement, parameters, **_):
        if ("FROM vectors" in statement or "vectors_nearest" in statement) and not statement.startswith("EXPLAIN"):
            seen.append((statement, parameters))

    return seen


def plan_of(process, statement, parameters):
    with process.db.read("a") as session:
        return "\n".join(session.connection.exec_driver_sql(f"EXPLAIN {statement}", parameters).scalars())


def test_a_recall_reads_a_small_bucket_once_and_then_only_what_is_new(process, open_process, sent):
    vectors = named(points(20))
    process.put(vectors)
    assert process.survey(QUERY) == exact(vectors, QUERY, 10)
    sent.clear()
    assert (process.survey(vectors["v7"], 1), sent) == (["v7"], [])
    open_process().put({"new": QUERY})
    assert process.survey(QUERY, 1) == ["new"]
    assert [parameters.get("after") for _, parameters in sent] == [None, 1]


def test_a_large_buckets_vectors_that_are_asked_for_by_id_are_read_once_for_each_change(process, sent):
    def similarity():
        sent.clear()
        with process.db.read("a") as session:
            return process.search.survey(session, "cards", [["shop"]], ["v0"], QUERY, 1)[1]["v0"]

    process.put(vectors := named(points(LARGE)))
    assert similarity() == similarity() == pytest.approx(vectors["v0"] @ QUERY, abs=1e-6)
    assert not [sql for sql, _ in sent if "%(ids)s" in sql]
    process.put({"v0": QUERY})
    assert similarity() == pytest.approx(1)
    assert [sql for sql, _ in sent if "%(ids)s" in sql]


def test_a_copy_follows_a_database_that_has_failed_over_and_gives_out_an_events_number_again(process, admin, clock):
    process.put(named(points(5)))
    process.put({"lost": QUERY})
    assert process.survey(QUERY, 1) == ["lost"]
    admin.execute("DELETE FROM vectors WHERE id = 'lost'; DELETE FROM events WHERE seq = 2; UPDATE tenants SET seq = 1")
    clock.advance(seconds=1)
    process.put({"new": QUERY})
    assert process.survey(QUERY, 2)[0] == "new"
    assert "lost" not in process.survey(QUERY)


def test_once_the_copies_fill_their_room_further_buckets_are_left_to_the_server(process, monkeypatch, sent):
    monkeypatch.setattr(postgres, "COPIES_BYTES", 1)
    for tenant in "ab":
        process.put({tenant: QUERY}, tenant=tenant)
        process.survey(QUERY, tenant=tenant)
    sent.clear()
    assert [process.survey(QUERY, tenant=tenant) for tenant in "abab"] == [["a"], ["b"]] * 2
    assert [(parameters["of_tenant"], "query" in parameters) for _, parameters in sent] == [("b", True)] * 2


@pytest.mark.parametrize("statistics", ["fresh", "none"])
def test_a_recall_walks_the_graphs_of_large_buckets_in_one_statement(process, admin, sent, statistics):
    shop, bank, unindexed = (named(points(size, seed=size), str(size)) for size in (600, 500, LARGE - 1))
    for bucket, vectors in {"shop": shop, "bank": bank, "unindexed": unindexed}.items():
        process.put(vectors, bucket)
    process.optimise()
    if statistics == "none":
        admin.execute("DELETE FROM pg_statistic WHERE starelid = 'vectors'::regclass")
    buckets = ["shop", "bank", "unindexed"]
    process.survey(QUERY, 5, buckets)
    sent.clear()
    assert process.survey(QUERY, 5, buckets) == exact(shop | bank | unindexed, QUERY, 5)
    [statement] = sent
    assert plan_of(process, *statement).count("Index Scan using vectors_hnsw_") == 2


def test_a_recall_gets_all_that_it_asks_for_when_a_walk_comes_up_short_or_the_graph_is_gone(process, admin):
    vectors = named(points(600))
    process.put(vectors)
    process.optimise()
    ranked = exact(vectors, QUERY, 600)
    process.remove(ranked[:100])
    assert process.survey(QUERY) == ranked[100:110]
    (name,) = admin.execute("SELECT relname FROM pg_class WHERE relname LIKE 'vectors_hnsw_%'").fetchone()
    admin.execute(f"DROP INDEX {name}")
    assert process.survey(QUERY) == ranked[100:110]


def test_a_graph_that_is_being_rebuilt_does_not_make_a_recall_scan_the_table(process, admin, sent):
    vectors = named(points(600))
    process.put(vectors)
    process.optimise()
    process.survey(QUERY)
    walk = sent[-1]
    admin.execute("UPDATE pg_index SET indisvalid = false WHERE indexrelid::regclass::text LIKE 'vectors_hnsw_%'")
    assert process.survey(QUERY) == exact(vectors, QUERY, 10)
    [scan] = [
        line for line in plan_of(process, f"ANALYZE {walk[0]}", walk[1]).splitlines() if "Scan on vectors  " in line
    ]
    assert "never executed" in scan


def test_tenants_whose_keys_collide_are_not_given_each_others_vectors(process, admin):
    admin.execute(
        "CREATE OR REPLACE FUNCTION vectors_bucket_key(tenant text, space text, bucket text, embedder text)"
        " RETURNS bigint LANGUAGE sql IMMUTABLE AS 'SELECT length(bucket)::bigint'"
    )
    vectors = named(points(LARGE))
    process.put(vectors)
    process.put({"theirs": QUERY}, tenant="b")
    process.optimise()
    assert process.survey(QUERY) == exact(vectors, QUERY, 10)


def test_only_a_large_bucket_gets_an_index_and_searches_use_it(process, admin):
    vectors = named(points(LARGE))
    process.put(vectors)
    process.put(named(points(LARGE - 1), "small"), "small")
    assert (process.optimise(), process.optimise()) == (1, 0)
    assert [walks(process, QUERY, buckets) for buckets in (["shop"], None, ["small"])] == [1, 1, 0]
    assert list(process.nearest(QUERY)) == exact(vectors, QUERY, 10)
    assert "shop" not in graphs(admin)[0]


def test_an_indexed_bucket_gives_k_results_after_its_nearest_rows_are_removed(process):
    vectors = named(points(600))
    process.put(vectors)
    process.optimise()
    ranked = exact(vectors, QUERY, 600)
    process.remove(ranked[:590])
    process.put({"new": QUERY})
    assert list(process.nearest(QUERY, 11)) == list(process.nearest(QUERY, 40)) == ["new", *ranked[590:]]


@pytest.mark.parametrize(("width", "indexes"), [(48, 1), (3072, 1), (4096, 0)])
def test_re_embedding_at_another_width_replaces_the_index(open_process, admin, width, indexes):
    narrow, wide = open_process(), open_process(width=width)
    narrow.put(named(points(LARGE)))
    narrow.optimise()
    vectors = named(points(LARGE, width=width))
    wide.put(vectors)
    assert list(wide.nearest(vectors["v7"], 1)) == ["v7"]
    wide.optimise()
    assert [f"halfvec({width})" in graph for graph in graphs(admin)] == [True] * indexes
    assert list(wide.nearest(vectors["v7"], 1)) == ["v7"]


def test_an_erased_tenant_loses_its_index_and_another_keeps_its_own(process, admin):
    for tenant in "ab":
        process.put(named(points(LARGE)), tenant=tenant)
        process.optimise(tenant)
    process.erase("b")
    process.optimise("b")
    assert (len(graphs(admin)), walks(process, QUERY)) == (1, 1)


def test_an_index_left_by_a_killed_build_is_passed_over_and_then_rebuilt(process, admin):
    process.put(named(points(LARGE)))
    process.optimise()
    admin.execute("UPDATE pg_index SET indisvalid = false WHERE indexrelid::regclass::text LIKE 'vectors_hnsw_%'")
    assert (len(process.nearest(QUERY)), walks(process, QUERY)) == (10, 0)
    assert (process.optimise(), walks(process, QUERY)) == (1, 1)


def test_simultaneous_calls_build_one_index(process):
    process.put(named(points(LARGE)))
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda _: process.optimise(), range(4))) == 1


def test_an_index_stays_until_its_bucket_halves_and_the_largest_get_the_room():
    sizes = {"shrunk": LARGE // 2, "halved": LARGE // 2 - 1, "large": LARGE, "larger": 2 * LARGE}
    buckets = [Bucket(name, 0, 8, size) for name, size in sizes.items()]
    drop, build = plan(buckets, {"shrunk": True, "halved": True}, room=2)
    assert (drop, [bucket.index_name for bucket in build]) == (["halved"], ["larger"])


def test_a_connection_that_the_server_has_closed_is_replaced_unnoticed(process, admin):
    process.put({"v": QUERY})
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    assert admin.execute(f"SELECT pg_terminate_backend(pid, 5000) {others}").fetchall()
    assert list(process.nearest(QUERY)) == ["v"]


def test_a_user_who_may_not_create_pgvector_is_told_what_to_ask_for(new_location):
    url, role = make_url(new_location("postgresql", migrated=False)), f"hardwon_{uuid.uuid4().hex}"
    with psycopg.connect(url.render_as_string(hide_password=False), autocommit=True) as admin:
        admin.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'test'; GRANT ALL ON SCHEMA public TO {role}")
        location = url.set(username=role, password="test").render_as_string(hide_password=False)
        try:
            with pytest.raises(hardwon.StorageError, match="have a superuser run `CREATE EXTENSION vector`"):
                Database(location)
            admin.execute("CREATE EXTENSION vector")
            Database(location).close()
        finally:
            admin.execute(f"DROP OWNED BY {role}; DROP ROLE {role}")
