import pytest

import hardwon


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def backend():
    """The integrations hold no SQL, so one database is enough."""
    return "sqlite"


@pytest.fixture
def store(location):
    """On the real clock, which the commands under test also use."""
    with hardwon.Store(location) as opened:
        yield opened
