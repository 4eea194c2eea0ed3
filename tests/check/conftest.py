import pytest

from tests.decisions.support import Words


@pytest.fixture
def open_quiet(open_store):
    return lambda **options: open_store(background=False, embedder=Words(), **options)


@pytest.fixture
def store(open_quiet):
    return open_quiet()
