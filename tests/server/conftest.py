from contextlib import ExitStack

import pytest

import hardwon
from hardwon.client import Client
from hardwon.server.worker import Worker
from tests.decisions.support import Words
from tests.server.support import Api


@pytest.fixture
def store(open_store):
    return open_store(background=False, embedder=Words())


@pytest.fixture
def api(store):
    return Api(store)


@pytest.fixture
def worker(api):
    return Worker(api.store, api.app.state.settings)


@pytest.fixture
def local_store(new_location, clock):
    """On SQLite only, for what has nothing to do with the database."""
    with ExitStack() as stack:
        defaults = {"clock": clock, "background": False, "embedder": Words()}
        yield lambda **options: stack.enter_context(hardwon.Store(new_location(), **defaults | options))


@pytest.fixture
def client(api):
    with Client(str(api.base_url), token=api.tokens["admin"], http_client=api, deadline_seconds=60) as client:
        yield client
