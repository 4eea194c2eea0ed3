import pytest

from hardwon.db.database import Database
from tests.search.support import Process


@pytest.fixture
def open_process(location, clock):
    """Opens the store as another process would: with connections and a cache of its own."""
    databases = []

    def open_(**embedder):
        databases.append(Database(location))
        return Process(databases[-1], clock, **embedder)

    yield open_
    for database in databases:
        database.close()


@pytest.fixture
def process(open_process):
    return open_process()
