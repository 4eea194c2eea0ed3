"""Statements that run on the driver's cursor behave as they do through SQLAlchemy."""

import pytest
from sqlalchemy import Float, bindparam, cast, event, literal_column, select, text

import hardwon
from hardwon.db.among import among
from hardwon.db.database import Database
from hardwon.db.direct import limited
from hardwon.db.session import TENANT
from hardwon.db.tables.runs import recalls

AMONG = select(recalls).where(recalls.c.tenant == TENANT, among(recalls.c.id, "ids")).order_by(recalls.c.id)
ODD = 'it\'s 100% {odd}, "NULL" \\ :x é 🙂'


@pytest.fixture
def database(location, clock):
    database = Database(location)
    row = {"kind": "task", "arm": "shown", "randomised": True, "scopes": ["a:b"], "cards": [], "at": clock()}
    for tenant, id in (("a", "1"), ("a", ODD), ("a", "nul\0"), ("b", "2")):
        with database.append(tenant) as session:
            session.insert(recalls, {**row, "id": id})
    yield database
    database.close()


def test_rows_come_back_as_sqlalchemy_gives_them(database, clock):
    with database.read("a") as session:
        fetched = session.fetch(AMONG, ids=["1", "2", ODD, "nul\0"])
        assert fetched == [dict(row) for row in session.rows(AMONG, ids=["1", "2", ODD, "nul\0"])]
        assert session.fetch(AMONG, ids=[]) == []
        assert session.fetch(limited(AMONG, 1), ids=["1", ODD]) == fetched[:1]
        assert len(session.fetch(limited(AMONG, 10**30), ids=["1", ODD])) == 2
    assert [row["id"] for row in fetched] == ["1", ODD, "nul\ufffd"]
    assert (fetched[0]["at"], fetched[0]["scopes"], fetched[0]["success"]) == (clock(), ["a:b"], None)
    assert fetched[0]["randomised"] is True


def test_a_float_comes_back_as_one(database):
    with database.read("a") as session:
        assert session.first(select(cast(literal_column("0.5"), Float).label("half"))) == {"half": 0.5}


def test_a_drivers_error_is_a_storage_error(database):
    with database.append("a") as session:
        session.run(text("DROP TABLE recalls"))
    with pytest.raises(hardwon.StorageError, match="recalls"), database.read("a") as session:
        session.fetch(AMONG, ids=["1"])


def test_whoever_listens_to_sqlalchemy_sees_the_statement(database):
    seen = []
    with database.read("a") as session:
        event.listen(session.connection, "before_cursor_execute", lambda *call: seen.append(call[2]))
        assert [row["id"] for row in session.fetch(AMONG, ids=["1"])] == ["1"]
    assert ["FROM recalls" in sql for sql in seen] == [True]


def test_a_statement_with_an_expanding_list_is_refused(database):
    with pytest.raises(TypeError, match="among"), database.read("a") as session:
        session.fetch(select(recalls).where(recalls.c.id.in_(bindparam("ids", expanding=True))), ids=["1"])
