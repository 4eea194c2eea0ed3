"""One behaviour suite: a test that takes `location`, `open_store` or `store` runs on SQLite and on PostgreSQL."""

import gc
import os
import shutil
import uuid
from contextlib import ExitStack, contextmanager

import psycopg
import pytest
from hypothesis import settings
from sqlalchemy import make_url

import hardwon
from hardwon.db import meta
from hardwon.db.database import Database
from hardwon.db.tables.core import meta as meta_table
from tests import thrift
from tests.support import Clock

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
gc.set_threshold(50_000)  # at the default of 700, collecting takes a seventh of the tests' time


@pytest.fixture(scope="session", autouse=True)
def _thrift():
    with pytest.MonkeyPatch.context() as monkeypatch:
        thrift.compile_statements_once(monkeypatch)
        thrift.build_commands_once(monkeypatch)
        yield


@pytest.fixture(autouse=True)
def _no_settings_from_the_environment(monkeypatch):
    for name in list(os.environ):
        if name.startswith("HARDWON_") and not name.startswith(("HARDWON_TEST_", "HARDWON_PG_")):
            monkeypatch.delenv(name)


def _prepare_template(location):
    database = Database(location)
    with database.append(meta.WHOLE_STORE) as session:
        session.delete(meta_table, key="node")  # each copy is a node of its own
    database.close()


@pytest.fixture(scope="session")
def postgres_server():
    url = os.environ.get("HARDWON_TEST_POSTGRES")
    if not url and os.environ.get("CI"):
        pytest.fail("CI must set HARDWON_TEST_POSTGRES")
    if not url:
        pytest.skip("no PostgreSQL: export HARDWON_TEST_POSTGRES=$(scripts/postgres start)")
    return url


@contextmanager
def postgres_database(server, template="template0"):
    name = f"hardwon_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    try:
        yield make_url(server).set(database=name).render_as_string(hide_password=False)
    finally:
        with psycopg.connect(server, autocommit=True) as admin:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def _postgres_template(postgres_server):
    with postgres_database(postgres_server) as url:
        _prepare_template(url)
        yield make_url(url).database


@pytest.fixture(scope="session")
def _sqlite_template(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "store.db"
    _prepare_template(path)
    return path


@pytest.fixture
def new_location(request, tmp_path):
    """Makes another empty store, on "sqlite" or "postgresql". With `migrated=False` it has no tables yet."""
    with ExitStack() as stack:

        def make(backend="sqlite", *, migrated=True):
            if backend == "postgresql":
                template = request.getfixturevalue("_postgres_template") if migrated else "template0"
                return stack.enter_context(postgres_database(request.getfixturevalue("postgres_server"), template))
            path = tmp_path / f"{uuid.uuid4().hex[:8]}.db"
            if migrated:
                shutil.copy(request.getfixturevalue("_sqlite_template"), path)
            return str(path)

        yield make


@pytest.fixture(params=["sqlite", "postgresql"])
def backend(request):
    return request.param


@pytest.fixture
def location(backend, new_location):
    return new_location(backend)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def open_store(location, clock):
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(hardwon.Store(location, **{"clock": clock, **options}))


@pytest.fixture
def store(open_store):
    return open_store()
