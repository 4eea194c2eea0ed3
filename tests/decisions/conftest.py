from contextlib import ExitStack

import pytest

import hardwon
from hardwon.decisions import SigningKey
from tests.decisions.support import Words


@pytest.fixture
def embedder():
    return Words()


@pytest.fixture
def store(open_store, embedder):
    return open_store(embedder=embedder, background=False)


@pytest.fixture
def decisions(store):
    return store.decisions


@pytest.fixture
def another(new_location, clock):
    """Opens the decisions of a further store, which is a node of its own."""
    with ExitStack() as stack:

        def make(backend="sqlite", **options):
            chosen = {"clock": clock, "embedder": Words(), "background": False, **options}
            return stack.enter_context(hardwon.Store(new_location(backend), **chosen)).decisions

        yield make


@pytest.fixture
def local(another):
    """For behaviour that does not depend on the database."""
    return another()


@pytest.fixture
def key():
    return SigningKey("07" * 32)
