import pytest

from tests.dashboard.support import Visitor


@pytest.fixture
def store(open_store):
    return open_store(background=False)


@pytest.fixture
def editor(store):
    return Visitor(store, "write")
