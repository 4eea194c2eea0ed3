import pytest
from sqlalchemy import event

from hardwon.search.copies import Copies
from hardwon.search.matrix import Matrix
from hardwon.search.sqlite import SqliteIndex
from tests.search.support import named, points

QUERY = points(1, seed=99)[0]


@pytest.fixture
def backend():
    return "sqlite"


@pytest.fixture
def loaded(monkeypatch):
    """The ids that have been read into memory."""
    seen, put = [], Matrix.put
    monkeypatch.setattr(Matrix, "put", lambda self, ids, rows: (seen.extend(ids), put(self, ids, rows)))
    return seen


def search(index, process, tenant):
    with process.db.read(tenant) as session:
        return index.nearest(session, "cards", ["shop"], process.search.embedder_name, QUERY, 1)


def test_only_the_bucket_asked_for_is_loaded_and_then_only_its_changes(open_process, loaded):
    reader, writer = open_process(), open_process()
    writer.put(named(points(2)))
    writer.put(named(points(50), "other"), "bank")
    reader.nearest(QUERY)
    assert sorted(loaded) == ["v0", "v1"]
    writer.put({"new": QUERY})
    writer.put({"elsewhere": QUERY}, "bank")
    reader.nearest(QUERY)
    reader.nearest(QUERY)
    assert sorted(loaded) == ["new", "v0", "v1"]


def test_a_warm_search_is_one_probe_and_after_a_write_reads_only_a_range_of_changes(process):
    process.put(named(points(50)))
    process.nearest(QUERY)
    sent = []
    event.listen(process.db.backend.engine, "before_cursor_execute", lambda *call: sent.append(call[2:4]))

    def reads_of_a_search():
        sent.clear()
        process.nearest(QUERY)
        with process.db.read("a") as session:
            plans = [session.connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", given) for sql, given in sent[:]]
            return [row.detail for plan in plans for row in plan if "vectors" in row.detail]

    [probe] = reads_of_a_search()
    assert "COVERING INDEX vectors_by_change (tenant=? AND space=?)" in probe
    process.put({"new": QUERY})
    _, *reads = reads_of_a_search()
    assert len(reads) == 2
    assert all("vectors_by_change (tenant=? AND space=? AND changed" in step for step in reads)


def test_memory_stays_within_the_budget_over_many_tenants(process):
    index = SqliteIndex(copies := Copies(budget=100_000))
    for n in range(30):
        process.put({**named(points(100)), f"best{n}": QUERY}, tenant=f"t{n}")
    search(index, process, "t0")
    one_tenant = copies.nbytes
    for n in [*range(30), 0]:
        assert list(search(index, process, f"t{n}")) == [f"best{n}"]
        assert copies.nbytes <= 100_000 + one_tenant < 10 * one_tenant


def test_a_bucket_larger_than_the_budget_is_not_reloaded_after_a_small_search(process, loaded):
    index = SqliteIndex(Copies(budget=20_000))
    process.put(named(points(500)), tenant="large")
    process.put(named(points(5)), tenant="small")
    for tenant in ["large", "small"] * 3:
        search(index, process, tenant)
    assert len(loaded) == 505
